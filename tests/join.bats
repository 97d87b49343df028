#!/usr/bin/env bats
# Several terminals in one session.

load helpers
load jail

@test "a second run shares files, processes and network" {
	jail_open -s both
	in_jail 'echo first >file; echo scratch >/tmp/file; sleep 86405 >/dev/null &'
	assert_lines "$(jail -s both 'cat file /tmp/file; pgrep -cxf "sleep 86405"; readlink /proc/self/ns/net')" \
		first scratch 1 "$(in_jail 'readlink /proc/self/ns/net')"
	assert_status 3 jail -s both 'echo second >file; exit 3'
	assert_equal "$(in_jail 'cat file')" second
	jail_wait
}

@test "shell joins the current session, and a plain run does not" {
	jail_open -s busy
	assert_equal "$(cowl shell -q <<<'echo $COWL_SESSION')" busy
	assert_matches "$(jail 'echo $COWL_SESSION')" '^[a-z]+-[a-z]+$'
	jail_wait
}

@test "the session lasts until the last one leaves, who gets the summary" {
	mkfifo "$OUTSIDE/keys"
	jail_open -s both
	cowl run -s both sh -c 'touch joined; read -r _; echo still here; touch late' \
		<>"$OUTSIDE/keys" >"$OUTSIDE/said" 2>&1 {jail_in}>&- &
	local second=$!
	eventually in_jail 'test -e joined'
	jail_wait
	echo >"$OUTSIDE/keys"
	wait "$second"
	assert_matches "$(<"$OUTSIDE/said")" '\(joined\).*still here.*holds your changes'
	assert_lines "$(changes)" 'added joined' 'added late'
	no_process 'cowl-f[s]$'
}

@test "one who is killed takes only their own command along" {
	jail_open -s both
	background "$COWL" run -q -s both sleep 86406
	local second=$!
	eventually in_jail 'pgrep -xf "sleep 86406"'
	kill -KILL "$second"
	eventually no_process 'sleep 8640[6]'
	assert_equal "$(in_jail 'echo alive')" alive
	jail_wait
}

@test "joining with other policy options is an error" {
	jail_open -s both
	assert_status 125 jail -s both --read-only 'touch ran'
	assert_contains "$output" read-only
	assert_equal "$(in_jail ls)" ''
	jail_wait
}

@test "a joining command cannot lead others to the host's copy of cowl" {
	jail_open -s both
	mkfifo "$OUTSIDE/keys"
	"$COWL" run -q -s both /proc/self/exe mcp <>"$OUTSIDE/keys" {jail_in}>&- 3>&- &
	eventually in_jail 'pgrep -f "exe mc[p]"'
	assert_equal "$(in_jail 'readlink "/proc/$(pgrep -f "exe mc[p]")/exe"')" /run/cowl/bin/cowl
	jail_wait
}

@test "stop ends everyone, even one who ignores it, and keeps the work" {
	jail_open -s both
	background "$COWL" run -q -s both sh -c 'trap "" TERM; touch work; sleep 86407'
	local stubborn=$! status=0
	eventually in_jail 'test -e work'
	cowl stop
	no_process '^sleep 8640[7]|cowl-f[s]$'
	jail_wait 143
	wait "$stubborn" || status=$?
	assert_equal "$status" 137
	assert_equal "$(changes)" 'added work'
	assert_status 0 cowl stop
	assert_contains "$output" 'not running'
}

@test "runs that race for one name all land in it" {
	local number pids=()
	for number in 1 2 3 4 5 6; do
		jail -s raced "touch $number.a" && jail -s raced "touch $number.b" &
		pids+=($!)
	done
	for number in "${pids[@]}"; do
		wait "$number"
	done
	assert_equal "$(changes | wc -l)" 12
}
