"""A Unix socket that answers "canary", and its client. An address that starts with @ is abstract.

usage: canary_socket.py serve ADDRESS READY_FILE | ask ADDRESS
"""
import pathlib
import socket
import sys

address = sys.argv[2].replace("@", "\0", 1) if sys.argv[2].startswith("@") else sys.argv[2]
with socket.socket(socket.AF_UNIX) as own:
    if sys.argv[1] == "ask":
        print("unreachable" if own.connect_ex(address) else own.recv(16).decode())
        sys.exit()
    own.bind(address)
    own.listen()
    pathlib.Path(sys.argv[3]).touch()
    while True:
        with own.accept()[0] as client:
            client.sendall(b"canary")
