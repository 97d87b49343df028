"""Rows about the gate, against a server on the mock address."""
import shlex
import subprocess
from pathlib import Path

import inputs
from report import Figure, Report, Row
from systems import Failure, jailed, resident_megabytes, run, scratch, threads_beneath

HOST, PORT = "mock.test", "7070"
# As text, since the jail does not see this checkout.
LOAD = (Path(__file__).parent / "gate_load.py").read_text()


def direct(job: str) -> list[str]:
    return ["python3", "-c", LOAD, job, HOST, PORT]


def through_gate(job: str) -> list[str]:
    return jailed(shlex.join(direct(job)), "--allow", f"{HOST}:{PORT}")


def await_line(process: "subprocess.Popen[str]", line: str) -> None:
    if not process.stdout or process.stdout.readline().strip() != line:
        raise Failure(f"the gate's load program never said '{line}'")


def gate_megabytes(launcher: int) -> float:
    """The gate and its jail helper together."""
    tasks = [task for task in threads_beneath(launcher) if (task / "comm").read_text().strip() == "cowl-gate"]
    if not tasks:
        raise Failure("no gate is running")
    return sum(resident_megabytes(pid) for pid in {int(task.parent.parent.name) for task in tasks})


def measure_crowd(report: Report, project: Path) -> None:
    with subprocess.Popen(through_gate("crowd"), cwd=project, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        await_line(client, "open")
        report.add(Figure("gate memory, 1,000 connections", 30, unit="MB"), gate_megabytes(client.pid))
        if client.communicate("\n")[0].strip() != "1000":
            raise Failure("not every connection through the gate lasted")


def gate(report: Report) -> None:
    """the gate's throughput, delay per connection, and memory with 1,000 connections"""
    project = inputs.empty()
    with scratch(), subprocess.Popen(direct("serve"), text=True, stdout=subprocess.PIPE) as server:
        try:
            await_line(server, "listening")
            report.add(Figure("gate throughput", 200, unit="MB/s", at_least=True),
                       float(run(project, *through_gate("throughput"))))
            report.add(Figure("gate delay per connection", 1),
                       float(run(project, *through_gate("latency"))) - float(run(project, *direct("latency"))))
            measure_crowd(report, project)
        finally:
            server.kill()


ROWS: dict[str, Row] = {"gate": gate}
