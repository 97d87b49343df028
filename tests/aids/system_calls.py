"""Makes one system call with harmless arguments, and prints "ok" or the name of its error.

usage: system_calls.py [--32] NAME...

With --32, on x86-64, the call goes through the 32-bit entry.
"""
import ctypes
import errno
import mmap
import os
import platform
import socket
import struct
import sys
import termios

CLONE_NEWUSER = 0x10000000
AF_VSOCK = 40
UPPER_HALF = 1 << 32

# name: (number on x86-64, on i386, on arm64), arguments. The ioctls go to a descriptor that is not open.
CALLS = {
    "getpid": ((39, 20, 172), ()),
    "keyctl": ((250, 288, 219), (-1,)),
    "add_key": ((248, 286, 217), ()),
    "bpf": ((321, 357, 280), (-1,)),
    "io_uring_setup": ((425, 425, 425), ()),
    "userfaultfd": ((323, 374, 282), (-1,)),
    "perf_event_open": ((298, 336, 241), ()),
    "open_by_handle_at": ((304, 342, 265), (-1,)),
    "unassigned": ((1000, 1000, 1000), ()),
    "ptrace": ((101, 26, 117), (-1,)),
    "unshare": ((272, 310, 97), (CLONE_NEWUSER,)),
    "ioctl": ((16, 54, 29), (999, termios.TIOCGWINSZ)),
    "TIOCSTI": ((16, 54, 29), (999, termios.TIOCSTI)),
    "TIOCSTI-wide": ((16, 54, 29), (999, termios.TIOCSTI | UPPER_HALF)),
    "TIOCLINUX": ((16, 54, 29), (999, termios.TIOCLINUX)),
    "inet": ((41, 359, 198), (socket.AF_INET, socket.SOCK_STREAM)),
    "vsock": ((41, 359, 198), (AF_VSOCK, -1)),
    "vsock-pair": ((53, 360, 199), (AF_VSOCK, -1)),
    "socketcall": ((None, 102, None), (1,)),
    "socketcall-pair": ((None, 102, None), (8,)),
}


def call_native(number, arguments):
    libc = ctypes.CDLL(None, use_errno=True)
    words = (*arguments, 0, 0, 0, 0, 0)[:5]
    return 0 if libc.syscall(number, *map(ctypes.c_long, words)) >= 0 else ctypes.get_errno()


def call_32(number, arguments):
    """push rbx; load eax, ebx, ecx and edx; int 0x80; pop rbx; ret"""
    values = (number, *arguments, 0, 0, 0)[:4]
    loads = b"".join(struct.pack("<BI", op, value & 0xFFFFFFFF) for op, value in zip(b"\xb8\xbb\xb9\xba", values))
    page = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(b"\x53" + loads + b"\xcd\x80\x5b\xc3")
    result = ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(page)))()
    return max(-result, 0)


def main():
    narrow = sys.argv[1] == "--32"
    column = 1 if narrow else {"x86_64": 0, "aarch64": 2}[platform.machine()]
    for name in sys.argv[1 + narrow:]:
        numbers, arguments = CALLS[name]
        error = (call_32 if narrow else call_native)(numbers[column], arguments)
        os.write(1, f"{name} {errno.errorcode[error] if error else 'ok'}\n".encode())


main()
