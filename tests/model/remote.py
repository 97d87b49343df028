"""Starts, drives and kills an actor.py."""
import json
import os
import pathlib
import select
import signal
import subprocess
import sys

ACTOR = [sys.executable, "-I", "-S", "-c", pathlib.Path(__file__).with_name("actor.py").read_text()]
PATIENCE_SECONDS = 30


class Mismatch(Exception):
    pass


def descendants(pid):
    """Stops them as it goes, so that none can react to another's end."""
    try:
        os.kill(pid, signal.SIGSTOP)
        lists = [path.read_text() for path in pathlib.Path(f"/proc/{pid}/task").glob("*/children")]
    except ProcessLookupError:
        return []
    except FileNotFoundError:
        # One of its threads has just ended.
        return descendants(pid)
    return [pid] + [found for child in " ".join(lists).split() for found in descendants(int(child))]


def kill_tree(process):
    for pid in descendants(process.pid) if process.poll() is None else []:
        try:
            os.kill(pid, signal.SIGKILL)
        except ProcessLookupError:
            pass


class Actor:
    def __init__(self, folder, prefix=(), errors=None):
        self.process = subprocess.Popen([*prefix, *ACTOR], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=errors)

    def do(self, *operation):
        self.process.stdin.write(json.dumps(operation).encode() + b"\n")
        self.process.stdin.flush()
        line = select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0] and self.process.stdout.readline()
        if not line:
            raise Mismatch(f"no answer to {operation}")
        return json.loads(line)

    def finish(self):
        self.process.communicate(timeout=PATIENCE_SECONDS)
        if self.process.returncode != 0:
            raise Mismatch(f"the run ended with status {self.process.returncode}")

    def kill(self):
        kill_tree(self.process)
        self.process.communicate()


def tree_of(folder, prefix=()):
    actor = Actor(folder, prefix)
    answer = actor.do("tree")
    actor.finish()
    return answer
