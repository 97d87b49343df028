"""One long-lived process that reports to cowl as Claude Code does, with tool calls that overlap."""
import json
import os
import subprocess
from pathlib import Path


def report(event: str, **fields: object) -> None:
    message = json.dumps({"hook_event_name": event, "cwd": os.getcwd(), **fields})
    subprocess.run(["cowl", "hook"], input=message, text=True, check=True, stdout=subprocess.DEVNULL)


def call(event: str, tool: str, **arguments: str) -> None:
    report(event, tool_name=tool, tool_input=arguments, tool_use_id=json.dumps(arguments))


def start(command: str) -> subprocess.Popen[bytes]:
    """The command waits for the end of its input."""
    call("PreToolUse", "Bash", command=command)
    return subprocess.Popen(["/bin/bash", "-c", command], stdin=subprocess.PIPE)


report("UserPromptSubmit", prompt="First", prompt_id="1")
call("PreToolUse", "Write", file_path=os.path.abspath("alone"))
Path("alone").write_text("one\ntwo\n")
call("PostToolUse", "Write", file_path=os.path.abspath("alone"))
server = start("cat; touch background")
call("PostToolUse", "Bash", command="cat; touch background")
report("Stop")

report("UserPromptSubmit", prompt="Second", prompt_id="2")
shells = [start(f"cat; touch {name}") for name in ("left", "right")]
call("PreToolUse", "Edit", file_path=os.path.abspath("alone"))
call("PreToolUse", "Write", file_path=os.path.abspath("new/.envrc"))
Path("alone.tmp.1").write_text("one\n2\n")
Path("alone.tmp.1").rename("alone")
Path("new").mkdir()
Path("new/.envrc").write_text("x\n")
for shell in *shells, server:
    shell.communicate()
report("Stop")
