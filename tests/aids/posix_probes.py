"""Programs that print what they observe of a file system.

The tests run each in the jail and on a plain disk, and want the same output.
Usage: posix_probes.py NAME, in a folder that `posix_probes.py prepare` has filled.
"""
import ctypes
import errno
import fcntl
import hashlib
import mmap
import os
import socket
import sqlite3
import stat
import struct
import subprocess
import sys
import time

libc = ctypes.CDLL(None, use_errno=True)
MB = 1 << 20
LONG_AGO = 1_000_000_000_123_456_789
AT_FDCWD, NOREPLACE, EXCHANGE = -100, 1, 2
KEEP_SIZE, PUNCH_HOLE, ZERO_RANGE = 1, 2, 16


def write(path, data=b"", mode="wb"):
    with open(path, mode) as file:
        file.write(data)


def read(path):
    with open(path, "rb") as file:
        data = file.read()
    return data if len(data) < 80 else (len(data), hashlib.md5(data).hexdigest())


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def rename2(source, target, flags):
    checked(libc.renameat2(AT_FDCWD, source.encode(), AT_FDCWD, target.encode(), flags))


def fallocate(fd, mode, offset, length):
    checked(libc.fallocate64(fd, mode, ctypes.c_int64(offset), ctypes.c_int64(length)))


def attempt(function, *args, **options):
    try:
        result = function(*args, **options)
    except OSError as error:
        result = errno.errorcode[error.errno]
    print(function.__name__, ascii([a for a in args if isinstance(a, str)])[:80], ascii(result))


def links(*paths):
    print("links", paths, [os.stat(path).st_nlink for path in paths])


def prepare():
    os.makedirs("dir/sub")
    os.mkdir("empty")
    os.mkdir("many")
    for path in "file", "other", "dir/file", "dir/sub/file", "twin":
        write(path, b"host " + path.encode())
    for number in range(300):
        write(f"many/entry-with-a-long-name-{number}")
    write("big", b"".join(bytes([n]) * 16384 for n in range(192)))
    write("sparse", b"head")
    os.truncate("sparse", 8 * MB)
    write("sparse", b"tail", "ab")
    os.link("twin", "dir/twin")
    os.symlink("file", "link")
    for folder, folders, files in os.walk("."):
        for name in folders + files + ["."]:
            os.utime(os.path.join(folder, name), ns=(LONG_AGO, LONG_AGO), follow_symlinks=False)


def rename_errors():
    os.mkdir("new")
    write("new/file")
    for source, target in [("dir", "dir/sub/x"), ("dir", "file"), ("file", "dir"), ("empty", "dir"), ("empty", "new"),
                           ("missing", "x"), ("file", "missing/x"), ("file", "other/x"), ("dir/sub", "dir"),
                           ("dir", "dir"), ("twin", "dir/twin"), ("dir", "empty"), ("empty/sub", "new/sub")]:
        attempt(os.rename, source, target)
    print(read("new/sub/file"), read("twin"), read("empty/twin"))


def rename_flags():
    write("new", b"session")
    for source, target, flags in [("file", "other", NOREPLACE), ("file", "moved", NOREPLACE), ("moved", "no", EXCHANGE),
                                  ("moved", "new", EXCHANGE), ("dir/sub", "other", EXCHANGE),
                                  ("dir", "empty", EXCHANGE), ("empty", "empty/file", EXCHANGE)]:
        attempt(rename2, source, target, flags)
        links(".", "dir", "empty")
    print(read("new"), read("moved"), read("other/file"), read("empty/sub"))


def creation_errors():
    for function, *args in [(os.mkdir, "file"), (os.mkdir, "link"), (os.mkdir, "file/x"), (os.rmdir, "dir"),
                            (os.rmdir, "file"), (os.rmdir, "link"), (os.unlink, "dir"), (os.link, "dir", "x"),
                            (os.link, "file", "other"), (os.symlink, "x", "file"), (os.symlink, "x" * 4095, "long"),
                            (os.readlink, "file"), (os.truncate, "dir", 0), (os.truncate, "file", 1 << 62),
                            (os.open, "file", os.O_CREAT | os.O_EXCL), (os.open, "link", os.O_NOFOLLOW),
                            (os.mkdir, "n" * 256), (os.stat, "n" * 256), (os.rename, "file", "n" * 256),
                            (os.mknod, "device", stat.S_IFCHR, os.makedev(1, 3))]:
        attempt(function, *args)
    print(len(os.readlink("long")), os.lstat("long").st_size, os.lstat("link").st_size)


def link_counts():
    links(".", "dir", "empty", "twin")
    os.mkdir("dir/new")
    os.rename("dir/sub", "empty/sub")
    os.link("twin", "third")
    links(".", "dir", "empty", "twin", "dir/twin")
    write("third", b"!", "ab")
    os.unlink("twin")
    os.rename("file", "third")
    os.rmdir("dir/new")
    links("dir", "dir/twin", "third")
    os.link("link", "link2", follow_symlinks=False)
    print(read("dir/twin"), os.lstat("link").st_nlink)


def times():
    def moved(label, action, *paths):
        for path in paths:
            os.utime(path, ns=(LONG_AGO, LONG_AGO))
        fds = [os.open(path, os.O_PATH) for path in paths]
        before = [os.fstat(fd) for fd in fds]
        # The kernel stamps files with a clock that moves in ticks of up to 10 ms.
        while time.time_ns() < max(s.st_ctime_ns for s in before) + 12_000_000:
            pass
        action()
        for path, old, new in zip(paths, before, map(os.fstat, fds)):
            print(label, path, "mtime", new.st_mtime_ns != old.st_mtime_ns, "ctime", new.st_ctime_ns > old.st_ctime_ns)

    print(os.stat("file").st_mtime_ns)
    moved("write", lambda: write("file", b"x", "ab"), "file", ".")
    moved("read", lambda: read("file"), "file")
    moved("open", lambda: write("file", b"", "ab"), "file")
    moved("chmod", lambda: os.chmod("file", 0o600), "file", ".")
    moved("truncate", lambda: os.truncate("file", 2), "file")
    moved("O_TRUNC", lambda: write("file"), "file")
    moved("O_TRUNC of nothing", lambda: write("file"), "file")
    moved("link", lambda: os.link("file", "dir/name"), "file", "dir", ".")
    moved("unlink", lambda: os.unlink("dir/name"), "file", "dir")
    moved("rename", lambda: os.rename("other", "dir/other"), "other", "dir", ".")
    moved("mkdir", lambda: os.mkdir("empty/x"), "empty", ".")
    moved("touch", lambda: os.utime("twin"), "twin")
    for stamp in 1, -1_500_000_001, 4_000_000_000_999_999_999:
        os.utime("big", ns=(stamp + 1, stamp))
        os.utime("link", ns=(stamp, stamp), follow_symlinks=False)
        print(os.stat("big").st_atime_ns, os.stat("big").st_mtime_ns, os.lstat("link").st_mtime_ns)


def inode_numbers():
    numbers = {path: os.lstat(path).st_ino for path in ("file", "dir", "dir/sub/file", "twin", "link")}
    write("file", b"new")
    os.chmod("dir/sub/file", 0o600)
    os.rename("dir", "moved")
    print([os.lstat(path.replace("dir", "moved")).st_ino == number for path, number in numbers.items()])
    write("new")
    os.mkdir("new-dir")
    entries = list(os.scandir("."))
    print(all(entry.inode() == os.lstat(entry.name).st_ino for entry in entries))
    print(len({entry.inode() for entry in entries}) == len(entries), os.path.samefile("twin", "moved/twin"))
    print(len({os.lstat(entry.name).st_dev for entry in entries}), os.path.samefile("moved/sub/..", "moved"))


def nameless_files():
    write("new", b"session")
    for path in "file", "new", "big":
        fd = os.open(path, os.O_RDWR)
        os.unlink(path)
        write(path, b"successor")
        os.pwrite(fd, b"!", 1)
        os.fchmod(fd, 0o600)
        os.ftruncate(fd, 6)
        os.fsync(fd)
        print(os.pread(fd, 99, 0), os.fstat(fd).st_nlink, read(f"/proc/self/fd/{fd}"), read(path))
    fd = os.open("other", os.O_RDONLY)
    os.rename("twin", "other")
    print(os.read(fd, 99), os.fstat(fd).st_nlink)
    folder = os.open("empty", os.O_RDONLY)
    os.rmdir("empty")
    attempt(os.mkdir, "x", dir_fd=folder)
    print(os.listdir(folder), os.fstat(folder).st_nlink)


def mappings():
    fd = os.open("big", os.O_RDWR)
    reader = mmap.mmap(fd, 0, prot=mmap.PROT_READ)
    private = mmap.mmap(fd, 0, flags=mmap.MAP_PRIVATE)
    shared = mmap.mmap(fd, 0)
    private[0:3] = b"own"
    os.pwrite(fd, b"written", MB)
    shared[4094:4100] = b"mapped"
    print(reader[MB:MB + 8], reader[:4], os.pread(fd, 8, 4093), read("big"))
    shared.flush()
    shared.resize(4 * MB)
    shared[-4:] = b"late"
    os.close(fd)
    os._exit(sys.stdout.flush() or 0)


def locks():
    def is_taken(lock):
        if os.fork() == 0:
            try:
                lock(os.open("file", os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                os._exit(1)
            os._exit(0)
        return os.wait()[1] != 0

    for lock in fcntl.lockf, fcntl.flock:
        fd = os.open("file", os.O_RDWR)
        lock(fd, fcntl.LOCK_EX)
        os.write(fd, b"first write")
        print(is_taken(fcntl.lockf), is_taken(fcntl.flock))
        os.close(fd)
        print(is_taken(lock))


def special_files():
    os.mkfifo("fifo", 0o640)
    reader = os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)
    write("fifo", b"piped")
    server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    server.bind("socket")
    server.listen()
    os.rename("socket", "dir/socket")
    client.connect("dir/socket")
    client.send(b"sent")
    os.mknod("plain", stat.S_IFREG | 0o600)
    print(os.read(reader, 9), server.accept()[0].recv(9))
    print([stat.filemode(os.stat(path).st_mode) for path in ("fifo", "dir/socket", "plain")])


def holes():
    def describe(fd):
        for whence, offset in (os.SEEK_HOLE, 0), (os.SEEK_DATA, 2 * MB), (os.SEEK_DATA, 99 * MB):
            attempt(os.lseek, fd, offset, whence)
        print(os.fstat(fd).st_size, os.fstat(fd).st_blocks * 512 < 2 * MB)

    fd = os.open("sparse", os.O_RDWR)
    describe(fd)
    os.pwrite(fd, b"middle", 4 * MB)
    describe(fd)
    fd = os.open("big", os.O_RDWR)
    fallocate(fd, PUNCH_HOLE | KEEP_SIZE, 8192, 2 * MB + 8192)
    describe(fd)
    for mode, offset in (ZERO_RANGE, 100), (KEEP_SIZE, 5 * MB), (0, 4 * MB):
        attempt(fallocate, fd, mode, offset, 1000)
        print(read("big"))
    os.ftruncate(fd, 50)
    os.ftruncate(fd, 3 * MB)
    print(read("big"))


def copy_ranges():
    source, target = os.open("big", os.O_RDWR), os.open("file", os.O_RDWR)
    for count, offsets in (MB, (16000, 4)), (MB, (3 * MB - 5, 0)), (10, (9 * MB, 0)):
        attempt(os.copy_file_range, source, target, count, *offsets)
    attempt(os.copy_file_range, source, source, 70000, 20000, MB)
    attempt(os.sendfile, os.open("new", os.O_WRONLY | os.O_CREAT, 0o644), source, 30000, 40000)
    subprocess.run(["cp", "--reflink=auto", "sparse", "copy"], check=True)
    print(read("file"), read("big"), read("new"), read("copy"), os.stat("copy").st_blocks * 512 < MB)


def changing_listing():
    seen = []
    for entry in os.scandir("many"):
        if entry.name.startswith("entry"):
            seen.append(entry.name)
            os.rename(entry.path, "many/renamed-" + entry.name) if len(seen) % 2 else os.unlink(entry.path)
    print(len(seen), len(set(seen)), len(os.listdir("many")))
    for entry in os.scandir("many"):
        os.unlink(entry.path)
    attempt(os.rmdir, "many")
    fd = os.open("empty", os.O_RDONLY)
    print(os.listdir(fd), write("empty/late"), os.listdir(fd))
    print(subprocess.check_output(["ls", "-a", "dir"]))


def modes():
    fd = os.open("object", os.O_CREAT | os.O_WRONLY, 0o444)
    os.write(fd, b"read-only from the start")
    os.ftruncate(fd, 9)
    attempt(write, "object")
    os.chmod("dir", 0o555)
    for function, *args in [(write, "dir/new"), (os.unlink, "dir/file"), (write, "dir/file", b"allowed"),
                            (os.rename, "dir", "empty/dir"), (os.rename, "dir", "moved"), (os.chown, "file", -1, -1),
                            (os.chown, "file", os.getuid(), os.getgid())]:
        attempt(function, *args)
    os.chmod("moved", 0o755)
    os.chmod("other", 0)
    attempt(read, "other")
    os.chmod("other", 0o6755)
    write("other", b"drops the set-id bits", "ab")
    os.chmod("empty", 0o3775)
    os.umask(0o027)
    os.mkdir("empty/inherits")
    write("masked")
    print([oct(os.stat(path).st_mode) for path in ("other", "empty", "empty/inherits", "masked")])


def names():
    chosen = [b"n" * 255, b"\xff\xfe", b"line\nbreak", b".wh.file", b"-rf", b" ", b"...", b"FILE", b"back\\slash",
              "e\u0301".encode(), "\u00e9".encode(), b"'\"*?[", b"\x1b[2J"]
    for name in chosen:
        write(name, name[:9])
        os.symlink(name, b"dir/" + name)
    print(sorted(os.listdir(b".")), [(read(name), os.readlink(b"dir/" + name)) for name in chosen])


def deep_tree():
    top = os.open(".", os.O_RDONLY)
    for _ in range(30):
        os.mkdir("d" * 200)
        os.chdir("d" * 200)
    write("leaf", b"deep")
    os.rename("leaf", "renamed")
    os.rename("dir", "dir", src_dir_fd=top)
    print(read("renamed"), read("dir/sub/file"))


def volume():
    volume = os.statvfs(".")
    print(volume.f_namemax, volume.f_bsize, 0 < volume.f_bavail <= volume.f_blocks, volume.f_flag & os.ST_RDONLY)
    print(os.pathconf(".", "PC_NAME_MAX"), os.stat("big").st_blocks * 512 >= 3 * MB)
    os.fsync(os.open(".", os.O_RDONLY))
    checked(libc.syncfs(os.open(".", os.O_RDONLY)))


def notifications():
    modify, attrib, close_write, moves, create, delete = 2, 4, 8, 0xc0, 0x100, 0x200
    fd = checked(libc.inotify_init())
    checked(libc.inotify_add_watch(fd, b"dir", modify | attrib | close_write | moves | create | delete))
    write("dir/file", b"x", "ab")
    write("dir/new")
    os.chmod("dir/new", 0o600)
    os.rename("dir/new", "dir/newer")
    os.unlink("dir/newer")
    events = os.read(fd, 65536)
    while events:
        _, mask, _, length = struct.unpack("iIII", events[:16])
        print(hex(mask), events[16:16 + length].rstrip(b"\0"))
        events = events[16 + length:]


def appends():
    for writer in range(4):
        if os.fork() == 0:
            fd = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
            for _ in range(200):
                os.write(fd, b"%d\n" % writer)
            os._exit(0)
    for _ in range(4):
        os.wait()
    with open("log") as log:
        lines = log.read().split()
    os.unlink("log")
    print([lines.count(str(writer)) for writer in range(4)])


def programs():
    subprocess.run(["cp", "/bin/cat", "tool"], check=True)
    running = subprocess.Popen(["./tool"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    attempt(write, "tool")
    os.unlink("tool")
    print(running.communicate(b"still runs")[0])


def database():
    first = sqlite3.connect("data.db", isolation_level=None)
    print(first.execute("pragma journal_mode=wal").fetchone())
    first.execute("create table numbers(n)")
    insert = "import sqlite3; sqlite3.connect('data.db', isolation_level=None).execute('insert into numbers values(4)')"
    subprocess.run([sys.executable, "-c", insert], check=True)
    print(first.execute("select * from numbers").fetchall(), first.execute("pragma integrity_check").fetchone())
    first.close()
    os.unlink("data.db")


globals()[sys.argv[1]]()
