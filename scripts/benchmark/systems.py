"""The things that are compared. Each gives a shell in a project, with the same paths and the same home."""
import json
import os
import select
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

SESSION = "bench"
PATIENCE_SECONDS = 300

LAYERS = 'lowerdir="$HOME",upperdir="$0/upper",workdir="$0/work"'
MOUNTS = {
    "overlayfs": f'mount -t overlay -o userxattr,{LAYERS} overlay "$0/merged"',
    "fuse-overlayfs": f'fuse-overlayfs -o {LAYERS} "$0/merged" 2>/dev/null',
}
if os.environ.get("COWL_NEW_OVERLAY"):
    MOUNTS["fuse-overlayfs-new"] = '"$COWL_NEW_OVERLAY"/bin/' + MOUNTS["fuse-overlayfs"]
SYSTEMS = ["disk", *MOUNTS, "cowl"]


class Failure(Exception):
    pass


def milliseconds_since(start: float) -> float:
    return (time.perf_counter() - start) * 1000


def run(folder: Path, *command: str) -> str:
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        raise Failure(f"{' '.join(command)[:200]} ended with status {done.returncode}: {done.stderr[-2000:]}")
    return done.stdout


def timed(folder: Path, *command: str) -> float:
    start = time.perf_counter()
    run(folder, *command)
    return milliseconds_since(start)


def timed_often(folder: Path, *command: str) -> float:
    """For a command so short that one sample is mostly noise."""
    return median(timed(folder, *command) for _ in range(9))


def cowl(verb: str, *words: str, session: str = SESSION) -> list[str]:
    return [os.environ["COWL"], verb, "-s", session, *words]


def jailed(script: str, *options: str, session: str = SESSION) -> list[str]:
    return cowl("run", "-q", *options, "--", "sh", "-ec", script, session=session)


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder, which also holds cowl's sessions for as long as it lasts."""
    folder = Path(tempfile.mkdtemp())
    os.environ["XDG_STATE_HOME"] = str(folder / "state")
    try:
        yield folder
    finally:
        subprocess.run(["sh", "-c", 'rm -rf "$0" || { chmod -R u+rwX "$0"; rm -rf "$0"; }', folder],
                       stderr=subprocess.DEVNULL)


def overlay_prefix(system: str, folder: Path) -> list[str]:
    """Words that run a command with an overlay on the home. Its pid namespace takes the daemon along at the end."""
    for name in "upper", "work", "merged":
        (folder / name).mkdir(exist_ok=True)
    script = f'{MOUNTS[system]}; mount --bind "$0/merged" "$HOME"; cd "$PWD"; exec "$@"'
    return ["unshare", "--map-current-user", "--keep-caps", "--mount", "--pid", "--kill-child", "--mount-proc",
            "sh", "-ec", script, str(folder)]


def daemon_stats(session: str = SESSION) -> Any:
    """The counts of the running session; see lib/session/daemon.h."""
    folder = os.open(next(Path(os.environ["XDG_STATE_HOME"]).glob(f"cowl/**/{session}/")), os.O_PATH)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as control:
        control.connect(f"/proc/self/fd/{folder}/control.sock")
        os.close(folder)
        control.send(b'{"op": "stats"}')
        return json.loads(control.recv(1 << 16))


def proc_number(path: Path, key: str) -> int:
    return next(int(line.split()[1]) for line in path.read_text().splitlines() if line.startswith(key + ":"))


def resident_megabytes(pid: int) -> float:
    return proc_number(Path(f"/proc/{pid}/status"), "VmRSS") / 1024


def processor_milliseconds() -> float:
    """What all processes of the benchmark's pid namespace have used, daemons and ended ones included."""
    ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            ticks += sum(map(int, stat.read_text().rpartition(")")[2].split()[11:15]))
    return ticks * 1000 / os.sysconf("SC_CLK_TCK")


def threads_beneath(pid: int) -> Iterator[Path]:
    for task in Path(f"/proc/{pid}/task").iterdir():
        yield task
        for child in (task / "children").read_text().split():
            yield from threads_beneath(int(child))


class Shell:
    """A shell that stays up, so that a timing holds the workload and not the start of its sandbox."""

    def __init__(self, system: str, project: Path, prefix: list[str], session: str) -> None:
        self.system = system
        self.session = session
        self.requests: Counter[str] = Counter()
        self.processor_time = 0.0
        self.process = subprocess.Popen([*prefix, "sh"], cwd=project, text=True, bufsize=1,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.do("true")

    def do(self, script: str) -> None:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(f"{{ {script}\n}} </dev/null >/dev/null; echo $?\n")
        if not select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0]:
            self.process.kill()
            raise Failure(f"on {self.system}, '{script}' hangs")
        status = self.process.stdout.readline().strip()
        if status != "0":
            raise Failure(f"on {self.system}, '{script}' ended with status {status or 'unknown'}")

    def count_requests(self) -> Counter[str]:
        return Counter(daemon_stats(self.session)["requests"] if self.system == "cowl" else {})

    def time(self, script: str) -> float:
        """Also leaves in self.requests what cowl was asked meanwhile, and sets self.processor_time."""
        before, used_before = self.count_requests(), processor_milliseconds()
        start = time.perf_counter()
        self.do(script)
        elapsed = milliseconds_since(start)
        self.processor_time = processor_milliseconds() - used_before
        self.requests = self.count_requests() - before
        return elapsed


@contextmanager
def shell(system: str, project: Path, folder: Path, session: str = SESSION) -> Iterator[Shell]:
    """`folder` comes from scratch()."""
    prefix = overlay_prefix(system, folder) if system in MOUNTS else []
    if system == "cowl":
        prefix = cowl("run", "-q", "--", session=session)
    os.sync()
    opened = Shell(system, project, prefix, session)
    try:
        yield opened
    finally:
        opened.process.communicate()
