"""Rows about history by prompt."""
import json

import inputs
from report import Figure, Report, Row
from sessions import expect
from systems import cowl, run, scratch, shell, timed, timed_often

SOURCES = f"echo build >.gitignore; mkdir src; for n in $(seq 50); do seq 1000 >src/$n.c; done; {inputs.COMMIT}"


def turns(report: Report) -> None:
    """list 1,000 turns that each edit two files of 1,000 lines"""
    project = inputs.project("turns", SOURCES)
    with scratch() as folder:
        with shell("cowl", project, folder) as opened:
            for number in range(1, 1001):
                run(project, *cowl("turn", "begin", f"Change line {number}"))
                opened.do(f"sed -i '{number}s/$/ changed/' src/{number % 50 + 1}.c src/{(number + 7) % 50 + 1}.c")
                run(project, *cowl("turn", "end"))
        report.add(Figure("list 1,000 turns, the first time", 100), timed(project, *cowl("turns")))
        report.add(Figure("list 1,000 turns", 100), timed_often(project, *cowl("turns")))
        listed = json.loads(run(project, *cowl("turns", "--json")))["turns"]
        expect([(turn["files"], turn["added"]) for turn in listed] == [(2, 2)] * 1000, "the turns' figures")


def blame_lines(report: Report) -> None:
    """blame --lines over 200 versions of a file of 1,000 lines"""
    project = inputs.project("turns", SOURCES)
    with scratch() as folder:
        with shell("cowl", project, folder) as opened:
            for number in range(1, 201):
                run(project, *cowl("turn", "begin", f"Change line {number * 5}"))
                opened.do(f"sed -i '{number * 5}s/$/ changed/' src/1.c")
        blame = cowl("blame", "--lines", "src/1.c")
        report.add(Figure("blame --lines over 200 versions", 200), timed_often(project, *blame))
        lines = json.loads(run(project, *blame, "--json"))["lines"]
        expect([line["turn"] for line in lines[4::5]] == list(range(1, 201)), "the lines' turns")


ROWS: dict[str, Row] = {"turns": turns, "blame": blame_lines}
