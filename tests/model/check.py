"""Does the same random things in a jail and in a plain folder, the model, and wants the same errors and trees.

Among them are edits on the host, new runs, kills, rollbacks and forks. At the end a verb races with more
operations, and the session is applied.
Run it through scripts/model, which gives it an ordinary user and a throwaway home.
"""
import argparse
import json
import os
import subprocess
import sys
import tempfile
import time

from chooser import Chooser
from race import run_racing
from remote import PATIENCE_SECONDS, Actor, Mismatch, tree_of

EVENTS = ["host_edit", "host_edit", "remount", "kill", "mark", "mark", "rollback", "fork"]
RACING_VERBS = [["apply", "--allow-risky"], ["apply", "--allow-risky"], ["discard", "."], ["undo"], ["sync"]]


def without(answer, keys):
    """Drops keys from every dictionary in an answer."""
    if not isinstance(answer, dict):
        return answer
    return {key: without(value, keys) for key, value in answer.items() if key not in keys}


def difference(expected, actual):
    left, right = expected.get("result"), actual.get("result")
    if not (isinstance(left, dict) and isinstance(right, dict)):
        left, right = {"": expected}, {"": actual}
    return "".join(f"\n  {key!a}\n    plain: {left.get(key)!a}\n    cowl:  {right.get(key)!a}"
                   for key in sorted({*left, *right}) if left.get(key) != right.get(key))


class Trial:
    def __init__(self, seed, options, world):
        self.options, self.world = options, world
        self.chooser = Chooser(seed)
        self.random = self.chooser.random
        self.log, self.copies = [], 0
        # Paths that the session has ever changed or held open. The host keeps away from them.
        self.touched = set()
        self.ignored = set()
        self.project = f"{world}/home/project"
        os.makedirs(self.project)
        os.environ["HOME"] = f"{world}/home"
        self.chooser.plant(self.project)
        self.pristine = self.copy(self.project)
        # Models of earlier points, and of the sessions that were left behind by a fork.
        self.points, self.parents = {"start": self.pristine}, {}
        self.session = "first"
        self.model, self.plain, self.jail = None, None, None

    def copy(self, folder):
        self.copies += 1
        copy = f"{self.world}/model{self.copies}"
        subprocess.run(["cp", "-a", folder, copy], check=True)
        return copy

    def cowl(self, verb, *words):
        self.log.append(" ".join(["cowl", verb, *words]))
        done = subprocess.run([os.environ["COWL"], verb, "-s", self.session, *words], cwd=self.project, text=True,
                              errors="replace", stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
        if done.returncode != 0:
            raise Mismatch(f"exit status {done.returncode}: {done.stderr}{done.stdout}")
        return done.stdout

    def in_jail(self, session):
        return [os.environ["COWL"], "run", "-q", "-s", session, "--"]

    def start_jail(self):
        self.jail = Actor(self.project, self.in_jail(self.session))
        if self.options.reader:
            self.jail.do("start_reader")

    def stop_jail(self):
        self.jail.finish()
        self.plain.do("release_all")

    def become(self, folder):
        if self.plain:
            self.plain.finish()
        self.model = self.copy(folder)
        self.plain = Actor(self.model)

    def expect(self, expected, actual, what):
        expected, actual = without(expected, self.ignored), without(actual, self.ignored)
        if expected != actual:
            raise Mismatch(what + difference(expected, actual))

    def both(self, *operation):
        expected = self.plain.do(*operation)
        self.log.append(f"{list(operation)!a} {expected.get('errno', '')}")
        self.expect(expected, self.jail.do(*operation), "the answers differ")
        if "errno" not in expected and operation[0] not in ("lstat", "list", "tree"):
            self.touched.update(word for word in operation[1:] if isinstance(word, str))

    def is_untouched(self, path):
        parts = path.rstrip("/").split("/")
        return not any("/".join(parts[:count + 1]) in self.touched for count in range(len(parts)))

    def host_edit(self):
        self.chooser.look_at(self.project)
        files = [path for path in self.chooser.files
                 if self.is_untouched(path) and os.stat(f"{self.project}/{path}").st_nlink == 1]
        words, edit = self.chooser.host_edit(files, list(filter(self.is_untouched, self.chooser.folders)))
        self.log.append(words)
        for root in {self.project, self.model, self.pristine, *self.points.values(), *self.parents.values()}:
            edit(root)
        expected, deadline = without(self.plain.do("tree"), self.ignored), time.monotonic() + PATIENCE_SECONDS / 3
        while without(self.jail.do("tree"), self.ignored) != expected and time.monotonic() < deadline:
            pass

    def remount(self):
        self.log.append("new run")
        self.stop_jail()
        self.start_jail()

    def kill(self):
        """Kills everything shortly after a sync. What is left must be the state after one of the steps since."""
        self.both("release_all")
        self.both("on_path", ".", os.O_RDONLY, "fsync")
        synced, steps, trees = self.copy(self.model), [], [self.plain.do("tree")]
        for _ in range(self.random.randrange(8)):
            self.chooser.look_at(self.model)
            steps.append(self.chooser.single_change())
            self.both(*steps[-1])
            trees.append(self.plain.do("tree"))
        self.jail.kill()
        self.log.append("kill")
        self.start_jail()

        found = without(self.jail.do("tree"), self.ignored)
        trees = [without(tree, self.ignored) for tree in trees]
        if found not in trees:
            raise Mismatch("after the kill the tree is no prefix of the history; against the synced state:" +
                           difference(trees[0], found) + "\nagainst the last state:" + difference(trees[-1], found))
        self.become(synced)
        for step in steps[:trees.index(found)]:
            self.plain.do(*step)

    def mark(self):
        """Notes a point: a checkpoint, or the place between two commands, which nobody has named."""
        if self.random.random() < 0.5:
            point = f"point{self.copies}"
            self.cowl("checkpoint", point)
        else:
            self.stop_jail()
            seen = len(self.entries())
            self.start_jail()
            state = self.copy(self.model)
            self.both("on_path", f"mark{self.copies}", os.O_CREAT | os.O_WRONLY, "nothing")
            created = [entry for entry in self.entries()[seen:] if entry["op"] == "create"]
            self.points[str(created[0]["seq"])] = state
            return
        self.points[point] = self.copy(self.model)

    def entries(self):
        return [json.loads(line) for line in self.cowl("log", "--json").split("\n") if line]

    def travel(self, point):
        # A file that goes back gets a new time, or make would not notice.
        self.ignored.add("mtime")
        self.become(self.points[point])

    def rollback(self):
        point, running = self.random.choice(list(self.points)), self.random.random() < 0.6
        if running:
            self.both("release_all")
            self.cowl("rollback", point)
        else:
            self.stop_jail()
            self.cowl("rollback", point)
            self.start_jail()
        self.travel(point)

    def fork(self):
        name, point = f"fork{self.copies}", self.random.choice([None, *self.points])
        self.cowl("fork", name, *filter(None, [point]))
        self.stop_jail()
        self.parents[self.session] = self.copy(self.model)
        if point:
            self.travel(point)
        self.session, self.points = name, {"start": self.pristine}
        self.start_jail()

    def race(self):
        """What the jail changes between a verb's look at the session and its lease must stay as the jail left it."""
        verb, *words = self.random.choice(RACING_VERBS)
        self.start_jail()
        self.both("release_all")
        if verb == "undo":
            self.cowl("apply", "--allow-risky")
        # A name that is applied and one that is not are two files from then on.
        self.ignored.update(["mtime", "links", "same_as"])
        before = without(self.plain.do("tree"), self.ignored)["result"]

        def meanwhile():
            for _ in range(self.random.randint(1, 8)):
                self.chooser.look_at(self.model)
                self.both(*self.chooser.single_change())

        self.log.append(f"racing: cowl {verb}")
        status, said = run_racing([os.environ["COWL"], verb, "-s", self.session, *words], meanwhile, self.session,
                                  self.project)
        if status != 0 and "nothing was changed" not in said:
            raise Mismatch(f"exit status {status}: {said}")
        trees = [without(actor.do("tree"), self.ignored)["result"] for actor in (self.plain, self.jail)]
        takes_back = verb in ("discard", "undo")
        paths = [path for path in {*before, *trees[0], *trees[1]}
                 if not takes_back or before.get(path) != trees[0].get(path)]
        self.expect(*({"result": {path: tree.get(path) for path in paths}} for tree in trees), "the race is lost")
        self.stop_jail()
        return not takes_back

    def apply(self):
        self.cowl("apply", "--allow-risky")
        # Apply carries what git does, and modes: no FIFOs, hard links or times.
        self.ignored.update(["mtime", "links", "same_as"])
        expected, actual = ({"result": {path: entry for path, entry in tree_of(root)["result"].items()
                                        if entry["mode"][0] != "p"}} for root in (self.model, self.project))
        self.expect(expected, actual, "the applied tree differs")

    def run(self):
        self.become(self.project)
        self.start_jail()
        events = [event for event in EVENTS if event not in self.options.without]
        for _ in range(self.options.steps):
            if events and self.random.random() < 0.04:
                getattr(self, self.random.choice(events))()
                # Now and then the next operations meet a cold cache instead.
                if self.random.random() < 0.7:
                    self.both("tree")
            else:
                self.chooser.look_at(self.model)
                self.both(*self.chooser.operation())
        self.both("tree")
        self.stop_jail()

        for session, model in {self.session: self.model, **self.parents}.items():
            self.expect(tree_of(model), tree_of(self.project, self.in_jail(session)), f"session {session} differs")
        self.expect(tree_of(self.pristine), tree_of(self.project), "the host has changed")
        follows_model = "race" in self.options.without or self.race()
        if follows_model and "apply" not in self.options.without:
            self.apply()


def passes(seed, options):
    world = tempfile.mkdtemp()
    trial = Trial(seed, options, world)
    try:
        trial.run()
        return True
    except (Mismatch, BrokenPipeError, subprocess.TimeoutExpired) as error:
        report = "\n".join([*trial.log[-options.show:], f"seed {seed} failed after {len(trial.log)} steps: {error}"])
        print(report.replace("n" * 255, "n*255"), flush=True)
        return False
    finally:
        for actor in filter(None, (trial.jail, trial.plain)):
            if actor.process.poll() is None:
                actor.kill()
        subprocess.run(["sh", "-c", 'chmod -R u+rwX "$0"; rm -rf "$0"', world], stderr=subprocess.DEVNULL)


def main():
    parser = argparse.ArgumentParser(prog="scripts/model", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--seeds", type=int, default=100, help="how many to try")
    parser.add_argument("--steps", type=int, default=500, help="for each seed")
    parser.add_argument("--without", nargs="+", default=[], choices=sorted({*EVENTS, "race", "apply"}))
    parser.add_argument("--reader", action="store_true", help="a second thread reads the jail's tree all the while")
    parser.add_argument("--show", type=int, default=15, help="how many steps to print before a failure")
    options = parser.parse_args()
    failed = [seed for seed in range(options.seed, options.seed + options.seeds) if not passes(seed, options)]
    print(f"{options.seeds - len(failed)} of {options.seeds} seeds agree with the model", *failed)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
