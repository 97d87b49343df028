"""A model that follows a script: model_server.py ADDRESS PORT CERTIFICATE KEY SCRIPT LOG

It speaks enough of the Anthropic, OpenAI and Gemini streaming interfaces to have an agent run each line of SCRIPT
with its shell tool. LOG gets a JSON line for each request, with its key and the tools' results so far.
"""
import http.server
import json
import ssl
import sys

address, port, certificate, key, script, log = sys.argv[1:]
with open(script) as file:
    COMMANDS = file.read().splitlines()
LAST_WORDS = "The script is done."


def next_command(results, has_shell):
    return COMMANDS[len(results)] if has_shell and len(results) < len(COMMANDS) else None


def anthropic(request):
    blocks = [block for message in request["messages"] if isinstance(message["content"], list)
              for block in message["content"]]
    results = [block.get("content") for block in blocks if block["type"] == "tool_result"]
    command = next_command(results, any(tool["name"] == "Bash" for tool in request.get("tools", [])))
    if command:
        block = {"type": "tool_use", "id": f"toolu_{len(results)}", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(results)}", "type": "message", "role": "assistant", "model": request["model"],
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
    command = next_command(results, tool)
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
    command = next_command(results, "run_shell_command" in json.dumps(request.get("tools", [])))
    call = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
    content = {"role": "model", "parts": [call if command else {"text": LAST_WORDS}]}
    return results, [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


INTERFACES = {"/messages": anthropic, "/responses": openai, ":streamGenerateContent": gemini}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        interface = next((INTERFACES[end] for end in INTERFACES if self.path.split("?")[0].endswith(end)), None)
        if not interface:
            return self.send_error(404)

        results, events = interface(json.loads(body))
        sent_key = self.headers["x-api-key"] or self.headers["x-goog-api-key"] or self.headers["Authorization"]
        with open(log, "a") as file:
            print(json.dumps({"key": sent_key, "results": results}), file=file)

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
