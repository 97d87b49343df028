"""Rows about history by prompt."""
import json
from statistics import median

import inputs
from report import Figure, Report, Row
from sessions import expect
from systems import cowl, run, scratch, shell, timed, timed_often

SOURCES = f"echo build >.gitignore; mkdir src; for n in $(seq 50); do seq 1000 >src/$n.c; done; {inputs.COMMIT}"
AGENT = """
import json, os, subprocess, time
path, times = os.path.abspath("src/1.c"), {}
for number in range(50):
    for event in "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop":
        if event == "PostToolUse":
            with open(path, "a") as file:
                print(number, file=file)
        message = json.dumps({"hook_event_name": event, "cwd": os.getcwd(), "prompt": "Add a line",
                              "prompt_id": str(number), "tool_use_id": str(number), "tool_name": "Edit",
                              "tool_input": {"file_path": path}})
        start = time.perf_counter()
        subprocess.run(["cowl", "hook"], input=message, text=True, check=True, stdout=subprocess.DEVNULL)
        times.setdefault(event, []).append((time.perf_counter() - start) * 1000)
print(json.dumps(times))
"""


def turns(report: Report) -> None:
    """list 1,000 turns that each edit two files of 1,000 lines"""
    project = inputs.project("turns", SOURCES)
    with scratch() as folder:
        with shell("cowl", project, folder) as opened:
            for number in range(1, 1001):
                run(project, *cowl("turn", "begin", f"Change line {number}"))
                opened.do(f"sed -i '{number}s/$/ changed/' src/{number % 50 + 1}.c src/{(number + 7) % 50 + 1}.c")
                run(project, *cowl("turn", "end"))
        report.add(Figure("list 1,000 turns, the first time", 100), timed(project, *cowl("turns")))
        report.add(Figure("list 1,000 turns", 100), timed_often(project, *cowl("turns")))
        listed = json.loads(run(project, *cowl("turns", "--json")))["turns"]
        expect([(turn["files"], turn["added"]) for turn in listed] == [(2, 2)] * 1000, "the turns' figures")


def blame_lines(report: Report) -> None:
    """blame --lines over 200 versions of a file of 1,000 lines"""
    project = inputs.project("turns", SOURCES)
    with scratch() as folder:
        with shell("cowl", project, folder) as opened:
            for number in range(1, 201):
                run(project, *cowl("turn", "begin", f"Change line {number * 5}"))
                opened.do(f"sed -i '{number * 5}s/$/ changed/' src/1.c")
        blame = cowl("blame", "--lines", "src/1.c")
        report.add(Figure("blame --lines over 200 versions", 200), timed_often(project, *blame))
        lines = json.loads(run(project, *blame, "--json"))["lines"]
        expect([line["turn"] for line in lines[4::5]] == list(range(1, 201)), "the lines' turns")


def hook(report: Report) -> None:
    """an agent's hooks, from the start of `cowl hook` to its end, over 50 prompts with an edit each"""
    project = inputs.project("turns", SOURCES)
    with scratch():
        times = json.loads(run(project, *cowl("run", "-q", "--", "python3", "-c", AGENT)))
        for event, samples in times.items():
            report.add(Figure(f"a hook: {event}", 10), median(samples))
        lines = json.loads(run(project, *cowl("blame", "--lines", "--json", "src/1.c")))["lines"]
        expect((lines[-1]["turn"], lines[-1]["tool"]) == (50, "Edit"), "the turn and the tool that the hooks told of")


ROWS: dict[str, Row] = {"hook": hook, "turns": turns, "blame": blame_lines}
