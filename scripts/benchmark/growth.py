"""Rows that take a session of many files or commits through every verb, at a tenth of its size and then whole."""
import json
import os
from collections.abc import Callable
from pathlib import Path

from inputs import COMMIT
from report import Figure, Report, Row
from scale import growing, sizes
from sessions import create_files, expect
from systems import cowl, jailed, run, scratch, timed

FILES = 20_000
COMMITS = 2_000


def edit_files(line: int, word: str) -> str:
    return f"find tree -type f -print0 | xargs -0 sed -i '{line}s/.*/{word}/'"


def make_commits(count: int) -> str:
    """A script in which each commit adds one file, in folders of 100."""
    return f"""python3 -c 'for n in range({count}):
    print("commit refs/heads/main\\ncommitter Bench <bench@example.invalid> 1000000000 +0000")
    print(f"data <<END\\nCommit {{n}}\\nEND" + ("" if n else "\\nfrom refs/heads/main^0"))
    print(f"M 644 inline made/{{n // 100}}/{{n}}\\ndata <<END\\nline {{n}}\\nEND")' | git fast-import --quiet
git reset -q --hard"""


def time_verbs(report: Report, what: str, column: str, project: Path, folder: Path) -> None:
    def measure(label: str, *command: str) -> float:
        os.sync()
        elapsed = timed(project, *command)
        report.add(growing(f"{label} {what}"), elapsed, column)
        return elapsed

    program, archive = os.environ["COWL"], str(folder / "exported")
    for verb in "status", "diff", "diff --commits", "log":
        measure(f"{verb}:", *cowl(*verb.split()))
    measure("checkpoint:", *cowl("checkpoint", "done"))
    measure("review:", *cowl("review", "--html", str(folder / "page")))
    measure("list:", program, "list")
    measure("export:", *cowl("export", "-o", archive))

    applied = measure("apply:", *cowl("apply", "--allow-risky", "-m", "Work"))
    expect(run(project, "git", "status", "--porcelain") == "", "apply left changes uncommitted")
    undone = measure("undo:", *cowl("undo"))
    if column == "cowl":
        for name, elapsed in ("apply", applied), ("cowl", undone):
            report.add(Figure(f"undo against apply: {what}", 1, "apply"), elapsed, name)

    measure("discard:", *cowl("discard", "."))
    measure("undo of that:", *cowl("undo"))
    first = json.loads(run(project, *cowl("log", "--commands", "--json")).splitlines()[0])["id"]
    measure("revert:", *cowl("revert", str(first)))
    measure("rollback:", *cowl("rollback", "done"))
    measure("sync:", *cowl("sync"))
    measure("fork:", *cowl("fork", "forked"))
    measure("import:", program, "import", archive, "-s", "imported")


def grow(report: Report, what: str, whole: int, scripts: Callable[[int], tuple[str, str, str]]) -> None:
    """`scripts` gives what the project starts with, what the session does, and what the user does then."""
    for column, count in sizes(whole):
        start, session, user = scripts(count)
        with scratch() as folder:
            project = folder / "project"
            project.mkdir()
            run(project, "sh", "-ec", f"echo text >file; {start}\n{COMMIT}")
            run(project, *jailed(session))
            run(project, "sh", "-ec", f"echo more >>file; {user}\ngit commit -qam Mine")
            time_verbs(report, f"{whole:,} {what}", column, project, folder)


def new_files(report: Report) -> None:
    """every verb on 20,000 new files"""
    grow(report, "new files", FILES, lambda count: ("", create_files("tree", count), ""))


def merged_files(report: Report) -> None:
    """every verb on 20,000 files that both sides edited"""
    grow(report, "merges", FILES,
         lambda count: (create_files("tree", count), edit_files(2, "session"), edit_files(19, "mine")))


def moved_files(report: Report) -> None:
    """every verb on 20,000 files, moved with their folder, moved one by one, or deleted"""
    session = "mv tree moved; rm -r gone; mkdir arrived; mv single/*/* arrived"
    grow(report, "moved or deleted", FILES,
         lambda count: (f"{create_files('tree', count // 3)}; cp -r tree gone; cp -r tree single", session, ""))


def commits(report: Report) -> None:
    """every verb on 2,000 commits, with the user's branch moved"""
    grow(report, "commits", COMMITS, lambda count: ("", make_commits(count), ""))


ROWS: dict[str, Row] = {
    "new-files": new_files,
    "merged-files": merged_files,
    "moved-files": moved_files,
    "commits": commits,
}
