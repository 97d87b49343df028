"""Rows that run the same work on every system."""
import os
import time
from collections.abc import Iterator
from pathlib import Path

import inputs
from report import Figure, Report, Row
from systems import Shell, cowl, overlay_prefix, scratch, shell, timed

BUBBLEWRAP = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "true"]
GIT_STATUS = 'test -z "$(git status --porcelain)"'
SEARCH = "rg -l spin_lock_irqsave ."
# Into a pipe, since grep stops reading a file at its first match when its output goes to /dev/null.
GREP = "grep -r --exclude-dir=.git spin_lock_irqsave . | grep -c ."
STARTS = 10


def shells(report: Report, project: Path, leftovers: str = "") -> Iterator[Shell]:
    """A fresh shell on each system in turn. `leftovers` are what the work leaves on the plain disk."""
    for system in report.systems:
        try:
            with scratch() as folder, shell(system, project, folder) as opened:
                yield opened
        finally:
            if system == "disk":
                timed(project, "sh", "-c", f"rm -rf {leftovers}")


def warm_host_cache(project: Path) -> None:
    """A first look is a first look through the mount; the disk beneath it is warm for all alike."""
    timed(project, "sh", "-ec", f"{GIT_STATUS}; {SEARCH}")


def start(report: Report) -> None:
    """cowl run true, in a new and in a resumed session"""
    project = inputs.linux()
    new = Figure("start, new session", 2.2, "bubblewrap")
    resumed = Figure("start, resumed session", 2.2, "bubblewrap")
    with scratch() as folder:
        timed(project, *cowl("run", "-q", "--", "touch", "changed"))
        for number in range(STARTS):
            for figure, session in (new, f"new{number}"), (resumed, "bench"):
                report.add(figure, timed(project, *BUBBLEWRAP), "bubblewrap")
                report.add(figure, timed(project, *cowl("run", "-q", "--", "true", session=session)))
            report.add(new, timed(project, "true"), "disk")
            if "fuse-overlayfs" in report.systems:
                report.add(new, timed(project, *overlay_prefix("fuse-overlayfs", folder), "true"), "fuse-overlayfs")


def first_and_repeated(report: Report, label: str, script: str, first_limit: float, limit: float = 1.3) -> None:
    project = inputs.linux_part()
    warm_host_cache(project)
    for opened in shells(report, project):
        report.time(Figure(f"first {label}", first_limit, "fuse-overlayfs"), opened, script)
        report.time(Figure(f"second {label}", limit, "disk"), opened, script)
        for _ in range(2):
            report.time(Figure(f"repeated {label}", limit, "disk"), opened, script)


def git_status(report: Report) -> None:
    """git status in 20,000 files, at once and again"""
    first_and_repeated(report, "git status", GIT_STATUS, 0.45)


def search(report: Report) -> None:
    """rg in 20,000 files, at once and again"""
    first_and_repeated(report, "rg", SEARCH, 0.8)


def grep(report: Report) -> None:
    """grep -r in 20,000 files, at once and again"""
    first_and_repeated(report, "grep -r", GREP, 0.5, 1.25)


def git_status_after_idling(report: Report) -> None:
    """the first git status after 3 s, as when an agent has waited for its prompt"""
    project = inputs.linux_part()
    warm_host_cache(project)
    for opened in shells(report, project):
        time.sleep(3)
        report.time(Figure("first git status after 3 s idle", 1.5, "disk"), opened, GIT_STATUS)


def grep_after_idling(report: Report) -> None:
    """the first grep -r after 5 s"""
    project = inputs.linux_part()
    warm_host_cache(project)
    for opened in shells(report, project):
        report.time(Figure("5 s idle"), opened, "sleep 5")
        report.time(Figure("first grep -r after 5 s idle", 1.3, "disk"), opened, GREP)


def compile_linux(report: Report) -> None:
    """make -j2 of Linux's mm/, at once and again from scratch"""
    for opened in shells(report, inputs.linux(), "out/mm"):
        for label in "first compile", "repeated compile":
            report.time(Figure(label, 1.05, "disk"), opened, "make -s -j2 O=out mm/")
            opened.do("test -s out/mm/filemap.o && rm -r out/mm")


def npm_ci(report: Report) -> None:
    """npm ci from a warm cache"""
    project = inputs.npm_project()
    settings = " ".join("--" + line for line in Path(os.environ["COWL_NPM"], "npmrc").read_text().split())
    for opened in shells(report, project, "node_modules"):
        report.time(Figure("npm ci", 1.1, "disk"), opened, f"npm ci --loglevel=error {settings}")
        opened.do("node_modules/.bin/tsc --version")


def unpack(report: Report) -> None:
    """unpack 10,000 files, then delete them"""
    for opened in shells(report, inputs.archive(), "tree"):
        report.time(Figure("unpack 10,000 files", 0.5, "fuse-overlayfs"), opened,
                    "mkdir tree && tar -xf files.tar -C tree")
        opened.do("test $(find tree -mindepth 1 | wc -l) -ge 10000")
        report.time(Figure("delete them", 0.5, "fuse-overlayfs"), opened, "rm -r tree")


def writes(report: Report) -> None:
    """256 writes of 1 MB, and 30,000 of 512 bytes"""
    for opened in shells(report, inputs.empty(), "large small"):
        report.time(Figure("256 writes of 1 MB", 0.8, "fuse-overlayfs"), opened,
                    "dd if=/dev/zero of=large bs=1M count=256 status=none")
        report.time(Figure("30,000 writes of 512 bytes", 0.5, "fuse-overlayfs"), opened,
                    "dd if=/dev/zero of=small bs=512 count=30000 status=none")
        opened.do("test $(cat large small | wc -c) = 283795456")


ROWS: dict[str, Row] = {
    "start": start,
    "git-status": git_status,
    "rg": search,
    "grep": grep,
    "idle-git-status": git_status_after_idling,
    "idle-grep": grep_after_idling,
    "compile": compile_linux,
    "npm-ci": npm_ci,
    "unpack": unpack,
    "writes": writes,
}
