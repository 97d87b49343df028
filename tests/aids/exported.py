"""Writes an exported session with a valid checksum, from rows given as JSON, one a line.

The key "text" of a row becomes the raw bytes that follow it.
"""
import hashlib
import json
import sys

out = bytearray(b'{"row":"cowl-session","format":1,"name":"made-up"}\n')
for line in sys.stdin:
    row = json.loads(line)
    data = row.pop("text", "").encode()
    if data:
        row["bytes"] = len(data)
    out += json.dumps(row).encode() + b"\n" + data
out += json.dumps({"row": "end", "sha256": hashlib.sha256(out).hexdigest()}).encode() + b"\n"
sys.stdout.buffer.write(out)
