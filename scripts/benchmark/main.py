"""Runs the rows of scripts/bench, which provides the ordinary user and the inputs' home."""
import argparse
import os
import platform
import sys
import time
from pathlib import Path

import gate
import gate_inspected
import growth
import inputs
import scale
import screen
import sessions
import store
import turns
import workloads
from report import Report, Row, line
from systems import SYSTEMS, Failure, run

USUAL_ROWS = {**workloads.ROWS, **sessions.ROWS, **turns.ROWS, **screen.ROWS, **store.ROWS, **gate.ROWS,
              **gate_inspected.ROWS}
LARGE_ROWS = {**scale.ROWS, **growth.ROWS, **store.LARGE_ROWS}
ALL_ROWS = {**USUAL_ROWS, **LARGE_ROWS}
NOTABLE_THEFT = 0.05


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("rows", nargs="*", metavar="ROW")
    parser.add_argument("--list", action="store_true", help="name the rows")
    parser.add_argument("--large", action="store_true", help="the rows at ten times the usual size")
    parser.add_argument("--runs", type=int, help="samples of each figure (default: 5, or 1 with --large)")
    parser.add_argument("--systems", type=lambda text: text.split(","), default=SYSTEMS, help=",".join(SYSTEMS))
    parser.add_argument("--requests", action="store_true", help="break cowl's requests down by kind")
    options = parser.parse_args()
    for unknown in (set(options.rows) - set(ALL_ROWS)) | (set(options.systems) - set(SYSTEMS)):
        parser.error(f"there is no row or system '{unknown}'; see --list and --help")
    options.rows = options.rows or list(LARGE_ROWS if options.large else USUAL_ROWS)
    options.runs = options.runs or (1 if options.large else 5)
    return options


def stolen_seconds() -> float:
    """The time for which a hypervisor has kept this machine's processors waiting."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def measure(row: Row, options: argparse.Namespace) -> None:
    report = Report(list(options.systems))
    start, stolen_before = time.monotonic(), stolen_seconds()
    for _ in range(options.runs):
        row(report)
        # No system always goes first.
        report.systems.append(report.systems.pop(0))
    report.show(options.requests)
    share = (stolen_seconds() - stolen_before) / (time.monotonic() - start)
    if share > NOTABLE_THEFT:
        print(f"    the hypervisor took {share:.0%} of a processor meanwhile, which slows FUSE most")


def main() -> int:
    options = parse_options()
    if options.list:
        for name, row in ALL_ROWS.items():
            print(f"{name:16} {row.__doc__}{'' if name in USUAL_ROWS else ' (--large)'}")
        return 0

    inputs.set_up_home()
    disk = run(inputs.home(), "findmnt", "-no", "FSTYPE", "-T", ".").strip()
    print(f"Linux {platform.release()}, {os.cpu_count()} cores, disk: {disk}, load: {os.getloadavg()[0]:.1f}. "
          f"Medians of {options.runs} runs, ± half their range.")
    print(line("", "cowl", "requests", "ratio", "the others, in the same unit"), flush=True)
    failures = 0
    for name in options.rows:
        try:
            measure(ALL_ROWS[name], options)
        except Failure as failure:
            print(f"{name}: FAILED: {failure}")
            failures += 1
        sys.stdout.flush()
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
