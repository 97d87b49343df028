"""Carries out file operations in the current folder: a JSON list per line in, the result or errno per line out.

One actor runs in the jail and one on a plain folder. No operation follows a symbolic link in its last component.
"""
import ctypes
import errno
import json
import mmap
import os
import random
import stat
import sys
import threading
import zlib

libc = ctypes.CDLL(None, use_errno=True)
AT_FDCWD = -100
SAFE = os.O_NOFOLLOW | os.O_NONBLOCK
# Times that an operation or the first tree chose lie before this; the others depend on the clock.
CHOSEN_BEFORE_NS = 1_200_000_000 * 10**9

held = {}


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")


def noise(seed, size):
    return random.Random(seed).randbytes(size)


def digest(data):
    return f"{len(data)}:{zlib.crc32(data):08x}"


def describe(info):
    return {
        "mode": stat.filemode(info.st_mode),
        "links": info.st_nlink,
        "size": None if stat.S_ISDIR(info.st_mode) else info.st_size,
        "mtime": info.st_mtime_ns if info.st_mtime_ns < CHOSEN_BEFORE_NS else "recent",
    }


def walk(folder=""):
    for name in sorted(os.listdir(folder or ".")):
        info = os.lstat(folder + name)
        yield folder + name, info
        if stat.S_ISDIR(info.st_mode):
            yield from walk(folder + name + "/")


def tree():
    entries, first_names = {}, {}
    for path, info in walk():
        entries[path] = dict(describe(info), same_as=first_names.setdefault(info.st_ino, path))
        if stat.S_ISREG(info.st_mode):
            entries[path]["content"] = on_path(path, os.O_RDONLY, "read", 0, info.st_size + 1)
        elif stat.S_ISLNK(info.st_mode):
            entries[path]["content"] = os.readlink(path)
    return entries


def write_mapped(fd, offset, size, seed):
    length = os.fstat(fd).st_size
    if offset < length:
        with mmap.mmap(fd, length) as mapping:
            mapping[offset:offset + size] = noise(seed, min(size, length - offset))


def copy_range(fd, source, source_offset, offset, size):
    source_fd = os.open(source, os.O_RDONLY | SAFE)
    try:
        return os.copy_file_range(source_fd, fd, size, source_offset, offset)
    finally:
        os.close(source_fd)


def allocate(fd, mode, offset, size):
    checked(libc.fallocate64(fd, mode, ctypes.c_int64(offset), ctypes.c_int64(size)))
    if mode == 0:
        # Within a file's size that changes nothing in cowl, where ext4 moves the time.
        os.utime(fd)


ON_DESCRIPTOR = {
    "nothing": lambda fd: None,
    "read": lambda fd, offset, size: digest(os.pread(fd, size, offset)),
    "write": lambda fd, offset, size, seed: os.pwrite(fd, noise(seed, size), offset),
    "write_mapped": write_mapped,
    "copy_range": copy_range,
    "allocate": allocate,
    "truncate": os.ftruncate,
    "chmod": os.fchmod,
    "fsync": os.fsync,
    "fstat": lambda fd: describe(os.fstat(fd)),
}


def on_path(path, flags, action, *args):
    fd = os.open(path, flags | SAFE, 0o644)
    try:
        return ON_DESCRIPTOR[action](fd, *args)
    finally:
        os.close(fd)


def hold(slot, path, flags):
    fd = os.open(path, flags | SAFE, 0o644)
    if slot in held:
        os.close(held[slot])
    held[slot] = fd


def release_all():
    while held:
        os.close(held.popitem()[1])


def keep_reading():
    while True:
        try:
            tree()
        except OSError:
            pass  # the tree changes under it, which is the point


OPERATIONS = {
    "tree": tree,
    "on_path": on_path,
    "hold": hold,
    "on_held": lambda slot, action, *args: ON_DESCRIPTOR[action](held.get(slot, -1), *args),
    "release_all": release_all,
    "start_reader": lambda: threading.Thread(target=keep_reading, daemon=True).start(),
    "mkdir": os.mkdir,
    "rmdir": os.rmdir,
    "unlink": os.unlink,
    "mkfifo": os.mkfifo,
    "symlink": lambda path, target: os.symlink(target, path),
    "link": lambda source, path: os.link(source, path, follow_symlinks=False),
    "rename": lambda source, path, flags: checked(
        libc.renameat2(AT_FDCWD, os.fsencode(source), AT_FDCWD, os.fsencode(path), flags)),
    "utime": lambda path, time: os.utime(path, ns=(time, time), follow_symlinks=False),
    "lstat": lambda path: describe(os.lstat(path)),
    "list": lambda path: sorted(os.listdir(path)),
}

if __name__ == "__main__":
    os.umask(0o022)
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        try:
            answer = {"result": OPERATIONS[name](*arguments)}
        except OSError as error:
            answer = {"errno": errno.errorcode[error.errno]}
        print(json.dumps(answer), flush=True)
    os._exit(0)
