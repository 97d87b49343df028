"""Rows that do a job at a tenth of its size and then whole. Time and memory must grow no faster than the job."""
import os
import subprocess
import time
from collections.abc import Iterator

import inputs
from report import Figure, Report, Row
from sessions import create_files, expect, time_ten_changes
from systems import (cowl, daemon_stats, jailed, milliseconds_since, resident_megabytes, run, scratch, shell, timed,
                     timed_often)

TENTH = "a tenth"
# What the noise of a shared machine may add to a ratio.
SLACK = 1.2


def sizes(whole: int) -> Iterator[tuple[str, int]]:
    yield TENTH, whole // 10
    yield "cowl", whole


def growing(label: str, unit: str = "ms") -> Figure:
    return Figure(label, 10 * SLACK, TENTH, unit)


def constant(label: str) -> Figure:
    return Figure(label, SLACK, TENTH)


def million_files(report: Report) -> None:
    """a tree of 1,000,000 files"""
    memory = Figure("daemon memory after that", 100, unit="MB")
    for column, count in sizes(1_000_000):
        project = inputs.files(count)
        run(project, "find", ".", "-size", "+1G")
        with scratch() as folder:
            report.add(constant("start in 1,000,000 files"), timed_often(project, *jailed("true")), column)
            with shell("cowl", project, folder) as opened:
                report.add(growing("walk 1,000,000 files"), opened.time("find . -size +1G"), column)
                report.add(memory, resident_megabytes(daemon_stats()["pid"]), column)
        for verb, elapsed in time_ten_changes(project).items():
            report.add(constant(f"{verb} of 10 changes in 1,000,000 files"), elapsed, column)


def wide_folder(report: Report) -> None:
    """100,000 files in one folder"""
    for column, count in sizes(100_000):
        with scratch() as folder:
            for label, script in [("create", create_files("wide", count, count)),
                                  ("list", f"test $(ls -l wide/0 | grep -c file) = {count}"), ("delete", "rm -r wide")]:
                with shell("cowl", inputs.empty(), folder) as opened:
                    report.add(growing(f"{label} 100,000 files in one folder"), opened.time(script), column)


def long_journal(report: Report) -> None:
    """1,000,000 journal entries"""
    project = inputs.empty()
    for column, count in sizes(1_000_000):
        churn = f"""python3 -c 'import os
for n in range({count // 2}): os.mkdir(f"d{{n}}"); os.rmdir(f"d{{n}}")' && touch kept"""
        with scratch() as folder:
            with shell("cowl", project, folder) as opened:
                report.add(growing("write 1,000,000 entries"), opened.time(churn), column)
                report.add(growing("daemon memory after that", "MB"), resident_megabytes(daemon_stats()["pid"]), column)
            os.sync()
            for verb, command in ("resume", jailed("test -e kept")), ("checkpoint", cowl("checkpoint")):
                report.add(constant(f"{verb} after 1,000,000 entries"), timed_often(project, *command), column)
            report.add(growing("status after 1,000,000 entries"), timed_often(project, *cowl("status")), column)
            report.add(growing("log of 1,000,000 entries"), timed(project, *cowl("log")), column)


def many_links(report: Report) -> None:
    """20,000 links to one file"""
    project = inputs.project("one-file", "echo text >file")
    for column, count in sizes(20_000):
        link = f"""mkdir names && python3 -c 'import os
for n in range({count}): os.link("file", f"names/{{n}}")'"""
        with scratch() as folder, shell("cowl", project, folder) as opened:
            report.add(growing("make 20,000 links to one file"), opened.time(link), column)
            opened.do(f"test $(stat -c %h file) = {count + 1}")
            report.add(growing("delete them"), opened.time("rm -r names"), column)


def huge_file(report: Report) -> None:
    """a file of 10 GB"""
    for column, gigabytes in sizes(10):
        with scratch() as folder, shell("cowl", inputs.large_file(gigabytes), folder) as opened:
            report.add(growing("read 10 GB"), opened.time("cat large"), column)
            opened.do('echo end >>large; test "$(tail -n 1 large)" = end')
            report.add(growing("status with it"), timed(inputs.large_file(gigabytes), *cowl("status")), column)


def parallel_sessions(report: Report) -> None:
    """8 sessions at once"""
    project, script = inputs.linux_part(), "git status; " + create_files("tree", 5000)
    for column, count in ("one", 1), ("cowl", 8):
        with scratch():
            start = time.perf_counter()
            runs = [subprocess.Popen(jailed(script, session=f"s{n}"), cwd=project, stdout=subprocess.DEVNULL)
                    for n in range(count)]
            expect([process.wait() for process in runs] == [0] * count, "a session failed")
            report.add(Figure("8 sessions at once", 8 * SLACK, "one"), milliseconds_since(start), column)


ROWS: dict[str, Row] = {
    "million-files": million_files,
    "wide-folder": wide_folder,
    "long-journal": long_journal,
    "links": many_links,
    "huge-file": huge_file,
    "parallel": parallel_sessions,
}
