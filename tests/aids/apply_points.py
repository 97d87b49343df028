"""Random turns on a repository, applied point by point and turn by turn. The host must then have the files that
the jail had at that point, and the session must go on showing its last ones.

    apply_points.py SEED...    in an empty folder, with $COWL
"""
import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

TURNS = 4
LISTING = "find . -name .git -prune -o -type f -printf '%p %m ' -exec cksum {} ';' | LC_ALL=C sort"


def run(*words: str, folder: Path) -> str:
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{' '.join(words)}: status {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def compare(found: str, wanted: str, fault: str) -> None:
    lines = set(found.splitlines()) ^ set(wanted.splitlines())
    assert not lines, "\n".join([fault, *(("+" if line in found else "-") + line for line in sorted(lines))])


def random_command(rng: random.Random, plain: Path) -> str:
    names = sorted(str(path.relative_to(plain)) for path in plain.rglob("*") if ".git" not in path.parts)
    files = [name for name in names if (plain / name).is_file()] or ["absent"]
    folders = [name for name in names if (plain / name).is_dir()] or ["absent"]
    word = f"n{rng.randrange(10**6)}"
    new = f"{rng.choice(['.', *folders])}/{word}"
    file, folder = rng.choice(files), rng.choice(folders)
    return rng.choice([
        f"echo {word} >{new}", f"mkdir {new} && echo {word} >{new}/file", f"echo {word} >>{file}",
        f"sed -i {rng.randrange(1, 5)}s/.*/{word}/ {file}", f"sed -i {rng.randrange(1, 5)}s/.*/{word}/ {file}",
        f"rm {file}", f"rm -r {folder}", f"mv {file} {new}", f"mv {folder} {word}", f"chmod +x {file}",
        *([f"git add -A && git commit -qm {word}"] if (plain / ".git/commits").exists() else []),
    ])


def play(seed: int, top: Path, log: list[str]) -> None:
    rng = random.Random(seed)
    project, plain = top / f"project{seed}", top / f"plain{seed}"
    project.mkdir()
    run("sh", "-ec", """mkdir -p a/b c
        for name in top a/one a/two a/b/deep c/three; do seq -f "$name %g" 6 >$name; done
        git init -q; git add -A; git commit -qm First""", folder=project)
    shutil.copytree(project, plain)
    if rng.random() < 0.4:
        (plain / ".git/commits").touch()

    def cowl(*words: str) -> str:
        log.append("cowl " + " ".join(words))
        return run(os.environ["COWL"], *words, folder=project)

    trees, script = [run("sh", "-c", LISTING, folder=plain)], []
    for turn in range(1, TURNS + 1):
        script.append(f"cowl turn begin Turn{turn}")
        for _ in range(rng.randrange(1, 4)):
            command = random_command(rng, plain)
            if subprocess.run(["sh", "-c", command], cwd=plain, capture_output=True, check=False).returncode == 0:
                script.append(command)
        script.append("cowl turn end")
        trees.append(run("sh", "-c", LISTING, folder=plain))
    cowl("run", "-q", "sh", "-ec", "\n".join(script))

    applied = [0]
    for turn in [*sorted(rng.sample(range(1, TURNS), rng.randrange(1, TURNS))), TURNS]:
        options = rng.choice([[], ["--per-turn"]])
        if turn < TURNS or seed % 2:
            options.append(f"--to=turn-{turn}")
        if "Nothing to apply" not in cowl("apply", "--allow-risky", *options):
            applied.append(turn)
        compare(run("sh", "-c", LISTING, folder=project), trees[turn], f"the host differs from turn {turn}")
        assert not run("git", "status", "--porcelain", folder=project), "something is not committed"
        if rng.random() < 0.4:
            compare(cowl("exec", "sh", "-c", LISTING), trees[-1], "the session has changed")
    assert not json.loads(cowl("status", "--json"))["commits"], "commits are still pending"
    while len(applied) > 1:
        cowl("undo")
        applied.pop()
        compare(run("sh", "-c", LISTING, folder=project), trees[applied[-1]], "undo left other files")
    compare(cowl("exec", "sh", "-c", LISTING), trees[-1], "undo has changed the session")


def main() -> int:
    failed = 0
    for seed in map(int, sys.argv[1:]):
        log: list[str] = []
        try:
            play(seed, Path.cwd(), log)
        except AssertionError as error:
            print(f"seed {seed}: {error}", *log, sep="\n")
            failed = 1
    return failed


if __name__ == "__main__":
    sys.exit(main())
