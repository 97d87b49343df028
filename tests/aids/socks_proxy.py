"""A SOCKS 5 proxy that wants a login: socks_proxy.py ADDRESS PORT LOG

LOG appears once it listens, and gets "USER:PASSWORD HOST:PORT" for each connection. It leads to that port of
ADDRESS.
"""
import select
import socket
import socketserver
import sys

address, port, log = sys.argv[1:]


class Handler(socketserver.BaseRequestHandler):
    def take(self, count):
        return self.request.recv(count, socket.MSG_WAITALL)

    def take_text(self):
        return self.take(self.take(1)[0]).decode("latin-1")

    def handle(self):
        self.take(1)
        if "\x02" not in self.take_text():
            return self.request.sendall(b"\x05\xff")
        self.request.sendall(b"\x05\x02")
        self.take(1)
        login = f"{self.take_text()}:{self.take_text()}"
        self.request.sendall(b"\x01\x00")
        self.take(4)
        host, target_port = self.take_text(), int.from_bytes(self.take(2), "big")
        with open(log, "a") as file:
            print(login, f"{host}:{target_port}", file=file)
        with socket.create_connection((address, target_port)) as target:
            self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
            other = {target: self.request, self.request: target}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[source].sendall(data)


socketserver.ThreadingTCPServer.allow_reuse_address = True
server = socketserver.ThreadingTCPServer((address, int(port)), Handler)
open(log, "w").close()
server.serve_forever()
