"""For random sessions and selections, diff, status and review show exactly what apply then lands, and status
speaks of a conflict exactly if apply stops for one.

    shown_model.py FIRST_SEED COUNT

Each seed gets a home of its own below the current folder. With an odd seed the user works on the same files too.
"""

import contextlib
import html
import json
import os
import random
import re
import shutil
import stat
import subprocess
import sys

FOLDERS = ["", "src/", "src/deep/", "logs/", "node_modules/a/", "node_modules/b/", "vendor/",
           "~/.vim/", "~/.npm/cached/", "~/.cache/tool/", "~/.bookkeeping/"]
NAMES = ["a.c", "b.sh", "c.log", "deep"]
SELECTIONS = [[], ["--home"], ["--ignored"], ["--all"], ["--home", "--ignored"], ["."], ["src"], ["*.c"], ["~/.vim"],
              ["~/.npm", "src"], ["logs"], ["node_modules/a"], ["--exclude", "*.sh"], ["--all", "--exclude", "deep"],
              ["--ignored", "--exclude", "node_modules/b"], [":!src"], ["--home", "~/.vim"]]
ROUNDS = 4


def place(name):
    return os.path.expanduser(name)


def write(path, data, how="wb"):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, how) as file:
        file.write(data)


def edit(dice, path):
    with open(path, "rb") as file:
        lines = file.readlines() or [b""]
    lines[dice.randrange(len(lines))] = b"edit %d\n" % dice.randrange(1000)
    write(path, b"".join(lines))


def replace_folder(path):
    shutil.rmtree(path)
    write(path, b"was a folder\n")


def change_something(dice):
    path, other = (place(dice.choice(FOLDERS) + dice.choice(NAMES)) for _ in range(2))
    weights, deeds = zip(
        (5, lambda: write(path, b"".join(b"line %d\n" % n for n in range(12)))),
        (6, lambda: edit(dice, path)),
        (1, lambda: write(path, dice.choice([b"# \0\n", b"\0\1\2"]), "ab")),
        (2, lambda: os.rename(path, other)),
        (2, lambda: os.unlink(path)),
        (1, lambda: os.path.isfile(path) and os.chmod(path, 0o755)),
        (1, lambda: os.symlink("nowhere", path)),
        (1, lambda: replace_folder(path)),
    )
    with contextlib.suppress(OSError):
        if not os.path.islink(path):
            dice.choices(deeds, weights)[0]()


def act(seed, steps):
    dice = random.Random(seed)
    for _ in range(int(steps)):
        change_something(dice)


def files(top, prefix=""):
    found = {}
    for name in set(os.listdir(top)) - {".git", ".local", "project", "tmp"}:
        path = os.path.join(top, name)
        mode = os.lstat(path).st_mode
        if stat.S_ISDIR(mode):
            found |= files(path, f"{prefix}{name}/")
        elif stat.S_ISLNK(mode):
            found[prefix + name] = ("link", os.readlink(path))
        else:
            with open(path, "rb") as file:
                found[prefix + name] = (mode & stat.S_IXUSR, file.read())
    return found


def host():
    return files(".") | files(place("~"), "~/")


def run(*command, statuses=(0,), **more):
    result = subprocess.run(command, capture_output=True, check=False, **{"input": b""} | more)
    assert result.returncode in statuses, f"{command}: {result.stderr.decode(errors='replace')}"
    return result


def cowl(*words, **more):
    return run(os.environ["COWL"], words[0], "-s", "model", *words[1:], **more)


def paths(changes):
    return {path for change in changes for path in (change["path"], change.get("from")) if path}


def patched(before, patch):
    copy = place("~/tmp")
    shutil.rmtree(copy, ignore_errors=True)
    os.mkdir(copy)
    for name, (mode, content) in before.items():
        path = os.path.join(copy, name)
        write(path, b"" if mode == "link" else content)
        os.chmod(path, 0o755 if mode else 0o644)
        if mode == "link":
            os.unlink(path)
            os.symlink(content, path)
    run("git", "--git-dir=/nonexistent", "apply", "--allow-empty", "--whitespace=nowarn", input=patch, cwd=copy)
    return files(copy)


def check_review(selection, shown):
    page = cowl("review", "--html", "-", *selection).stdout.decode(errors="replace")
    heading = r'(?:<span class="name">|<p class="file" id="f\d+">)<code>([^<]*)</code> <span class="dim">'
    titles = [html.unescape(title) for title in re.findall(heading, page)]
    named = {name for title in titles for name in title.split(" -> ") if not name.endswith("/")}
    folders = tuple(title for title in titles if title.endswith("/"))
    assert all(path in named or path.startswith(folders) for path in shown), f"the review lacks some of {shown}"
    assert not selection or named <= shown, f"the review also has {named - shown}"


def play_round(selection, user_works):
    before = host()
    shown = paths(json.loads(cowl("diff", "--json", "--stat", *selection).stdout)["changes"])
    patch = cowl("diff", "--binary", *selection, statuses=(0, 1) if user_works else (0,)).stdout
    status = json.loads(cowl("status", "--json", *(selection or ["."])).stdout)["changes"]
    listed = paths(status)
    assert shown <= listed, f"status lacks {shown - listed}"
    check_review(selection, shown)

    options = ["--allow-risky", "-m", "Work", *selection]
    stopped = cowl("apply", *options, statuses=(0, 3)).returncode == 3
    assert stopped == any(change["conflict"] for change in status), f"apply stopped: {stopped}, status: {status}"
    if stopped:
        assert host() == before
        cowl("apply", "--keep-mine", *options)
    after = host()
    landed = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
    assert landed <= shown, f"landed unseen: {landed - shown}"
    if not user_works:
        assert landed == shown, f"shown but not landed: {shown - landed}"
        assert patched(before, patch) == after, "the patch gives other bytes than the apply"
        assert not (listed - shown) & (before.keys() | after.keys()), f"status also has {listed - shown}"


def play(seed):
    dice = random.Random(seed)
    act(f"host {seed}", 120)
    write(".gitignore", b"*.log\nlogs/\nnode_modules/\n")
    write(place("~/.config/cowl/config.json"), b'{"routine": ["~/.bookkeeping"], "home": "full"}')
    run("sh", "-ec", "git init -q; git add -A; git commit -qm First")
    with open(__file__, encoding="utf-8") as source:
        program = source.read()
    for number in range(ROUNDS):
        cowl("run", "-q", "--", "python3", "-c", program, "act", f"{seed}.{number}", "50")
        act(f"user {seed}.{number}", 12 * (seed % 2))
        selection = [place(word) for word in dice.choice(SELECTIONS)]
        print(f"seed {seed}, round {number}: {selection}", flush=True)
        if all(os.path.lexists(word) for word in selection if word[0] not in "-*:" and "--exclude" not in selection):
            play_round(selection, seed % 2)


def main(first, count):
    top = os.getcwd()
    identity = place("~/.gitconfig")
    for seed in range(int(first), int(first) + int(count)):
        os.environ["HOME"] = os.path.join(top, str(seed))
        os.makedirs(place("~/project"))
        shutil.copy(identity, place("~"))
        os.chdir(place("~/project"))
        play(seed)


if __name__ == "__main__":
    (act if sys.argv[1] == "act" else main)(*sys.argv[-2:])
