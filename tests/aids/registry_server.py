"""A private registry and forge: registry_server.py ADDRESS PORT CERTIFICATE KEY FOLDER TOKEN LOG

It serves FOLDER to whoever has TOKEN, a folder by its index.html, and FOLDER/git through git's own server.
LOG appears once it listens, and gets "METHOD PATH" for each request that had the token.
"""
import base64
import functools
import http.server
import os
import ssl
import subprocess
import sys

address, port, certificate, key, folder, token, log = sys.argv[1:]


class Handler(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def has_token(self):
        scheme, _, value = (self.headers["Authorization"] or "").rpartition(" ")
        return (base64.b64decode(value).decode().partition(":")[2] if scheme == "Basic" else value) == token

    def serve_git(self, body):
        path, _, query = self.path.partition("?")
        variables = {"GIT_PROJECT_ROOT": f"{folder}/git", "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "me",
                     "PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command,
                     "CONTENT_TYPE": self.headers["Content-Type"] or ""}
        output = subprocess.run(["git", "http-backend"], input=body, env=os.environ | variables, capture_output=True)
        head, _, content = output.stdout.partition(b"\r\n\r\n")
        self.answer(200, content, head.decode().partition("Content-Type: ")[2].split("\r")[0])

    def do_GET(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if not self.has_token():
            return self.answer(401, b"{}")
        with open(log, "a") as file:
            print(self.command, self.path, file=file)
        if ".git/" in self.path:
            return self.serve_git(body)
        if self.command == "HEAD":
            return super().do_HEAD()
        if self.command == "GET" or self.path == "/graphql":
            return super().do_GET()
        self.answer(200, b"{}")

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


server = http.server.ThreadingHTTPServer((address, int(port)), functools.partial(Handler, directory=folder))
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(certificate, key)
server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
open(log, "w").close()
server.serve_forever()
