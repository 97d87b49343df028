"""Watches its arguments with inotify, and appends "EVENT PATH TEXT" to /tmp/events for each change."""
import ctypes
import os
import struct
import sys
from pathlib import Path

EVENTS = {0x2: "modify", 0x8: "close", 0x80: "moved", 0x100: "create", 0x200: "delete", 0x400: "gone"}

libc = ctypes.CDLL(None)
queue = libc.inotify_init()
watched = {libc.inotify_add_watch(queue, path.encode(), sum(EVENTS)): Path(path) for path in sys.argv[1:]}
with open("/tmp/events", "a", buffering=1) as out:
    print("watching", file=out)
    while block := os.read(queue, 65536):
        while block:
            watch, mask, _, length = struct.unpack("iIII", block[:16])
            path, block = watched[watch] / block[16:16 + length].rstrip(b"\0").decode(), block[16 + length:]
            if mask & 0xffff in EVENTS:
                print(EVENTS[mask & 0xffff], path, *(path.read_text().split() if path.is_file() else []), file=out)
