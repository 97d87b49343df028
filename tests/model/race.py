"""Runs a verb, and does something between its look at the session and its lease.

It stands in for the daemon's control socket, and passes on every message. Run as a program, it takes a shell command
for that moment, and the verb's command line.
"""
import contextlib
import glob
import os
import select
import socket
import subprocess
import sys
import tempfile

from remote import PATIENCE_SECONDS, Mismatch


def control_socket(action, name):
    end = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    getattr(end, action)(f"/proc/self/fd/{name}")
    return end


def relay(daemon_fd, listener, process_fd, meanwhile):
    peers = {}
    while process_fd not in (ready := select.select([process_fd, listener, *peers], [], [], PATIENCE_SECONDS)[0]):
        if not ready:
            raise Mismatch("the verb hangs")
        if (end := ready[0]) is listener:
            client, daemon = listener.accept()[0], control_socket("connect", daemon_fd)
            peers.update({client: daemon, daemon: client})
            continue
        try:
            message = end.recv(1 << 18)
            if b'"lease"' in message and meanwhile:
                meanwhile.pop()()
            if message and peers[end].send(message):
                continue
        except ConnectionError:
            pass
        del peers[peers.pop(end)]


def run_racing(command, meanwhile, session="*", cwd=None):
    """Returns the verb's status, and all that it printed."""
    [path] = glob.glob(os.path.expanduser(f"~/.local/state/cowl/projects/*/sessions/{session}/control.sock"))
    folder = os.path.dirname(path)
    folder_fd = os.open(folder, os.O_PATH)
    daemon_fd = os.open(path, os.O_PATH)

    def restore():
        with contextlib.suppress(FileNotFoundError):
            os.rename(f"{folder}/real.sock", path)

    def at_the_lease():
        # The relay is busy from here on, so pings and other commands must reach the daemon itself.
        restore()
        meanwhile()

    os.rename(path, f"{folder}/real.sock")
    try:
        with control_socket("bind", f"{folder_fd}/control.sock") as listener, tempfile.TemporaryFile() as said:
            listener.listen()
            verb = subprocess.Popen(command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=said, stderr=said)
            with open(os.pidfd_open(verb.pid)) as process:
                relay(daemon_fd, listener, process.fileno(), [at_the_lease])
            said.seek(0)
            return verb.wait(), said.read().decode(errors="replace")
    finally:
        restore()
        os.close(daemon_fd)
        os.close(folder_fd)


if __name__ == "__main__":
    status, text = run_racing(sys.argv[2:], lambda: subprocess.run(sys.argv[1], shell=True, check=True))
    print(text, end="")
    sys.exit(status)
