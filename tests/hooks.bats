#!/usr/bin/env bats
# `cowl hook` and the settings that call it, with events as the agents write them. tests/agents has the real agents.

load helpers
load policy

# event NAME [FIELDS]: gives the open jail that event, and prints what the model would be told.
event() {
	in_jail "printf %s '{\"hook_event_name\": \"$1\", \"cwd\": \"$PROJECT\"${2:+, $2}}' | cowl hook" >"$OUTSIDE/answer"
	jq -r "select(.hookSpecificOutput.hookEventName == \"$1\") | .hookSpecificOutput.additionalContext" "$OUTSIDE/answer"
}

state() { cat "$(session_folder)/agent-state"; }
rows() { python3 -c 'import sqlite3, sys; [print(*row) for row in sqlite3.connect(sys.argv[1]).execute(sys.argv[2])]' \
	"$(session_folder)/journal.db" "$1"; }

@test "events become turns, tool calls and the agent's state, and bring the briefing and the news" {
	echo SECRET=1 | tee .env.local >.env
	jail_open
	briefing=$(event SessionStart '"source": "resume"')
	assert_contains "$briefing" 'cowl rollback'
	(($(wc -l <<<"$briefing") <= 10))
	assert_equal "$(state)" ready

	call='"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "touch a"}'
	assert_equal "$(event UserPromptSubmit '"prompt": "First", "prompt_id": "p"')$(event PreToolUse "$call")" ''
	event PermissionRequest "$call"
	assert_equal "$(state)" waiting
	in_jail 'touch a'
	cowl note a 'Fill it'
	assert_equal "$(event PostToolUse '"tool_name": "Read", "agent_id": "helper"')" ''
	assert_contains "$(event PostToolUse "$call"', "tool_response": ["\ud83d \u0000 \ud83d\ude00", 1e30]')" 'Fill it'
	assert_equal "$(state)" working
	event Stop
	assert_equal "$(state)" finished

	in_jail 'cat .env.local || true'
	call='"tool_name": "write_file", "tool_input": {"file_path": "b"}'
	assert_equal "$(event BeforeAgent '"prompt": "Second"')$(event BeforeTool "$call")$(event AfterTool "$call")" ''
	event BeforeTool "$call"
	in_jail 'cat .env || true'
	assert_contains "$(event AfterTool "$call")" 'Refused: reading .env'
	event AfterAgent
	assert_lines "$(rows 'SELECT prompt FROM turns WHERE until')" First Second
	assert_lines "$(rows 'SELECT DISTINCT tool, command, path FROM tool_calls WHERE until')" 'Bash touch a None' \
		'write_file None ./b'
	jail_wait
}

@test "the printed settings do nothing outside the jail, and no input makes them veto a step" {
	for agent in claude codex gemini; do
		hook=$(cowl hooks "$agent" | jq -er '[.hooks[][].hooks[].command] | unique | if length == 1 then .[0] else null end')
		assert_status 0 sh -c "$hook"
	done
	for input in '' '{' '[]' '{"hook_event_name": "New"}' '{"hook_event_name": "PostToolUse", "tool_input": 1}'; do
		assert_status 0 jail "$hook" <<<"$input"
		assert_equal "$output" ''
	done
	assert_status 2 cowl hooks nobody
}

@test "a profile's links are in the jail beside the user's files, and are no change" {
	fake_command gemini 'ls ~/.gemini/extensions/*/gemini-extension.json; echo text >~/.gemini/notes.txt'
	assert_equal "$(cowl run -q gemini)" ~/.gemini/extensions/cowl/gemini-extension.json
	assert_equal "$(changes home)" 'added ~/.gemini/notes.txt'
	cowl apply --home
	assert_file ~/.gemini/notes.txt text
	assert_absent ~/.gemini/extensions/cowl

	mkdir -p ~/.gemini/extensions/mine
	touch ~/.gemini/extensions/mine/gemini-extension.json
	assert_lines "$(cowl run -q --new gemini)" ~/.gemini/extensions/{cowl,mine}/gemini-extension.json
	user_config '{"turn-hooks": false}'
	assert_lacks "$(cowl run -q --new gemini)" cowl/
}
