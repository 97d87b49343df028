"""A web server and proxy for the gate's tests: web_server.py ADDRESS PORT LOG [CERTIFICATE KEY]

LOG appears once it listens, and gets a JSON line for each request. The paths:

    /reflect   answers with the Authorization header
    /stream    sends one line, and a second only after a request for /release
    /socket    agrees to an upgrade, and then sends each line back in capitals
    /zeros/N   N bytes
    /redirect  sends the client to the address in the file LOG.location, or in the query
    any other  answers "hello", or with the request's body if it has one

CONNECT leads to that port of ADDRESS, whatever host it names.
"""
import http.server
import json
import select
import socket
import ssl
import sys
import threading

address, port, log, *tls_files = sys.argv[1:]
released = threading.Event()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self):
        if not self.headers["Transfer-Encoding"]:
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def note(self, body=b""):
        request = {"request": f"{self.command} {self.path}", "client": self.client_address[1],
                   "body": body[:200].decode("latin-1"), **{name.lower(): text for name, text in self.headers.items()}}
        with open(log, "a") as file:
            print(json.dumps(request), file=file)

    def start(self, status, *headers):
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()

    def stream(self):
        self.start(200, ("Transfer-Encoding", "chunked"))
        self.wfile.write(b"6\r\nfirst\n\r\n")
        released.wait()
        self.wfile.write(b"7\r\nsecond\n\r\n0\r\n\r\n")

    def upgrade(self):
        self.start(101, ("Connection", "Upgrade"), ("Upgrade", "websocket"))
        for line in self.rfile:
            self.wfile.write(line.upper())

    def zeros(self, count):
        self.start(200, ("Content-Length", count))
        for done in range(0, count, 1 << 16):
            self.wfile.write(bytes(min(1 << 16, count - done)))

    def do_GET(self):
        body = self.read_body()
        self.note(body)
        if self.path == "/stream":
            return self.stream()
        if self.path == "/socket":
            return self.upgrade()
        if self.path.startswith("/zeros/"):
            return self.zeros(int(self.path.split("/")[2]))
        if self.path.startswith("/redirect"):
            location = self.path.partition("?")[2] or open(log + ".location").read().strip()
            return self.start(302, ("Location", location), ("Content-Length", 0))
        if self.path == "/release":
            released.set()
        answer = self.headers["Authorization"].encode() if self.path == "/reflect" else body or b"hello\n"
        self.start(200, ("Content-Length", len(answer)))
        self.wfile.write(answer)

    do_POST = do_PUT = do_DELETE = do_GET

    def do_CONNECT(self):
        self.note()
        self.close_connection = True
        with socket.create_connection((address, int(self.path.split(":")[1]))) as target:
            self.start(200)
            other = {target: self.connection, self.connection: target}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[source].sendall(data)

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, *_):
        """The gate cuts connections on purpose."""


server = Server((address, int(port)), Handler)
if tls_files:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*tls_files)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
open(log, "w").close()
server.serve_forever()
