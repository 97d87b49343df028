"""Rows for the store: what patterns of writes cost in room and in time."""
import os
import shlex
from pathlib import Path

import inputs
from report import Figure, Report, Row
from sessions import expect
from systems import jailed, run, scratch, shell
from workloads import shells

TAKE_TURNS = """import os, sqlite3
def connect():
    c = sqlite3.connect("x.db", isolation_level=None); c.execute("pragma synchronous=off"); return c
c = connect(); c.executescript("pragma journal_mode=MODE; create table t(v); insert into t values(0)"); c.close()
a, b = os.pipe(), os.pipe(); os.write(a[1], b"x"); child = os.fork() == 0
mine, theirs = (a, b) if child else (b, a)
c = connect()
for _ in range(5000):
    os.read(mine[0], 1); c.execute("update t set v = v + 1"); os.write(theirs[1], b"x")
if not child:
    os.wait(); assert c.execute("select v from t").fetchone() == (10000,)"""

# 500,000 rows of 100 bytes: a file of about 55 MB, against SQLite's usual cache of 2 MB.
MAKE_DATABASE = """import sqlite3
with sqlite3.connect("x.db") as c:
    c.execute("create table t(id integer primary key, n, text)")
    c.executemany("insert into t values(?, 0, ?)", ((n, "x" * 100) for n in range(500000)))"""

UPDATE_AT_RANDOM = """import random, sqlite3
random.seed(1)
with sqlite3.connect("x.db") as c:
    c.executemany("update t set n = n + 1 where id = ?", ((random.randrange(500000),) for _ in range(100000)))"""

SUM_OF_UPDATES = """import sqlite3
assert sqlite3.connect("x.db").execute("select sum(n) from t").fetchone()[0] % 100000 == 0"""


def python(program: str) -> str:
    return f"python3 -I -S -c {shlex.quote(program)}"


def store_megabytes() -> float:
    state = Path(os.environ["XDG_STATE_HOME"])
    return int(run(state, "du", "-sk").split()[0]) / 1024


def room(report: Report) -> None:
    """the store's size after deletions, overwrites, two SQLite writers and fallocate"""
    project = inputs.empty()
    for kind, size, limit in ("small", 20000, "20M"), ("tiny", 100, "2M"):
        fill = f"while head -c {size} /dev/urandom >d/$((n += 1)); do :; done 2>/dev/null; ls d | wc -l; rm -r d"
        with scratch():
            first, second = run(project, *jailed(f"mkdir d; {fill}; mkdir d; {fill}", "--disk", limit)).split()
            report.add(Figure(f"room that deleting {kind} files gives back", 90, unit="%", at_least=True),
                       100 * int(second) / int(first))
    with scratch():
        run(project, *jailed("for n in $(seq 30); do dd if=/dev/urandom of=f bs=1M count=10 conv=notrunc; done",
                             "--disk", "100M"))
        report.add(Figure("30 overwrites of 10 MB under --disk 100M", 100, unit="MB"), store_megabytes())
    for mode, aside in ("wal", ""), ("delete", ", rollback journal"):
        with scratch():
            run(project, *jailed(python(TAKE_TURNS.replace("MODE", mode))))
            report.add(Figure(f"two writers, 10,000 SQLite updates{aside}", 40, unit="MB"), store_megabytes())
    with scratch():
        run(project, *jailed("head -c 50M /dev/urandom >f"))
        before = store_megabytes()
        run(project, *jailed("for n in $(seq 10); do fallocate --posix -l 50M f; done"))
        report.add(Figure("growth from ten posix_fallocate over 50 MB", 0.1, unit="MB"), store_megabytes() - before)


def scattered_writes(report: Report) -> None:
    """80,000 small writes at random places in a host file of 50 MB"""
    project = inputs.project("zeros-50M", "head -c 50M /dev/zero >f")
    for column, count in ("a tenth", 8000), ("cowl", 80000):
        program = f"""import os, random
fd = os.open("f", os.O_RDWR)
for _ in range({count}): os.pwrite(fd, b"y" * 16, random.randrange(50 << 20))"""
        with scratch() as folder, shell("cowl", project, folder) as opened:
            report.add(Figure("80,000 scattered writes", 12, "a tenth"), opened.time(python(program)), column)
            opened.do("grep -qa yyyyyyyyyyyyyyyy f")


def sqlite_transaction(report: Report) -> None:
    """one SQLite transaction of 100,000 random updates to a host file"""
    project = inputs.project("database", python(MAKE_DATABASE))
    for opened in shells(report, project):
        report.time(Figure("100,000 SQLite updates in one transaction", 3, "disk"), opened, python(UPDATE_AT_RANDOM))
        opened.do(python(SUM_OF_UPDATES))


def first_write(report: Report) -> None:
    """the first one-byte write to a host file of 10 GB"""
    project = inputs.large_file(10)
    with scratch() as folder:
        with shell("cowl", project, folder) as opened:
            report.add(Figure("first write to 10 GB", 100), opened.time("printf X 1<>large"))
        expect(run(project, *jailed("head -c 6 large")) == "X line", "the write is lost")


ROWS: dict[str, Row] = {
    "room": room,
    "scattered": scattered_writes,
    "sqlite": sqlite_transaction,
}
LARGE_ROWS: dict[str, Row] = {"first-write": first_write}
