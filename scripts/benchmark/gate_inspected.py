"""Rows about hosts whose requests the gate reads, beside the same host allowed whole."""
import base64
import json
import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import inputs
from gate import await_line, gate_megabytes
from report import Figure, Report, Row
from systems import Failure, jailed, run, scratch, timed

HOST = "mock.test:7443"
RULES = {"cowl": f"GET {HOST}", "end to end": HOST}
LOAD = (Path(__file__).parent / "gate_inspected.js").read_text()


@contextmanager
def registry() -> Iterator[Path]:
    """Runs the server, and gives a scratch folder."""
    with scratch() as folder:
        run(folder, "openssl", "req", "-x509", "-noenc", "-newkey", "ec", "-pkeyopt", "group:prime256v1", "-subj",
            "/O=Bench", "-addext", "subjectAltName=DNS:mock.test", "-out", "certificate", "-keyout", "key")
        archives = Path(os.environ["COWL_NPM"], "cache/_cacache/content-v2/sha512")
        with subprocess.Popen(["node", "-e", LOAD, "serve", archives], cwd=folder, text=True,
                              stdout=subprocess.PIPE) as server:
            try:
                os.environ["SSL_CERT_FILE"] = str(folder / "certificate")
                await_line(server, "listening")
                yield folder
            finally:
                del os.environ["SSL_CERT_FILE"]
                server.kill()


def make_project(folder: Path) -> None:
    """The usual npm project, with each archive at the address of its digest."""
    source = Path(os.environ["COWL_NPM"], "project")
    lock = json.loads((source / "package-lock.json").read_text())
    for package in lock["packages"].values():
        if "integrity" in package:
            digest = base64.b64decode(package["integrity"].removeprefix("sha512-")).hex()
            package["resolved"] = f"https://{HOST}/{digest[:2]}/{digest[2:4]}/{digest[4:]}"
    folder.mkdir()
    (folder / "package-lock.json").write_text(json.dumps(lock))
    (folder / "package.json").write_text((source / "package.json").read_text())


def measure_crowd(report: Report) -> None:
    command = jailed(shlex.join(["node", "-e", LOAD, "crowd"]), "--allow", RULES["cowl"])
    with subprocess.Popen(command, cwd=inputs.empty(), text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as client:
        await_line(client, "open")
        report.add(Figure("gate memory, 1,000 inspected connections", 50, unit="MB"), gate_megabytes(client.pid))
        if client.communicate("\n")[0].strip() != "1000":
            raise Failure("not every connection through the gate lasted")


def inspected(report: Report) -> None:
    """a download, npm ci and 1,000 connections, where the gate reads each request"""
    download = f"curl -sf -o /dev/null -w '%{{speed_download}}' https://{HOST}/large"
    install = "npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --cache /tmp/cache"
    with registry() as folder:
        make_project(folder / "project")
        for number, (column, rule) in enumerate(sorted(RULES.items(), reverse=report.systems[0] != "cowl")):
            speed = run(inputs.empty(), *jailed(download, "--allow", rule))
            report.add(Figure("inspected download", 200, unit="MB/s", at_least=True), float(speed) / 1e6, column)
            report.add(Figure("npm ci through an inspected host", 1.1, "end to end"),
                       timed(folder / "project", *jailed(install, "--allow", rule, session=f"npm-{number}")), column)
        measure_crowd(report)


ROWS: dict[str, Row] = {"gate-inspected": inspected}
