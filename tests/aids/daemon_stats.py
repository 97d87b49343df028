"""Prints the counts of the daemon that serves the session in the folder given."""
import os
import socket
import sys

os.chdir(sys.argv[1])
with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as control:
    control.settimeout(30)
    control.connect("control.sock")
    control.send(b'{"op": "stats"}')
    print(control.recv(1 << 16).decode())
