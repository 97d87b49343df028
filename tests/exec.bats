#!/usr/bin/env bats
# cowl exec, in a session and in a throwaway copy of it.

load helpers
load jail

session_folders() { find "$STATE" -path '*/sessions/*' -prune -printf '%f\n' -o -path '*/discarded/*' -print; }
only_session_is() { [[ $(session_folders) == "$1" ]]; }

@test "exec joins a running session, and prints nothing of its own" {
	jail_open -s busy
	in_jail 'echo work >file; echo scratch >/tmp/file'
	assert_status 7 cowl exec sh -c 'cat file /tmp/file; touch more; exit 7'
	assert_lines "$output" work scratch
	jail_wait
	assert_lines "$(changes)" 'added file' 'added more'
}

@test "exec continues a stopped session with the options of its run, and never makes one current" {
	echo private >hidden
	echo tool >"$OUTSIDE/tool"
	jail -s first --hide hidden --read "$OUTSIDE/tool" --allow other.test 'echo work >file'
	cowl deny other.test
	jail -s second true
	for option in -q --rm; do
		assert_status 0 cowl exec "$option" -s first sh -c "cat file $OUTSIDE/tool; test ! -e hidden"
		assert_lines "$output" work tool
	done
	assert_contains "$(cowl explain -s first other.test)" 'cowl deny'
	assert_equal "$(cowl exec printenv COWL_SESSION)" second
}

@test "exec gets the value of --env while the session runs, and says when that is gone" {
	jail_open -s busy --env 'MODE=a b'
	assert_equal "$(cowl exec printenv MODE)" 'a b'
	assert_equal "$(jail -s busy --env MODE=own 'printenv MODE')" own
	jail_wait
	assert_status 1 cowl exec printenv MODE
	assert_contains "$output" "the value of '--env MODE' ended with its run"
}

@test "exec starts no session" {
	assert_status 125 cowl exec true
	assert_contains "$output" 'no current session'
	assert_status 125 cowl exec --rm -s absent true
	assert_equal "$(json '.sessions | length' list)" 0
}

@test "a throwaway copy changes neither the session nor a shared file, and leaves nothing" {
	echo before >~/.shared
	jail_open -s busy --share ~/.shared --publish 3456
	in_jail 'echo work >file'
	assert_status 4 cowl exec --rm sh -c 'cat file; echo more >>file; echo after >>~/.shared; cat ~/.shared; exit 4'
	assert_lines "$output" work before after
	assert_file ~/.shared before
	assert_equal "$(in_jail 'cat file')" work
	jail_wait
	only_session_is busy
	assert_fails cowl undo
}

@test "a throwaway copy is in no list, and goes when cowl is killed" {
	jail -s kept 'echo work >file'
	for signal in 'kill -KILL' kill_tree; do
		background "$COWL" exec --rm sh -c 'echo up; exec sleep 86406' >"$OUTSIDE/said"
		local pid=$!
		eventually grep -q up "$OUTSIDE/said"
		assert_equal "$(json '.sessions[].name' list)" kept
		$signal "$pid"
		[[ $signal != kill_tree ]] || eventually eval 'cowl list && only_session_is kept'
		eventually only_session_is kept
		eventually no_process 'sleep 8640[6]'
		rm "$OUTSIDE/said"
	done
}
