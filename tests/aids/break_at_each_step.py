"""Breaks `cowl apply` or `cowl undo` at step 1, then at step 2, and so on until it gets through.

    break_at_each_step.py fail|kill apply|undo

A step is a system call that changes or flushes a file. "fail" makes that call of cowl's give EIO; "kill" ends cowl
and the git it runs just before it. The current folder is a repository whose session has changes.
"""

import ctypes
import errno
import fcntl
import os
import select
import signal
import socket
import stat
import struct
import subprocess
import sys

COWL = os.environ["COWL"]
COMMANDS = {"apply": [COWL, "apply", "--all", "--allow-risky", "-m", "Rest"], "undo": [COWL, "undo"]}
# For each call, which arguments are a descriptor and a path that tell where it acts.
CALLS = {
    "rename": (None, 1), "renameat": (2, 3), "renameat2": (2, 3), "link": (None, 1), "linkat": (2, 3),
    "unlink": (None, 0), "unlinkat": (0, 1), "rmdir": (None, 0), "mkdir": (None, 0), "mkdirat": (0, 1),
    "symlinkat": (1, 2), "chmod": (None, 0), "fchmodat": (0, 1), "write": (0, None), "fsync": (0, None),
    "fdatasync": (0, None), "syncfs": (0, None),
}
ACT_ALLOW, ACT_NOTIFY, FLAG_CONTINUE = 0x7FFF0000, 0x7FC00000, 1
NOTIF_RECV, NOTIF_SEND = 0xC0502100, 0xC0182101

seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
NUMBERS = {seccomp.seccomp_syscall_resolve_name(name.encode()): name for name in CALLS}


def start_watched(command):
    """Returns the process, and the descriptor on which its calls wait for an answer."""
    ours, theirs = socket.socketpair()

    def watch():
        rules = ctypes.c_void_p(seccomp.seccomp_init(ctypes.c_uint32(ACT_ALLOW)))
        for number in NUMBERS:
            if number >= 0:
                seccomp.seccomp_rule_add(rules, ctypes.c_uint32(ACT_NOTIFY), number, 0)
        assert seccomp.seccomp_load(rules) == 0
        socket.send_fds(theirs, [b"."], [seccomp.seccomp_notify_fd(rules)])

    with ours, theirs:
        process = subprocess.Popen(command, preexec_fn=watch, start_new_session=True, stdin=subprocess.DEVNULL,
                                   stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        return process, socket.recv_fds(ours, 1, 1)[1][0]


def place_of(pid, name, arguments):
    descriptor, pointer = (None if index is None else arguments[index] for index in CALLS[name])
    is_open = descriptor is not None and ctypes.c_int(descriptor).value >= 0
    place = os.readlink(f"/proc/{pid}/fd/{ctypes.c_int(descriptor).value}" if is_open else f"/proc/{pid}/cwd")
    if pointer is None:
        return place
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.path.join(place, os.fsdecode(os.pread(memory.fileno(), 400, pointer).split(b"\0")[0]))


def is_step(place):
    """What goes on in cowl's scratch folder, or with objects that nothing names yet, changes nothing."""
    in_world = place.startswith(os.environ["HOME"]) or place.startswith("/proc/self/fd/")
    return in_world and "/scratch" not in place and "/objects/" not in place and not place.endswith("-shm")


def run_broken(command, how, step):
    """Returns the exit status, what it said, and the call that was broken, or None if there were too few."""
    process, listener = start_watched(command)
    ended = os.pidfd_open(process.pid)
    broken = None
    while ended not in select.select([listener, ended], [], [])[0]:
        try:
            request = fcntl.ioctl(listener, NOTIF_RECV, bytes(80))
            cookie, pid, _, number, _, _, *arguments = struct.unpack("QIIiIQ6Q", request)
            place = place_of(pid, NUMBERS[number], arguments) if not broken else ""
            step -= is_step(place) and (how == "kill" or pid == process.pid)
            breaks = step == 0 and not broken
            if breaks:
                broken = f"{NUMBERS[number]} {place}"
            if breaks and how == "kill":
                os.killpg(process.pid, signal.SIGKILL)
                break
            answer = (-errno.EIO, 0) if breaks else (0, FLAG_CONTINUE)
            fcntl.ioctl(listener, NOTIF_SEND, struct.pack("QqiI", cookie, 0, *answer))
        except FileNotFoundError:
            continue
    said = process.communicate()[1].decode()
    os.close(listener)
    os.close(ended)
    return process.returncode, said, broken


def files():
    found = {}
    for folder, folders, names in os.walk(os.environ["HOME"]):
        folders[:] = [name for name in folders if name not in (".git", ".local")]
        for path in (os.path.join(folder, name) for name in folders + names):
            mode = os.lstat(path).st_mode
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    found[path] = (mode, file.read())
            else:
                found[path] = (mode, os.readlink(path) if stat.S_ISLNK(mode) else None)
    return found


def output(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, f"{command}: {result.stderr}"
    return result.stdout


def state():
    """The session first: any cowl command has to clear up."""
    session = output(COWL, "diff", "--stat")
    litter = [name for _, _, names in os.walk(".git") for name in names if name.endswith(".lock") or "cowl" in name]
    return session, files(), output("sh", "-c", "cat .git/HEAD; git show-ref; git ls-files --stage"), litter


def check_files_are_whole(old, new):
    now = files()
    for path in old.keys() | new.keys():
        assert now.get(path) in (old.get(path), new.get(path)), f"{path} is {now.get(path)}"


def main(how, verb):
    # The same commit every time, so that states can be compared.
    os.environ["GIT_AUTHOR_DATE"] = os.environ["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00Z"
    other = "undo" if verb == "apply" else "apply"
    pending = state()
    output(*COMMANDS["apply"])
    applied = state()
    assert all(a != b for a, b in zip(pending[:3], applied[:3]))
    old, new = (pending, applied) if verb == "apply" else (applied, pending)
    if verb == "apply":
        output(*COMMANDS["undo"])

    endings = {"old": 0, "new": 0}
    for step in range(1, 1000):
        status, said, broken = run_broken(COMMANDS[verb], how, step)
        where = f"step {step}, {broken}: exit status {status}, {said}"
        check_files_are_whole(old[1], new[1])
        if how == "fail" and status != 0:
            assert status == 1 and files() == old[1], where
        now = state()
        assert now in (old, new), f"{where}\n{now}"
        assert how == "kill" or (now == new) == (status == 0), where
        if not broken:
            break
        endings["new" if now == new else "old"] += 1
        if now == new:
            output(*COMMANDS[other])
    assert status == 0 and now == new and endings["old"] > 10 and endings["new"] > 0, endings
    output("git", "fsck", "--strict")
    print(f"{step - 1} steps: {endings}")


if __name__ == "__main__":
    main(*sys.argv[1:])
