"""For random changes, apply gives exactly the tree that the jail saw, and undo exactly the tree before.
Undo also keeps what the session has done since, and gives back what a discard dropped or exits 3.

    apply_model.py FIRST_SEED COUNT

Each seed gets a project of its own below the current folder: a repository if the seed is odd.
"""

import contextlib
import json
import os
import random
import shutil
import stat
import subprocess
import sys

NAMES = ["a", "b", "c", "d e", "-f", "g\n\udcff"]
ROUNDS = 2


def walk(folder="."):
    for name in sorted(set(os.listdir(folder)) - {".git"}):
        path = os.path.join(folder, name)
        yield path
        if stat.S_ISDIR(os.lstat(path).st_mode):
            yield from walk(path)


def tree():
    found = {}
    for path in walk():
        mode = os.lstat(path).st_mode
        content = os.readlink(path) if stat.S_ISLNK(mode) else ""
        if stat.S_ISREG(mode):
            with open(path, "rb") as file:
                content = file.read().hex()
        found[path] = [stat.filemode(mode), content]
    return found


def remove(path):
    if stat.S_ISDIR(os.lstat(path).st_mode):
        shutil.rmtree(path)
    else:
        os.unlink(path)


def write(dice, path, flag):
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | flag, 0o644), "wb") as file:
        file.write(dice.randbytes(dice.choice([0, 1, 40])))


def change_mode(dice, path):
    if not os.path.islink(path):
        os.chmod(path, dice.choice([0o755, 0o700, 0o750] if os.path.isdir(path) else [0o644, 0o755, 0o600, 0o444]))


def change_something(dice):
    paths = list(walk())
    folders = ["."] + [path for path in paths if stat.S_ISDIR(os.lstat(path).st_mode)]
    anywhere = os.path.join(dice.choice(folders), dice.choice(NAMES))
    existing = dice.choice(paths or [anywhere])
    weights, deeds = zip(
        (5, lambda: write(dice, anywhere, os.O_TRUNC)),
        (2, lambda: write(dice, existing, os.O_APPEND)),
        (4, lambda: os.mkdir(anywhere)),
        (1, lambda: os.symlink(dice.choice(NAMES), anywhere)),
        (1, lambda: os.link(existing, anywhere, follow_symlinks=False)),
        (3, lambda: os.rename(existing, anywhere)),
        (1, lambda: remove(existing)),
        (1, lambda: change_mode(dice, existing)),
    )
    with contextlib.suppress(OSError):
        dice.choices(deeds, weights)[0]()


def run(*command):
    result = subprocess.run(command, capture_output=True, check=False, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, f"{command[:4]}: {result.stderr.decode(errors='replace')}"
    return result.stdout


def commit():
    run("sh", "-c", "git add -A && git commit -q --allow-empty -m Work")


def act(seed, steps):
    dice = random.Random(seed)
    for _ in range(steps):
        change_something(dice)
        if dice.random() < 0.04 and os.path.exists(".git"):
            commit()


def cowl(*words):
    return run(os.environ["COWL"], *words)


def in_jail(seed, steps):
    with open(__file__, encoding="utf-8") as source:
        return json.loads(cowl("run", "-q", "-s", "model", "--", "python3", "-c", source.read(), "act", seed, steps))


def expect(what, actual, wanted):
    wrong = {path: (actual.get(path), wanted.get(path)) for path in actual.keys() | wanted.keys()
             if actual.get(path) != wanted.get(path)}
    assert not wrong, f"{what}: (actual, wanted) {wrong}"


def git_state():
    return run("sh", "-c", "git show-ref; git ls-files --stage") if os.path.exists(".git") else b""


def play_round(seed, dice):
    before, git_before = tree(), git_state()
    wanted = in_jail(seed, "30")
    expect("the host after the run", tree(), before)
    part = dice.choice(sorted(before.keys() | wanted.keys()))
    applies = [cowl("apply", "--allow-risky", "-m", "Part", f":(literal){part}"),
               cowl("apply", "--allow-risky", "-m", "Rest")]
    expect("the host after apply", tree(), wanted)
    assert json.loads(cowl("status", "--json"))["changes"] == []
    assert not git_before or run("git", "status", "--porcelain") == b""
    for said in applies:
        if not said.startswith(b"Nothing"):
            cowl("undo")
    expect("the host after undo", tree(), before)
    assert git_state() == git_before
    expect("the jail after undo", in_jail(seed, "0"), wanted)
    cowl("apply", "--allow-risky", "-m", "All")
    expect("the host after the second apply", tree(), wanted)


def undo_after_more_work(seed):
    before = tree()
    in_jail(f"{seed} applied", "20")
    applied = not cowl("apply", "--allow-risky", "-m", "Work").startswith(b"Nothing")
    wanted = in_jail(f"{seed} later", "20")
    if applied:
        cowl("undo")
    expect("the host after a late undo", tree(), before)
    expect("the jail after a late undo", in_jail(seed, "0"), wanted)
    cowl("apply", "--allow-risky", "-m", "All")
    expect("the host after the apply that follows", tree(), wanted)


def undo_discard_after_more_work(seed):
    host = tree()
    dropped = in_jail(f"{seed} dropped", "8")
    if cowl("discard", "*").startswith(b"Nothing"):
        return
    later = in_jail(f"{seed} after", "4")
    status = subprocess.run([os.environ["COWL"], "undo"], capture_output=True, check=False).returncode
    now = in_jail(seed, "0")
    assert status in (0, 3)
    if status == 3:
        expect("the jail after a refused undo", now, later)
    for side in (dropped, later) if status == 0 else ():
        lost = {content for _, content in side.values()} - {content for _, content in (*now.values(), *host.values())}
        assert not lost, f"the undo of a discard lacks {lost}"
    cowl("apply", "--allow-risky", "-m", "All")
    expect("the host after an undone discard is applied", tree(), now)


def play(seed):
    act(f"host {seed}", 50)
    if seed % 2:
        run("git", "init", "-q")
        commit()
    for number in range(ROUNDS):
        play_round(f"{seed}.{number}", random.Random(seed + number))
    undo_after_more_work(str(seed))
    undo_discard_after_more_work(str(seed))


def main(first, count):
    top = os.getcwd()
    for seed in range(int(first), int(first) + int(count)):
        print(f"seed {seed}", flush=True)
        os.mkdir(os.path.join(top, str(seed)))
        os.chdir(os.path.join(top, str(seed)))
        play(seed)


if __name__ == "__main__":
    if sys.argv[1] == "act":
        act(sys.argv[2], int(sys.argv[3]))
        print(json.dumps(tree()))
    else:
        main(*sys.argv[1:])
