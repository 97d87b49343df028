"""A model that follows a script: model_server.py ADDRESS PORT CERTIFICATE KEY SCRIPT LOG

It speaks enough of the Anthropic, OpenAI and Gemini streaming interfaces to have an agent run each line of SCRIPT
with its shell tool. If the prompts say "Run `COMMAND`", it runs those instead, and each rollback that cowl offers it.
LOG gets a JSON line for each request, with its key, the tools' results so far, and all texts from cowl.

It also gives out OAuth tokens, and LOG.tokens gets each such request. A refresh token works once. An access token ends
when the second command has run, or at once if it is not the newest.
"""
import base64
import http.server
import json
import re
import ssl
import sys
import time
import urllib.parse

address, port, certificate, key, script, log = sys.argv[1:]
with open(script) as file:
    COMMANDS = file.read().splitlines()
LAST_WORDS = "The script is done."


def texts(value):
    if isinstance(value, str):
        return [value]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [text for item in items for text in texts(item)]


def next_command(conversation, results, has_shell):
    said = "\n".join(texts(conversation))
    found = re.findall(r"Run `([^`]+)`\.|^  (\S*cowl rollback \d+ [^<\n]*)", said, re.MULTILINE)
    is_asked = any(asked for asked, _ in found)
    commands = list(dict.fromkeys(asked or offered for asked, offered in found)) if is_asked else COMMANDS
    return commands[len(results)] if has_shell and len(results) < len(commands) else None


def anthropic(request):
    blocks = [block for message in request["messages"] if isinstance(message["content"], list)
              for block in message["content"]]
    results = [block.get("content") for block in blocks if block["type"] == "tool_result"]
    tool = next((tool["name"] for tool in request.get("tools", []) if tool["name"].lower() == "bash"), None)
    command = next_command(request["messages"], results, tool)
    if command:
        block = {"type": "tool_use", "id": f"toolu_{len(results)}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command, "description": "A step"})}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{time.time_ns()}", "type": "message", "role": "assistant", "model": request["model"],
               "content": [], "usage": usage}
    return results, [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if command else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(request):
    results = [item["output"] for item in request["input"] if item.get("type") == "function_call_output"]
    offered = {tool.get("name") for tool in request.get("tools", [])}
    tool = next((name for name in ("exec_command", "shell_command") if name in offered), None)
    command = next_command(request["input"], results, tool)
    if command:
        item = {"type": "function_call", "call_id": f"call_{len(results)}", "name": tool,
                "arguments": json.dumps({"cmd" if tool == "exec_command" else "command": command})}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORDS}]}
    response = {"id": f"resp_{len(results)}"}
    return results, [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def gemini(request):
    parts = [part for content in request["contents"] for part in content["parts"]]
    results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    command = next_command(request["contents"], results, "run_shell_command" in json.dumps(request.get("tools", [])))
    call = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
    content = {"role": "model", "parts": [call if command else {"text": LAST_WORDS}]}
    return results, [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


INTERFACES = {"/messages": anthropic, "/responses": openai, ":streamGenerateContent": gemini}


class Login:
    """The tokens of generation N end in "CANARY-N". The first is the one that a test puts into the login file."""
    generation = 1

    @classmethod
    def grant(cls, fields):
        if fields["grant_type"] == "refresh_token" and fields["refresh_token"] != f"refresh-CANARY-{cls.generation}":
            return 400, {"error": "invalid_grant", "got": fields["refresh_token"]}
        cls.generation += 1
        claims = {"exp": int(time.time()) + 3600, "email": "me@example.invalid", "sub": "CANARY",
                  "https://api.openai.com/auth": {"chatgpt_account_id": "account", "chatgpt_plan_type": "plus"}}
        start = "e30." + base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
        return 200, {"access_token": f"{start}.access-CANARY-{cls.generation}", "expires_in": 3600,
                     "id_token": f"{start}.id-CANARY-{cls.generation}", "scope": "user:inference user:profile",
                     "refresh_token": f"refresh-CANARY-{cls.generation}"}

    @classmethod
    def has_ended(cls, sent_key, results):
        number = sent_key.partition("access-CANARY-")[2]
        return number and (int(number) != cls.generation or (cls.generation == 1 and len(results) >= 2))


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def send_json(self, status, value):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def grant(self, body):
        fields = json.loads(body) if body.startswith(b"{") else dict(urllib.parse.parse_qsl(body.decode()))
        with open(log + ".tokens", "a") as file:
            print(json.dumps(fields), file=file)
        self.send_json(*Login.grant(fields))

    def do_GET(self):
        """Codex asks where its account is served, and falls back from a WebSocket at once on this status.

        At its first start, Claude Code checks that it is online."""
        if self.path.endswith("/hello"):
            return self.send_json(200, {})
        if not self.path.endswith("/accounts/check"):
            return self.send_json(426 if self.headers["Upgrade"] else 404, {})
        self.send_json(200, {"account_ordering": ["account"], "default_account_id": "account", "accounts": [
            {"id": "account", "structure": "personal", "workspace_backend_origin": "https://chatgpt.com",
             "account_routing_override": "NO_CONSTRAINT"}]})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("/token"):
            return self.grant(body)
        interface = next((INTERFACES[end] for end in INTERFACES if self.path.split("?")[0].endswith(end)), None)
        if not interface:
            return self.send_error(404)

        request = json.loads(body)
        results, events = interface(request)
        sent_key = self.headers["x-api-key"] or self.headers["x-goog-api-key"] or self.headers["Authorization"]
        if Login.has_ended(sent_key or "", results):
            return self.send_json(401, {"type": "error", "error": {"type": "authentication_error", "message": "Ended"}})
        with open(log, "a") as file:
            told = [text for text in texts(request) if "[cowl]" in text]
            print(json.dumps({"key": sent_key, "results": results, "told": told}), file=file)

        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in events:
            text = (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            self.wfile.write(f"{len(text):x}\r\n{text}\r\n".encode())
        self.wfile.write(b"0\r\n\r\n")


server = http.server.ThreadingHTTPServer((address, int(port)), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(certificate, key)
server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
open(log, "w").close()
server.serve_forever()
