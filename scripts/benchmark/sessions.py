"""Rows about what only cowl does: its verbs, its history and its daemon."""
import os
import time
from pathlib import Path

import inputs
from report import Figure, Report, Row
from systems import (Failure, cowl, daemon_stats, jailed, proc_number, resident_megabytes, run,
                     scratch, shell, threads_beneath, timed, timed_often)

TEN_CHANGES = "git ls-files | sed -n '500~500p;5000q' | while read -r file; do echo changed >>\"$file\"; done"


def create_files(folder: str, count: int, per_folder: int = 100) -> str:
    """A script that makes small files, all different."""
    return f"""python3 -c 'import os
for n in range({count}):
    if n % {per_folder} == 0: os.makedirs(f"{folder}/{{n // {per_folder}}}")
    with open(f"{folder}/{{n // {per_folder}}}/file{{n}}", "w") as file: file.write(f"line {{n}}\\n" * 20)'"""


def expect(holds: bool, what: str) -> None:
    if not holds:
        raise Failure(f"wrong result: {what}")


def rename(report: Report) -> None:
    """rename a folder of 50,000 files"""
    figure = Figure("rename a folder of 50,000 files", 1.5, "one file")
    project = inputs.project("rename", "touch file", lambda folder: inputs.make_files(folder / "folder", 50_000))
    with scratch() as folder, shell("cowl", project, folder) as opened:
        opened.do("find . && mv --version")
        report.add(figure, opened.time("mv file moved-file"), "one file")
        report.time(figure, opened, "mv folder moved")
        opened.do("test $(find moved -type f | wc -l) = 50000")


def time_ten_changes(project: Path) -> dict[str, float]:
    with scratch():
        run(project, *jailed(TEN_CHANGES))
        expect(run(project, *cowl("diff")).count("changed\n") >= 10, "the diff lacks a change")
        return {verb: timed_often(project, *cowl(verb)) for verb in ("status", "diff")}


def status(report: Report) -> None:
    """status and diff of 10 changes in 80,000 files"""
    for verb, elapsed in time_ten_changes(inputs.linux()).items():
        report.add(Figure(f"{verb} of 10 changes in 80,000 files", 60), elapsed)


def apply(report: Report) -> None:
    """apply 10,000 files as a commit"""
    figure = Figure("apply 10,000 files", 1.5, "cp+sync+git")
    source = inputs.project("to-apply", create_files("tree", 10_000))
    with scratch() as folder:
        for name in "by-hand", "by-cowl":
            run(folder, "sh", "-ec", f"git init -q {name}; git -C {name} commit -q --allow-empty -m 'First commit'")
        run(folder / "by-cowl", *jailed(create_files("tree", 10_000)))
        os.sync()
        by_hand = f"cp -a {source}/tree .; sync; git add -A; git commit -qm 'Add files'"
        report.add(figure, timed(folder / "by-hand", "sh", "-ec", by_hand), "cp+sync+git")
        os.sync()
        report.add(figure, timed(folder / "by-cowl", *cowl("apply", "-m", "Add files")))
        trees = {run(folder / name, "git", "rev-parse", "HEAD^{tree}") for name in ("by-hand", "by-cowl")}
        expect(len(trees) == 1, "the commits differ")


def discard(report: Report) -> None:
    """discard 100,000 files"""
    with scratch():
        run(inputs.empty(), *jailed(create_files("tree", 100_000)))
        os.sync()
        report.add(Figure("discard 100,000 files", 100), timed(inputs.empty(), *cowl("discard")))
        run(inputs.empty(), *jailed("test ! -e tree"))


def wake_ups(pid: int) -> int:
    return sum(proc_number(task / "status", "voluntary_ctxt_switches") for task in threads_beneath(pid))


def daemon(report: Report) -> None:
    """the daemon's memory, and wake-ups while idle"""
    with scratch() as folder, shell("cowl", inputs.empty(), folder) as opened:
        opened.do("echo text >file")
        report.add(Figure("daemon memory, idle", 10, unit="MB"), resident_megabytes(daemon_stats()["pid"]))
        time.sleep(2)
        before = wake_ups(opened.process.pid)
        time.sleep(5)
        report.add(Figure("wake-ups in 5 idle seconds", 0, unit="times"), wake_ups(opened.process.pid) - before)
    with scratch() as folder, shell("cowl", inputs.linux(), folder) as opened:
        opened.do("find . -ls")
        report.add(Figure("daemon memory after 80,000 files", 50, unit="MB"), resident_megabytes(daemon_stats()["pid"]))


def rewind(report: Report) -> None:
    """checkpoint, fork and rollback with 10,000 changed files"""
    project = inputs.empty()
    with scratch() as folder:
        with shell("cowl", project, folder) as opened:
            opened.do(create_files("tree", 10_000) + " && sync tree")
            report.add(Figure("checkpoint, running", 20), timed(project, *cowl("checkpoint", "running")))
        os.sync()
        report.add(Figure("checkpoint, stopped", 20), timed(project, *cowl("checkpoint", "stopped")))
        report.add(Figure("fork with 10,000 changed files", 200), timed(project, *cowl("fork", "copy")))
        report.add(Figure("rollback of 10,000 changed files", 200), timed(project, *cowl("rollback", "start")))
        run(project, *jailed("test ! -e tree"))
        run(project, *jailed("test $(find tree -type f | wc -l) = 10000", session="copy"))


def many_checkpoints(report: Report) -> None:
    """reads and writes after 1,000 checkpoints"""
    project = inputs.empty()
    reading = Figure("read 200 MB after 1,000 checkpoints", 1.05, "no checkpoints")
    writing = Figure("write 200 MB after 1,000 checkpoints", 1.05, "no checkpoints")
    sessions = [("no checkpoints", "plain", 0), ("cowl", "checkpointed", 1000)]
    with scratch() as folder:
        for _, session, count in sessions:
            with shell("cowl", project, folder, session) as opened:
                opened.do("head -c 200M /dev/zero >data")
                for number in range(count):
                    opened.do(f"echo {number} >>data")
                    run(project, *cowl("checkpoint", session=session))
        # Taking turns gives both the same state of the page cache, which sways these times more than cowl does.
        for column, session, _ in (sessions + sessions[::-1]) * 2:
            with shell("cowl", project, folder, session) as opened:
                report.add(reading, opened.time("dd if=data bs=1M count=200 status=none"), column)
                report.add(writing, opened.time("dd if=/dev/zero bs=1M count=200 status=none >>data"), column)


def appends(report: Report) -> None:
    """1,000 commands that each append a line to a 1 GB file"""
    project = inputs.large_file(1)
    with scratch() as folder:
        sizes = []
        for script in "echo first >>large", "for n in $(seq 1000); do /bin/echo $n >>large; done":
            run(project, *jailed(script))
            sizes.append(int(run(folder, "du", "-sk", "state").split()[0]))
        run(project, *jailed("test $(tail -n 1 large) = 1000"))
        report.add(Figure("store growth, 1,000 appends to 1 GB", 50, unit="MB"), (sizes[1] - sizes[0]) / 1024)


def side_command(report: Report) -> None:
    """exec into a running session"""
    project = inputs.empty()
    with scratch() as folder, shell("cowl", project, folder) as opened:
        opened.do("echo text >file")
        expect(run(project, *cowl("exec", "cat", "file")).strip() == "text", "exec does not see the session's file")
        report.add(Figure("exec into a running session", 15), timed_often(project, *cowl("exec", "true")))


def overview(report: Report) -> None:
    """the bare cowl with 20 sessions of 10 changes, two of them running"""
    project = inputs.project("overview", f"for n in $(seq 1000); do seq 30 >source$n.c; done; {inputs.COMMIT}")
    with scratch() as folder:
        for number in range(20):
            run(project, *jailed("sed -i 's/^15$/fifteen/' source10?.c", session=f"s{number}"))
        with shell("cowl", project, folder, "s0"), shell("cowl", project, folder, "s1"):
            bare = os.environ["COWL"]
            report.add(Figure("bare cowl, 20 sessions, first time", 100), timed(project, bare))
            report.add(Figure("bare cowl, 20 sessions", 100), timed_often(project, bare))
            expect(run(project, bare).count("10 changes") == 20, "the overview lacks a session's changes")


ROWS: dict[str, Row] = {
    "rename": rename,
    "status": status,
    "apply": apply,
    "discard": discard,
    "daemon": daemon,
    "overview": overview,
    "exec": side_command,
    "rewind": rewind,
    "checkpoints": many_checkpoints,
    "appends": appends,
}
