"""Several sessions work in one repository while processes are killed, the store's disk fills and the user edits.

Each session owns one folder and knows what it must hold. Run it through scripts/soak, which provides the small disk.
"""
import argparse
import collections
import contextlib
import json
import os
import pathlib
import random
import signal
import subprocess
import sys
import threading
import time
import traceback

from actor import digest, noise
from remote import Actor, Mismatch, descendants, kill_tree

HOME = pathlib.Path.home()
PROJECT = HOME / "project"
STATE = pathlib.Path(os.environ["XDG_STATE_HOME"])
SECRET = "canary-of-the-soak"
# git takes no turns for its index, so the user's commits and cowl's applies may meet.
GIT_IS_BUSY = ("index.lock", "HEAD.lock", "main.lock", "has moved")

counts, failures = collections.Counter(), []
stopping = threading.Event()


def require(holds, what):
    if not holds:
        raise Mismatch(what)


def git(*words):
    return subprocess.run(["git", *words], cwd=PROJECT, capture_output=True, text=True)


class Disk:
    """`phase` is odd while the disk is full."""
    phase = 0

    def fill_now_and_then(self, pick):
        while not stopping.wait(pick.uniform(5, 20)):
            self.phase += 1
            subprocess.run(["cp", "/dev/zero", STATE / "ballast"], stderr=subprocess.DEVNULL)
            stopping.wait(pick.uniform(0.2, 2))
            (STATE / "ballast").unlink(missing_ok=True)
            self.phase += 1
            counts["full disks"] += 1

    def was_full_since(self, phase):
        return phase % 2 == 1 or self.phase != phase

    def wait_for_room(self):
        while self.phase % 2:
            time.sleep(0.05)


class Turns:
    """Applies run side by side. `undo` means the project's last action, so it and a killed apply stand alone."""

    def __init__(self, size):
        self.size, self.places, self.door = size, threading.Semaphore(size), threading.Lock()

    @contextlib.contextmanager
    def take(self, alone):
        places = self.size if alone else 1
        with self.door:
            for _ in range(places):
                self.places.acquire()
        try:
            yield
        finally:
            self.places.release(places)


class Worker:
    def __init__(self, name, seed, disk, turns):
        self.name, self.pick, self.disk, self.turns = name, random.Random(seed), disk, turns
        # Name to digest: what the session shows, what the host has, and what each checkpoint holds.
        self.files, self.applied, self.checkpoints = {}, {}, {}
        self.log = collections.deque(maxlen=12)

    def command(self, verb, *words):
        return [os.environ["COWL"], verb, *([] if verb in ("undo", "gc") else ["-s", self.name]), *words]

    def cowl(self, *words):
        """Fails only on a full disk or a busy git, and then works when it is tried again."""
        for _ in range(50):
            phase = self.disk.phase
            done = subprocess.run(self.command(*words), cwd=PROJECT, stdin=subprocess.DEVNULL, capture_output=True,
                                  text=True, errors="replace", timeout=300)
            self.log.append(f"cowl {' '.join(words)[:30]}: {done.returncode} {done.stderr[-300:]}")
            if done.returncode == 0:
                return done.stdout
            excused = self.disk.was_full_since(phase) or any(word in done.stderr for word in GIT_IS_BUSY)
            require(excused and done.returncode in (1, 3, 125) and done.stderr, "a verb failed without cause")
            counts["refused verbs"] += 1
            self.disk.wait_for_room()
        raise Mismatch("a verb goes on failing")

    def held_by_session(self):
        program = "import os, sys, zlib\nos.chdir(sys.argv[1])\nfor name in os.listdir():\n" \
                  " data = open(name, 'rb').read(); print(name, f'{len(data)}:{zlib.crc32(data):08x}')"
        listing = self.cowl("run", "-q", "--", sys.executable, "-IS", "-c", program, self.name)
        return {name: value for name, value in map(str.split, listing.splitlines()) if name.startswith("file")}

    def verify(self, *also_possible):
        found = self.held_by_session()
        require(found in (self.files, *also_possible), f"the session differs in {found.items() ^ self.files.items()}")
        self.files = found

        on_host = {path.name: digest(path.read_bytes()) for path in (PROJECT / self.name).glob("file*")}
        require(on_host == self.applied, f"the host differs in {on_host.items() ^ self.applied.items()}")

        changes = json.loads(self.cowl("status", "--json"))["changes"]
        paths = {path for change in changes for path in (change["path"], change.get("from")) if path}
        changed = {f"{self.name}/{name}" for name, _ in self.files.items() ^ self.applied.items()}
        require({path for path in paths if "/file" in path} == changed, f"status lists {paths}, not {changed}")
        require(not any(change["conflict"] for change in changes), "status shows a conflict")

    def next_save(self):
        """Returns the operations of one durable change, and the files after it."""
        name, after = f"file{self.pick.randrange(25)}", dict(self.files)
        path, draft = f"{self.name}/{name}", f"{self.name}/draft"
        if name in after and self.pick.random() < 0.3:
            del after[name]
            steps = [["unlink", path]]
        else:
            size, seed = self.pick.choice([50, 5000, 60_000]), self.pick.getrandbits(30)
            after[name] = digest(noise(seed, size))
            steps = [["on_path", draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, "write", 0, size, seed],
                     ["on_path", draft, os.O_RDONLY, "fsync"], ["rename", draft, path, 0]]
        return steps + [["on_path", self.name, os.O_RDONLY, "fsync"]], after

    def strike(self, process):
        victim = self.pick.choice(["everything", "launcher", "daemon"])
        self.log.append(f"kill {victim}")
        counts[f"kills of {victim}"] += 1
        if victim == "everything":
            kill_tree(process)
            return
        for pid in descendants(process.pid):
            with contextlib.suppress(OSError):
                is_daemon = pathlib.Path(f"/proc/{pid}/comm").read_text() == "cowl-fs\n"
                os.kill(pid, signal.SIGKILL if (is_daemon if victim == "daemon" else pid == process.pid) else
                        signal.SIGCONT)

    def work(self):
        phase, doomed, after = self.disk.phase, self.pick.random() < 0.3, self.files
        jail = Actor(PROJECT, self.command("run", "-q", "--"), subprocess.PIPE)
        killer = threading.Timer(self.pick.uniform(0, 0.4), self.strike, [jail.process])
        if doomed:
            killer.start()
        try:
            require("errno" in jail.do("lstat", "../.ssh/id_ed25519"), "the secret is visible")
            jail.do("on_path", "../.bashrc", os.O_WRONLY, "write", 0, 9, 1)
            for _ in range(self.pick.randrange(1, 30)):
                steps, after = self.next_save()
                for step in steps:
                    answer = jail.do(*step)
                    if "errno" in answer or (step[3:4] == ["write"] and answer["result"] != step[5]):
                        raise OSError(f"{step} gave {answer}")
                self.files = after
                counts["synced changes"] += 1
            jail.process.stdin.close()
            if jail.process.wait(300) != 0:
                raise OSError(f"the run ended with status {jail.process.returncode}")
        except (OSError, Mismatch) as error:
            self.log.append(f"work: {error}")
            require("secret" not in str(error) and (doomed or self.disk.was_full_since(phase)), "the work failed")
        finally:
            if doomed:
                killer.join()
            with contextlib.suppress(OSError):
                jail.process.stdin.close()
            # Its end comes only when the last of cowl's processes has gone.
            self.log.append(f"run: {jail.process.stderr.read()[-300:]}")
            jail.process.wait()
        self.verify(after)

    def checkpoint(self):
        name = f"point{self.pick.getrandbits(30)}"
        self.cowl("checkpoint", name)
        self.checkpoints[name] = dict(self.files)

    def rollback(self):
        if self.checkpoints:
            name = self.pick.choice(list(self.checkpoints))
            self.cowl("rollback", name)
            self.files = dict(self.checkpoints[name])
            self.verify()

    def apply(self):
        doomed, words = self.pick.random() < 0.3, ["apply", "-m", f"Work of {self.name}"]
        with self.turns.take(alone=doomed):
            if doomed:
                process = subprocess.Popen(self.command(*words), cwd=PROJECT, stdout=subprocess.DEVNULL,
                                           stderr=subprocess.DEVNULL)
                time.sleep(self.pick.uniform(0, 0.15))
                counts["kills of apply"] += process.poll() is None
                kill_tree(process)
                self.log.append(f"killed apply: {process.wait()}")
            self.cowl(*words)
        self.applied, self.checkpoints = dict(self.files), {}
        self.verify()
        uncommitted = git("--no-optional-locks", "status", "--porcelain", self.name).stdout
        require(not uncommitted, f"apply left these out of its commit: {uncommitted}")

    def discard(self):
        with self.turns.take(alone=True):
            self.cowl("discard")
            if self.pick.random() < 0.5:
                self.cowl("undo")
            else:
                self.files, self.checkpoints = dict(self.applied), {}
                self.cowl("gc", "--all")
        self.verify()

    def read(self):
        for words in ["diff", "--binary"], ["log", "--commands"], ["log", "--json"]:
            require(SECRET not in self.cowl(*words), "the secret is shown")

    def run(self, _pick):
        actions = 6 * [self.work] + 2 * [self.checkpoint] + [self.rollback, self.apply, self.discard, self.read]
        try:
            self.verify()
            while not stopping.is_set():
                action = self.pick.choice(actions)
                action()
                counts[action.__name__] += 1
        except Exception as error:
            raise Mismatch("\n  ".join([f"session {self.name}: {error}", *self.log])) from error


def edit_as_user(pick):
    notes, text = PROJECT / "notes", ""
    while not stopping.wait(pick.uniform(0.05, 1)):
        require(notes.read_text() == text, "the user's file has changed")
        text = f"{pick.random()}\n"
        notes.write_text(text)
        counts["host edits"] += 1
        if pick.random() < 0.2:
            counts["host commits"] += git("commit", "-m", "Take notes", "notes").returncode == 0
        # Sessions come and go under it, but it must not crash.
        listed = subprocess.run([os.environ["COWL"], "list", "--json"], cwd=PROJECT, capture_output=True)
        require(listed.returncode in (0, 1), f"list ended with {listed.returncode}: {listed.stderr}")


def prepare(names):
    (HOME / ".ssh").mkdir()
    (HOME / ".ssh/id_ed25519").write_text(SECRET)
    (HOME / ".bashrc").write_text("# the user's own\n")
    (HOME / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.invalid\n[gc]\nauto = 0\n")
    for name in names:
        (PROJECT / name).mkdir(parents=True)
        (PROJECT / name / "keep").touch()
    (PROJECT / "notes").touch()
    for words in ["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "First commit"]:
        git(*words).check_returncode()


def final_checks(_pick):
    require((HOME / ".bashrc").read_text() == "# the user's own\n", "the host's dotfile has changed")
    require(git("fsck", "--strict").returncode == 0, "the repository is damaged")
    require(subprocess.run(["grep", "-rqsF", "-D", "skip", SECRET, STATE]).returncode != 0, "the secret is stored")
    doctor = subprocess.run([os.environ["COWL"], "doctor"], cwd=PROJECT, capture_output=True, text=True)
    require(doctor.returncode == 0, f"the doctor says: {doctor.stdout}{doctor.stderr}")


def guarded(function, seed):
    try:
        function(random.Random(seed))
    except Exception as error:
        failures.append(str(error) if isinstance(error, Mismatch) else traceback.format_exc())
        stopping.set()


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--sessions", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1, help="fixes the choices, though not their timing")
    options = parser.parse_args()

    disk, turns, names = Disk(), Turns(options.sessions), [f"worker{n}" for n in range(options.sessions)]
    prepare(names)
    jobs = [Worker(name, f"{options.seed}{name}", disk, turns).run for name in names]
    threads = [threading.Thread(target=guarded, args=(job, options.seed))
               for job in [*jobs, disk.fill_now_and_then, edit_as_user]]
    start = time.monotonic()
    for thread in threads:
        thread.start()
    try:
        stopping.wait(options.minutes * 60)
    finally:
        stopping.set()
    for thread in threads:
        thread.join()
    guarded(final_checks, 0)

    print(*failures, ", ".join(f"{name}: {count}" for name, count in sorted(counts.items())), sep="\n")
    print(f"{len(failures)} broken promises in {(time.monotonic() - start) / 60:.1f} minutes")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
