# The cowl inside the jail, its channel, MCP and the turn hooks.
# shellcheck disable=SC2016

load helpers

# A Python program that sends each of its arguments over the channel as it is, and prints the last reply.
RAW='import socket, sys
for message in sys.argv[1:]:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as channel:
        channel.connect("/run/cowl/channel")
        channel.send(message.encode())
        channel.recv(9999)
        print(channel.recv(9999).decode())'

raw() { cowl run -q -- python3 -c "$RAW" "$@"; }

# tool NAME ARGUMENTS
tool() { echo "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"$1\",\"arguments\":$2}}"; }

@test "the agent sees its changes and rewinds, from any folder and with no environment" {
	make_repo
	jail_open -s own
	assert_equal "$(in_jail 'echo $COWL_SESSION')" own
	in_jail 'mkdir sub; cd sub; echo one | tee a >b; env -i /run/cowl/bin/cowl checkpoint safe; echo two | tee a >b'
	assert_lines "$(in_jail 'cowl diff --from safe a | tail -n 2')" -one +two
	assert_contains "$(in_jail 'cowl status')" 'added      a'
	assert_contains "$(in_jail 'cowl log --commands')" 'tee a'
	assert_lines "$(in_jail 'cowl rollback safe a 2>/dev/null; cat a b')" one two
	assert_status 1 in_jail 'cowl rollback nowhere'
	assert_contains "$output" nowhere
	assert_contains "$(in_jail 'cowl help')" request
	jail_wait
}

@test "the channel takes nothing that is not in its table" {
	jail -s other 'echo private >theirs'
	jail -s own 'touch mine'
	for verb in apply discard undo allow trust gc fork 'export -o x' 'status -s other' 'log --follow' 'note text' \
		'publish 3000'; do
		assert_fails jail "cowl $verb"
	done
	replies=$(raw '{"verb":"apply","cwd":"/","arguments":{}}' '{"verb":"status","cwd":"/","arguments":{"session":"other"}}' \
		'{"verb":"diff","cwd":"/","arguments":{"paths":"a"}}' '{"verb":"status"}' '[' \
		'{"verb":"rollback","cwd":"/","arguments":{"point":"--session=other","paths":["start"]}}')
	assert_equal "$(jq -sc 'map(has("error") or .status != 0)' <<<"$replies")" '[true,true,true,true,true,true]'
	assert_equal "$(changes project -s own) $(changes project -s other)" 'added mine added theirs'
	assert_equal "$(ls)" ''
}

@test "the channel shows no secret, and is no way around the rules" {
	echo KEY=canary >.env
	echo canary >asked
	assert_lacks "$(jail --ask asked --env TOKEN=canary \
		'mv asked moved; touch .env; cowl diff --binary; rm moved; cowl diff; cowl explain; cowl status' 2>&1)" canary
	assert_lacks "$(jail --new --ask asked 'mv asked x; cowl checkpoint c; rm x; cowl rollback c x; cat x' 2>&1)" canary
	jail -s guard 'echo earlier >guarded'
	cowl checkpoint users
	assert_status 1 jail --protect guarded 'cowl rollback start'
	assert_status 1 jail --read-only 'cowl rollback start guarded'
	assert_status 1 jail 'cowl checkpoint users'
	assert_equal "$(jail 'cat guarded')" earlier
}

@test "a flood of requests is refused, and the user's verbs go on working" {
	jail_python 'import socket
for _ in range(5000):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as channel:
        channel.connect("/run/cowl/channel")
        channel.send(b"{}")
        channel.recv(9999)
        if b"too many requests" in channel.recv(9999):
            break
else:
    raise SystemExit("never refused")'
	cowl status
}

@test "explain says what the user can do, and request asks them" {
	echo KEY=value >.env
	jail_open
	assert_contains "$(in_jail 'cowl explain .env')" 'cowl allow'
	assert_status 1 in_jail 'cowl request ./.env to run the tests'
	assert_contains "$output" 'cowl allow'
	assert_status 2 in_jail 'cowl request -- --save why'
	assert_fails in_jail 'cat .env'

	background "$COWL" requests --watch --json >"$OUTSIDE/questions" {jail_in}>&-
	jail_send 'until cowl request ./.env to run the tests 2>/dev/null; do sleep 0.1; done; cat .env'
	eventually grep -q 'to run the tests' "$OUTSIDE/questions"
	cowl requests "$(head -n 1 "$OUTSIDE/questions" | jq .id)" session
	assert_equal "$(jail_receive)" KEY=value
	jail_wait
}

@test "mcp works inside the jail and outside" {
	calls=$(tool checkpoint '{"name":"safe"}'; tool diff '{"paths":["a"]}'; tool rollback '{"point":"start"}'
		tool rollback '{}'; tool apply '{}'; echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'; echo '{')
	for where in 'jail cowl\ mcp' 'cowl mcp'; do
		jail --new 'echo line >a'
		replies=$(eval "$where" <<<"$calls")
		assert_equal "$(jq -sc 'map(.error.code // .result.isError)' <<<"$replies")" '[false,false,false,true,-32602,-32700]'
		assert_contains "$replies" '+line'
		assert_equal "$(changes)" ''
	done
}
