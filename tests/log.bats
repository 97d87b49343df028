#!/usr/bin/env bats
# shellcheck disable=SC2016
# log and blame.

load helpers

@test "log gives each change with its command, and paths narrow it" {
	jail 'mkdir d; dd if=/dev/zero of=d/z bs=100 count=3 status=none; mv d/z y; rm y'
	assert_lines "$(json '"\(.op) \(.path) \(.command[0])"' log)" \
		'mkdir d mkdir' 'create d/z dd' 'write d/z dd' 'rename y mv' 'delete y rm'
	assert_equal "$(json 'select(.op == "write") | [.bytes, .area]' log)" '[300,"project"]'
	assert_matches "$(json 'select(.op == "mkdir") | .time' log)" '^[0-9-]{10}T[0-9:]{8}\.[0-9]{3}Z$'
	assert_lines "$(json .op log y)" rename delete
	assert_lines "$(json .op log --follow y)" create write rename delete
	assert_matches "$(cowl log y)" $'mv d/z y  \\(turn 1\\)\n.* rename +d/z -> y'
}

@test "reads, refusals and the network each have their option" {
	echo text >plain
	echo KEY=1 >.env
	jail 'cat plain; cat .env || getent hosts other.test || touch failed'
	assert_lacks "$(json .op log)" read
	assert_equal "$(json '[.path, .command[0]]' log --reads plain)" '["plain","cat"]'
	assert_lines "$(json '.path // .host' log --denied | uniq)" .env other.test
	assert_equal "$(json '[.op, .host]' log --net | uniq)" '["denied","other.test"]'
}

@test "--commands is a tree, and with a path only the branches that touched it" {
	echo 'touch inner; true' >script
	jail 'sh script; touch outer; true'
	assert_lines "$(cowl log --commands | cut -c20- | tail -n3)" '  sh script' '    touch inner' '  touch outer'
	assert_lines "$(json '.command[0]' log --commands outer)" sh touch
	assert_equal "$(json 'select(.parent == null) | .cwd' log --commands)" "$PROJECT"
}

@test "--follow prints entries as they come, and ends with the session" {
	jail_open
	in_jail 'mkdir before'
	background "$COWL" log --follow >"$OUTSIDE/log" {jail_in}>&-
	follower=$!
	eventually grep -q before "$OUTSIDE/log"
	in_jail 'mkdir after'
	eventually grep -q after "$OUTSIDE/log"
	jail_wait
	wait $follower
	assert_equal "$(grep -c ' mkdir  ' "$OUTSIDE/log")" 2
}

@test "blame follows a file through renames and links, and names the ancestors" {
	echo 'tee d/first </dev/null; true' >script
	jail 'mkdir d; sh script; mv d/first d/second; mv d e; ln e/second link; truncate -s1 link; touch other; true'
	assert_lines "$(json '.command[0]' blame e/second)" tee mv mv ln truncate
	assert_equal "$(json 'select(.command[0] == "tee") | .ancestors[0].command' blame e/second)" '["sh","script"]'
	assert_matches "$(cowl blame e/second)" 'from #[0-9]+ sh script'
	assert_status 0 cowl blame script
	assert_contains "$output" 'no command'
	assert_status 2 cowl blame
}
