"""Random git work by a user and by a session, with syncs, applies and undos in between, against plain git.

    git_model.py FIRST_SEED COUNT [STEPS]

Every line that anyone writes is unique. Where `git rebase` finds no conflict, cowl must give the same files and
the same commits. Whatever happens, every commit and every line of both sides must be reachable at the end.
It needs a throwaway home, as scripts/as-user gives. A failure prints the seed's steps.
"""

import os
import random
import re
import subprocess
import sys
import tempfile

FOLDERS = ["", "", "a/", "b/", "a/c/", "d/"]
LINES = 12
REST = "Rest"
IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Tester"), ("EMAIL", "tester@example.invalid"))
}
PASS_IDENTITY = [f"--env={name}" for name in IDENTITY]

# Prints a bundle of the session's HEAD with one more commit for its files, and leaves no trace in its git.
# The dry run of `git add` waits, as any would, until the session is in step with its HEAD.
SNAPSHOT = """snapshot() (
    git add -An >/dev/null; tmp=$(mktemp -d); head=$(git rev-parse HEAD); git init -q --bare "$tmp"
    echo "$PWD/.git/objects" >"$tmp/objects/info/alternates"
    export GIT_DIR="$tmp" GIT_WORK_TREE="$PWD"; git add -A
    git update-ref refs/heads/s $(git commit-tree -p $head -m Rest $(git write-tree))
    git bundle create -q - s | base64 -w0; echo
)"""


def run(command, folder=".", allowed=(0,), given=None):
    words = ["sh", "-ec", command] if isinstance(command, str) else command
    result = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False, input=given or "")
    assert result.returncode in allowed, f"{str(command)[:200]} gave {result.returncode}: {result.stderr}"
    return result


def out(command, folder="."):
    return run(command, folder).stdout.strip()


def words_in(text):
    return set(re.findall(r"\bw\d+\b", text))


class Model:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.top = os.getcwd()
        self.plain, self.upstream = f"{self.top}/plain", f"{self.top}/upstream"
        self.serial = 0
        self.steps = []
        # The session's files as a commit on its HEAD, in the plain repository; None when it holds nothing.
        self.session = None
        # Whether commits of the session have been split or copied, so that only files can be compared.
        self.tangled = False
        # Whether the user has reverted a part of a commit, which git would make again and cowl does not.
        self.blind = False
        self.words, self.subjects = set(), set()
        # For odd seeds a command keeps the session running, so that no run syncs it by itself.
        self.stays_running, self.running = seed % 2, None
        self.counts = {"agreed": 0, "conflicts": 0}
        os.mkdir(self.upstream)
        files = "; ".join(self.new_file(folder) for folder in FOLDERS + FOLDERS[2:4])
        run(f"git init -qb main; {files}; git add .; git commit -qm Start", self.upstream)
        run("git clone -q upstream project; git clone -q upstream plain")
        os.chdir("project")

    def word(self):
        self.serial += 1
        return f"w{self.serial}"

    def new_file(self, folder):
        name = self.word()
        return f"mkdir -p ./{folder}; seq -f '{name} line %g of this file' {LINES} >{folder}f{name}"

    def pick_file(self):
        nth = f"awk '{{a[NR]=$0}} END {{print a[{self.dice.randrange(99)}%NR+1]}}'"
        return f"f=$(find . -name 'f*' -type f -not -path './.git/*' | sort | {nth})"

    def change(self):
        """A script for one change, which picks its file where it runs."""
        dice, pick = self.dice, self.pick_file()
        folder, other = dice.choice(FOLDERS[2:]), dice.choice("abde")
        weights, scripts = zip(
            (12, f"{pick}; sed -i '{dice.randrange(1, LINES + 1)}s/.*/{self.word()}/' $f"),
            (2, f"{pick}; echo {self.word()} >>$f"),
            (4, self.new_file(dice.choice(FOLDERS))),
            (1, f"{pick}; [ $(ls -R | grep -c ^f) -lt 4 ] || rm $f"),
            (2, f"{pick}; mkdir -p {folder}; mv $f {folder}f{self.word()}"),
            (1, f"{pick}; chmod +x $f"),
            (1, f"[ ! -d {folder} ] || [ -e {other} ] || mv {folder} {other}"),
            (1, f"{self.new_file('')}; rm -rf {folder}"),
        )
        return dice.choices(scripts, weights)[0]

    def commit(self, who):
        changes = "; ".join(self.change() for _ in range(self.dice.randint(1, 2)))
        author = f"--author '{who} <{who}@example.invalid>'"
        return f"{changes}; git add -A; git commit -q --allow-empty -m '{who} {self.word()}' {author}"

    def pull(self):
        pull = "git pull -q --no-rebase --no-edit origin main || git reset -q --merge"
        return f"git diff --quiet HEAD && ({pull}) >/dev/null 2>&1 || true"

    def note(self, text):
        self.steps.append(text)

    def cowl(self, *words, allowed=(0, 3)):
        result = self.in_project(words[0], "-s", "model", *words[1:], allowed=allowed)
        self.note(f"cowl {' '.join(words)[:60]} -> {result.returncode} {result.stderr.strip()[:400]}")
        return result

    def host_state(self):
        return out("git show-ref --heads; git ls-files --stage; git status --porcelain; git diff")

    def remember(self, revision, folder):
        """What the commits up to a revision hold must never be lost."""
        log = out(f"git log -p --format='%n#%s' {revision}", folder)
        self.words |= words_in("\n".join(line for line in log.split("\n") if line.startswith("+")))
        for entry in log.split("\n#")[1:]:
            if re.search(r"^\+w\d+$", entry, re.M) and not entry.startswith((REST, "Revert")):
                self.subjects.add(entry.split("\n")[0])

    def fetch_host(self):
        run(f"git fetch -q {self.top}/project +main:host", self.plain)

    def own_commits(self, options=""):
        return out(f"git rev-list {options} {self.session}~ ^host", self.plain).split() if self.session else []

    def in_project(self, *words, allowed=(0,)):
        return run([os.environ["COWL"], *words], allowed=allowed)

    def expect(self):
        """The session's work rebased by plain git on the user's, as (tree, subjects), or None for a conflict."""
        self.fetch_host()
        run(f"git checkout -qf --detach {self.session}; git clean -qfd", self.plain)
        merges = out("git rev-list --merges host..", self.plain)
        if self.blind:
            return None
        if run("git rebase -q --rebase-merges host" if merges else "git rebase -q host", self.plain, (0, 1)).returncode:
            run("git rebase --abort", self.plain)
            self.counts["conflicts"] += 1
            return None
        self.counts["agreed"] += 1
        self.tangled |= bool(merges)
        return out("git rev-parse HEAD^{tree}", self.plain), self.subjects_of("host..", self.plain)

    def subjects_of(self, revisions, folder="."):
        """Those of the commits that change something."""
        return out(f"git log --reverse --no-merges --full-history --format=%s {revisions} -- .", folder).split("\n")

    def same_tree(self, what, actual, wanted):
        assert actual == wanted, f"{what} differs from git's:\n{out(f'git diff {wanted} {actual}', self.plain)}"

    def take_snapshot(self, text):
        run("base64 -d >.git/bundle; git fetch -q .git/bundle s", self.plain, given=text)
        return out("git rev-parse FETCH_HEAD", self.plain)

    def stop(self):
        if self.running:
            self.running.communicate()
        self.running = None

    def run_jail(self, script, syncs=True):
        options = ["-q", "--read", self.upstream, *PASS_IDENTITY, "--", "sh", "-ec"]
        if self.stays_running and not self.running:
            words = [os.environ["COWL"], "run", "-s", "model", *options, "echo; cat"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            self.running = subprocess.Popen(words, **pipes)
            self.running.stdout.readline()
        synced = self.cowl("sync") if self.running and syncs else None
        said = self.cowl("run", *options, f"{SNAPSHOT}\nsnapshot; {script}; snapshot", allowed=(0,))
        said.stderr += synced.stderr if synced else ""
        self.steps[-1] = f"jail: {script} {said.stderr.strip()[:400]}"
        before, self.session = map(self.take_snapshot, said.stdout.split())
        self.remember(f"{self.session}~", self.plain)
        return before, said.stderr

    def agent(self):
        """A run syncs first, so this checks the sync too."""
        dice = self.dice
        wanted = self.expect() if self.session else (out("git rev-parse HEAD^{tree}"), None)
        deeds = [self.commit("Agent"), self.commit("Agent"), self.change(), f"{self.change()}; git add -A", self.pull()]
        before, said = self.run_jail("; ".join(dice.sample(deeds, dice.randint(1, 3))))
        if wanted:
            assert "conflict" not in said or self.tangled, f"a sync found a conflict that git does not: {said}"
        if wanted and "conflict" not in said:
            self.fetch_host()
            self.same_tree("the synced session", out(f"git rev-parse {before}^{{tree}}", self.plain), wanted[0])
        # The session may hold on to lines in conflict with the user's, which plain git has no way to show.
        elif "keeps its own" in said:
            self.rescue()

    def agent_unsynced(self):
        """The agent commits all that it sees, with whatever the user has done meanwhile."""
        if self.running:
            self.run_jail(self.commit("Agent"), syncs=False)
            self.tangled = self.blind = True

    def user(self, script=None):
        script = script or self.commit("User")
        self.note(f"user: {script}")
        run(script)
        self.remember("HEAD", ".")

    def publish(self):
        script = self.commit("Upstream")
        self.note(f"upstream: {script}")
        run(script, self.upstream)

    def user_pulls(self):
        self.user(self.pull())

    def user_reverts(self):
        self.blind |= self.tangled
        self.user("[ $(git rev-list --count HEAD) = 1 ] || git revert --no-edit HEAD || git reset -q --hard")

    def user_picks(self):
        ids = self.own_commits("--no-merges --author=Agent")
        if ids:
            self.tangled = True
            run(f"git update-ref refs/heads/pick {self.dice.choice(ids)}", self.plain)
            self.user(f"git fetch -q {self.plain} pick; git cherry-pick FETCH_HEAD || git reset -q --hard")

    def user_looks_elsewhere(self):
        """With commits of its own, the session sees nothing of another branch."""
        if not self.own_commits("--author=Agent"):
            return
        if "keeps its own" in self.run_jail("true")[1]:
            self.rescue()
            return
        if not self.own_commits():
            return
        wanted = out(f"git rev-parse {self.session}^{{tree}}", self.plain)
        self.user(f"git checkout -qb {self.word()}; {self.commit('User')}; {self.commit('User')}")
        before, _ = self.run_jail(self.commit("Agent"), syncs=False)
        self.same_tree("the unsynced session", out(f"git rev-parse {before}^{{tree}}", self.plain), wanted)
        self.user("git checkout -q main")

    def rescue(self):
        """What cannot be joined goes to a branch of its own."""
        self.remember(self.session, self.plain)
        self.cowl("apply", "--allow-risky", "-m", REST, "--branch", self.word(), allowed=(0,))
        self.stop()
        self.cowl("discard", allowed=(0,))
        self.session, self.tangled, self.blind = None, False, False

    def try_apply(self, *words):
        """Returns whether it was applied. It is sometimes undone and done again."""
        before, draft = self.host_state(), words_in(out("git diff -U0 | grep ^+w || true"))
        if self.cowl("apply", "--allow-risky", "-m", REST, *words).returncode:
            assert self.host_state() == before, "an apply that stopped has changed something"
            return False
        if self.host_state() != before and self.dice.random() < 0.3:
            tree = out("git rev-parse HEAD^{tree}")
            self.in_project("undo")
            assert self.host_state() == before, "undo has not restored the repository"
            self.cowl("apply", "--allow-risky", "-m", REST, *words, allowed=(0,))
            assert out("git rev-parse HEAD^{tree}") == tree, "the apply after an undo differs from the first"
        left = out("git status --porcelain; git diff -U0 | grep ^+w || true")
        assert words_in(left) == draft and bool(left) == bool(draft), f"apply has left: {left} {out('git diff')}"
        return True

    def apply_part(self):
        if not self.session:
            return
        paths = out(f"git diff --name-only --no-renames host...{self.session}", self.plain).split()
        pending = self.cowl("status", "--json", allowed=(0,)).stdout if paths else ""
        paths = [path for path in paths if f'"{path}"' in pending]
        if not paths:
            return
        path, start, wanted = self.dice.choice(paths), out("git rev-parse HEAD"), self.expect()
        order = out(f"git log --format=%s {self.session}", self.plain).split("\n")
        if not self.try_apply(path):
            return
        self.tangled = True
        for line in out(f"git log --format=%s/%an {start}.. --no-merges").splitlines():
            subject, author = line.rsplit("/", 1)
            assert subject == REST or subject in order or subject.startswith("Merge"), f"'{subject}' is new"
            assert author == subject.split()[0] or not re.match(r"\w+ w\d+$", subject), f"{line} has a new author"
        if wanted:
            assert out(f"git ls-tree HEAD {path}") == out(f"git ls-tree {wanted[0]} {path}", self.plain), path

    def apply_beside_draft(self):
        """The user's uncommitted line stays uncommitted, and changes nothing in the commits."""
        if not self.session:
            return
        wanted = self.expect()
        self.remember(self.session, self.plain)
        self.user(f"{self.pick_file()}; sed -i '{self.dice.randrange(1, LINES + 1)}s/.*/{self.word()}/' $f")
        if self.try_apply():
            self.fetch_host()
            if wanted:
                self.same_tree("the tree beside a draft", out("git rev-parse HEAD^{tree}"), wanted[0])
            self.session, self.tangled, self.blind = None, False, False
        self.user(f"git commit -qam 'User {self.word()}'")

    def fork(self):
        """A fork brings the session's commits so far to the host by another way."""
        if self.session and not out(f"git diff {self.session}~ {self.session}", self.plain):
            name = self.word()
            self.cowl("fork", name, allowed=(0,))
            self.note(self.in_project("apply", "-s", name, "--allow-risky", "-m", REST, allowed=(0, 3)).stdout)
            self.in_project("discard", "-s", name)
            self.tangled = True

    def apply(self):
        if not self.session:
            return
        start, wanted = out("git rev-parse HEAD"), self.expect()
        was_clean = not out(f"git diff {self.session}~ {self.session}", self.plain)
        self.remember(self.session, self.plain)
        # Only a sync takes the session's edits to a file that the user has renamed.
        if not self.try_apply() and not (self.cowl("sync").returncode == 0 and self.try_apply()):
            assert not wanted or self.tangled, "apply found a conflict that git does not"
            self.rescue()
            return
        subjects = self.subjects_of(f"{start}..")
        assert not was_clean or REST not in subjects, "apply has added a commit to a clean session"
        if wanted:
            self.fetch_host()
            self.same_tree("the applied tree", out("git rev-parse HEAD^{tree}"), wanted[0])
            assert self.tangled or subjects == wanted[1], f"the commits are {subjects}, and git's are {wanted[1]}"
        self.session, self.tangled, self.blind = None, False, False

    def play(self, steps):
        weights, deeds = zip(
            (8, self.agent), (6, self.user), (2, self.publish), (2, self.user_pulls), (1, self.user_reverts),
            (1, self.user_picks), (1, self.user_looks_elsewhere), (3, self.apply_part), (3, self.apply),
            (2, self.agent_unsynced), (1, self.apply_beside_draft), (1, self.fork),
        )
        for deed in self.dice.choices(deeds, weights, k=steps) + [self.apply]:
            self.fetch_host()
            deed()
        log = out("git fsck --strict --no-dangling --no-progress; git log --branches -p -m --format='%n#%s'")
        assert not self.words - words_in(log), f"lines are lost: {self.words - words_in(log)}"
        lost = {subject for subject in self.subjects if f"#{subject}\n" not in log}
        assert not lost, f"commits are lost: {lost}"


def main(first, count, steps="20"):
    top, failed, agreed = tempfile.mkdtemp(dir=os.environ["HOME"]), [], 0
    os.environ.update(IDENTITY)
    for seed in range(int(first), int(first) + int(count)):
        os.mkdir(os.path.join(top, str(seed)))
        os.chdir(os.path.join(top, str(seed)))
        model = Model(seed)
        try:
            model.play(int(steps))
        except AssertionError as error:
            print(f"seed {seed} failed: {error}", *model.steps, sep="\n  ", flush=True)
            failed.append(seed)
        model.stop()
        agreed += model.counts["agreed"]
    print(f"{count} seeds, {agreed} comparisons with git; failed: {failed or 'none'}")
    sys.exit(1 if failed or not agreed else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
