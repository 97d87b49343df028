"""Rows about the review screen, on a terminal of 140 by 40 that says that it is dark, with bat for colour."""
import os
import pty
import select
import subprocess
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import inputs
from report import Figure, Report, Row
from sessions import create_files
from systems import Failure, cowl, jailed, milliseconds_since, run, scratch

THEME_QUESTION, THEME_ANSWER = b"\033]11;?", b"\033]11;rgb:1000/1000/1000\033\\"
# What bat's dark theme gives a type's name.
SYNTAX_COLOUR = b"38;5;81m"
QUIET_SECONDS = 0.3


class Screen:
    def __init__(self, terminal: int, pid: int) -> None:
        self.terminal, self.pid = terminal, pid

    def read(self, seconds: float) -> bytes:
        text = os.read(self.terminal, 1 << 16) if select.select([self.terminal], [], [], seconds)[0] else b""
        if THEME_QUESTION in text:
            os.write(self.terminal, THEME_ANSWER)
        return text

    def wait_for(self, awaited: bytes) -> None:
        seen = b""
        while awaited not in seen:
            text = self.read(30)
            if not text:
                raise Failure(f"the review never showed {awaited!r}, but {seen[-300:]!r}")
            seen += text

    def settle(self) -> None:
        while self.read(QUIET_SECONDS):
            pass

    def busy_milliseconds(self) -> float:
        """The processor time of the thread that answers keys."""
        return int(Path(f"/proc/{self.pid}/schedstat").read_text().split()[0]) / 1e6

    def press(self, key: str) -> tuple[float, float]:
        """Gives the time until the answer begins, which is once it is all worked out; and the processor time."""
        busy, start = self.busy_milliseconds(), time.perf_counter()
        os.write(self.terminal, key.encode())
        if not self.read(30):
            raise Failure(f"the key {key!r} changed nothing")
        elapsed = milliseconds_since(start)
        while self.read(0.004):
            pass
        return elapsed, self.busy_milliseconds() - busy

    def most_megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


@contextmanager
def open_review(project: Path) -> Iterator[Screen]:
    terminal, side = pty.openpty()
    termios.tcsetwinsize(side, (40, 140))
    process = subprocess.Popen(["setsid", "--ctty", "env", "TERM=xterm-256color", *cowl("review")], cwd=project,
                               stdin=side, stdout=side, stderr=side)
    try:
        yield Screen(terminal, process.pid)
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(side)


def time_first_screen(report: Report, figure: Figure, project: Path) -> None:
    os.sync()
    start = time.perf_counter()
    with open_review(project) as screen:
        screen.wait_for(b"source1")
        report.add(figure, milliseconds_since(start))


def time_keys(report: Report, what: str, screen: Screen, keys: str) -> None:
    """Each key comes once the screen has settled, and then ten come while the highlighter is at work."""
    times = []
    for key in keys:
        screen.settle()
        times.append(screen.press(key))
    screen.settle()
    for key in "G" + "\x02" * 4 + "g" + "\x06" * 4:
        times.append(screen.press(key))
        time.sleep(0.015)
        while screen.read(0):
            pass
    report.add(Figure(f"{what}: the usual key", 16), median(elapsed for elapsed, _ in times))
    report.add(Figure(f"{what}: the slowest key", 16), max(elapsed for elapsed, _ in times))
    report.add(Figure(f"{what}: its processor time"), max(busy for _, busy in times))
    report.add(Figure(f"{what}: most memory", 100, unit="MB"), screen.most_megabytes())


def review(report: Report) -> None:
    """the review's first screen and its keys with 200 changes, and with 50,000 ignored files besides"""
    project = inputs.project("review-code", f"""echo node_modules >.gitignore
        for n in $(seq 200); do seq -f 'int value%g = twice(1); /* A comment. */' 300 >source$n.c; done
        {inputs.COMMIT}""")
    with scratch():
        run(project, *jailed("sed -i '15~30s/twice/thrice/' *.c"))
        time_first_screen(report, Figure("first screen of the review", 150), project)
        with open_review(project) as screen:
            screen.wait_for(SYNTAX_COLOUR)
            time_keys(report, "200 changes", screen, "jjaxGg3" "1]]w+sz\t")
        run(project, *jailed(create_files("node_modules", 50_000)))
        time_first_screen(report, Figure("the same with 50,000 ignored files", 200), project)


def long_diff(report: Report) -> None:
    """the review's keys in a diff of 100,000 lines"""
    project = inputs.project("review-long", f"""
        seq -f 'int value%g = twice(1); /* A comment. */' 75000 >source.c; {inputs.COMMIT}""")
    with scratch():
        run(project, *jailed("sed -i '0~3s/twice/thrice/' source.c"))
        with open_review(project) as screen:
            screen.wait_for(b"Press Enter")
            start = time.perf_counter()
            os.write(screen.terminal, b"\r")
            screen.wait_for(b"100,00")
            report.add(Figure("100,000 lines: compared and shown"), milliseconds_since(start))
            screen.wait_for(SYNTAX_COLOUR)
            time_keys(report, "100,000 lines", screen, "j\x06Gkvkauzz+-sswwg")


ROWS: dict[str, Row] = {"review": review, "long-diff": long_diff}
