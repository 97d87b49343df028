#!/usr/bin/env bats
# `cowl acp`, with the test as the editor and a shell as the agent. tests/acp/run does it with the official SDK.
# shellcheck disable=SC2016,SC2034

load helpers

# start_agent SCRIPT: jail_send and jail_receive then speak for the editor.
start_agent() {
	mkfifo "$WORLD/in" "$WORLD/out"
	jail_errors=$WORLD/errors
	"$COWL" acp -q -- sh -ec "$1" <"$WORLD/in" >"$WORLD/out" 2>"$jail_errors" 3>&- &
	jail_pid=$!
	exec {jail_in}>"$WORLD/in" {jail_out}<"$WORLD/out"
}
# prompt ID TEXT [BLOCK]
prompt() {
	jail_send "{\"id\": $1, \"method\": \"session/prompt\", \"params\": {\"sessionId\": \"s\"," \
		"\"prompt\": [{\"type\": \"text\", \"text\": \"$2\"}${3:+,$3}]}}"
}
turns() { json '.turns[] | "\(.prompt): \(.files)"' turns; }

@test "the editor's services are not offered, nor the agent's logins that need its terminal" {
	echo '{"id": 0, "result": {"authMethods": [{"id": "a", "type": "terminal"},' \
		'{"id": "b", "_meta": {"terminal-auth": {"command": "sh"}}}]}}' >answer
	run -7 --separate-stderr cowl acp -q -- sh -c 'cat >offer; cat answer; exit 7' <<<"$(
		jq -c . <<-'END'
			{"id": 0, "method": "initialize", "params": {"clientCapabilities": {"terminal": true, "auth": {"terminal": true},
			 "fs": {"readTextFile": true, "writeTextFile": true}, "elicitation": {}, "_meta": {"terminal-auth": true}}}}
		END
	)"
	assert_equal "$(jq -c .result.authMethods <<<"$output")" '[{"id":"b"}]'
	assert_equal "$(jail 'cat offer' | jq -c .params.clientCapabilities)" \
		'{"terminal":false,"auth":{},"fs":{"readTextFile":false,"writeTextFile":false},"elicitation":{},"_meta":{}}'
}

@test "a call of them is refused however it is spelled, and the rest passes" {
	cat >calls <<-'END'
		{"id": 1, "method": "fs/read_text_file"}
		{"id": "2", "method": "fs\/write_text_fil\u0065"}
		[{"id": 3, "method": "terminal/create"}, {"id": 4, "method": "_editor/run"}]
		{"id": 5, "method": "session/update", "method": "terminal/create"}
		{"id": 6, "method": "session/update\u0000"}
		{"method": "terminal/kill"}
		{"method": "session/update"} {"id": 7, "method": "terminal/create"}
		Starting up
		{"Method": "terminal/create", "method": "session/update", "params": ["\ud83d", "\ud83d\ude00\\ud83d"]}
	END
	start_agent 'cat calls; head -n 6 >answers; echo "{\"id\": 9, \"result\": null}"'
	assert_equal "$(jail_receive)" '{"jsonrpc":"2.0","method":"session/update","params":["�","😀\\ud83d"]}'
	assert_equal "$(jail_receive)" '{"jsonrpc":"2.0","id":9,"result":null}'
	jail_wait
	assert_equal "$(jail 'cat answers' | jq -sc 'map(select(.error.code == -32601) | .id)')" '[1,"2",3,4,5,6]'
	assert_contains "$(<"$jail_errors")" 'no message: Starting up'
}

@test "each prompt is one turn, also if the agent's hooks mark it, and an attached file can be read" {
	mkdir ~/Documents
	echo plan >~/Documents/'a b'
	start_agent 'read -r _; touch a b; echo "{\"id\": 1, \"result\": {}}"
		read -r _; cowl turn begin again >&2; cp ~/Documents/a* c; echo "{\"id\": 2, \"error\": {}}"; cat'
	prompt 1 First
	jail_receive
	assert_lines "$(turns)" 'First: 2'
	prompt 2 Follow "{\"type\": \"resource_link\", \"name\": \"a b\", \"uri\": \"file://$HOME/Documents/a%20b#L1\"}"
	jail_receive
	jail_wait
	assert_lines "$(turns)" 'First: 2' 'Follow a b: 1'
	assert_absent a b c
}

@test "a note goes along with the next prompt, once, and is no part of its turn" {
	start_agent 'echo "{\"id\": 0, \"result\": {}}"; cat >prompts'
	jail_receive
	cowl note 'Use tabs'
	prompt 1 /compact
	prompt 2 First
	prompt 3 Second
	jail_wait
	assert_equal "$(jail 'cat prompts' | jq -sc 'map(.params.prompt | length)')" '[1,2,1]'
	assert_contains "$(jail 'cat prompts')" 'Use tabs'
	assert_lacks "$(turns)" 'Use tabs'
}

@test "in version 2 of the protocol a turn lasts until the agent is idle" {
	echo '{"method": "session/update", "params": {"sessionId": "s",' \
		'"update": {"sessionUpdate": "state_update", "state": "idle"}}}' >idle
	start_agent 'echo "{\"id\": 0, \"result\": {\"protocolVersion\": 2}}"
		read -r _; echo "{\"id\": 1, \"result\": {}}"; read -r _; touch a; cat idle; read -r _ || touch later'
	jail_receive
	prompt 1 First
	jail_receive
	jail_send '{"method": "go"}'
	jail_receive
	jail_wait
	assert_equal "$(turns | head -n 1)" 'First: 1'
}

@test "large messages pass both ways at once" {
	jq -nc '{id: 1, result: ("x" * 3000000)}' >large
	start_agent 'cat large; head -n 1'
	cat large >&"$jail_in" &
	assert_equal "$(head -n 2 <&"$jail_out" | jq '.result | length')" $'3000000\n3000000'
	jail_wait
}
