#!/usr/bin/env bats
# The front door: verbs, statuses, streams, signals, limits and bad input.

load helpers
load jail

@test "every verb in the help has help of its own" {
	local verbs verb
	mapfile -t verbs < <(cowl help | awk '/^  [a-z]/ { print $1 }')
	((${#verbs[@]} >= 30))
	for verb in "${verbs[@]}"; do
		assert_contains "$(cowl help "$verb")" "usage: cowl $verb "
	done
	assert_matches "$(cowl --version)" '^cowl [0-9]+\.[0-9]+\.[0-9]+$'
}

@test "a slip gets the nearest name, and nothing runs" {
	assert_status 2 cowl
	assert_status 2 cowl stauts
	assert_contains "$output" "did you mean 'status'"
	assert_status 125 cowl run --raed-only touch ran
	assert_contains "$output" --read-only
	assert_status 125 cowl run
	assert_contains "$output" 'needs a command'
	assert_status 125 cowl run -s ../up touch ran
	assert_status 125 cowl run -C "$OUTSIDE/missing" touch ran
	assert_status 1 cowl stop -s nobody
	assert_contains "$output" "no session named 'nobody'"
	assert_absent ran "$STATE"/projects/*/sessions/*
}

@test "an unwritable state folder is named" {
	chmod 555 "$OUTSIDE"
	XDG_STATE_HOME=$OUTSIDE assert_status 125 cowl run touch ran
	assert_contains "$output" "$OUTSIDE/cowl"
	assert_contains "$output" XDG_STATE_HOME
	assert_absent ran
}

@test "the command runs though nobody reads the banner" {
	local unread status=0
	exec {unread}> >(:)
	wait $!
	env --default-signal=PIPE "$COWL" run sh -c 'touch ran; exit 5' 2>&"$unread" 3>&- || status=$?
	assert_equal "$status" 5
	assert_equal "$(changes)" 'added ran'
}

@test "a program that is named by its path is found, without its neighbours" {
	local folder
	mkdir ~/Downloads
	for folder in ~/Downloads "$OUTSIDE"; do
		printf '#!/bin/sh\nls "%s"\n' "$folder" >"$folder/tool"
		chmod +x "$folder/tool"
		touch "$folder/private"
		assert_equal "$(cowl run -q "$folder/tool")" tool
		assert_status 127 cowl run -q --hide "$folder" "$folder/tool"
	done
	ln -s ~/Downloads/tool planted
	assert_status 127 cowl run -q ./planted
}

@test "the status is the command's own" {
	touch not-executable
	printf '#!/no/such/interpreter\n' >script
	chmod +x script
	assert_status 42 jail 'exit 42'
	assert_status 137 jail 'kill -KILL $$'
	assert_status 126 cowl run -q ./not-executable
	assert_status 126 cowl run -q ./script
	assert_contains "$output" interpreter
	assert_status 127 cowl run -q no-such-command
	assert_contains "$output" "'no-such-command': command not found"
}

@test "the streams stay apart, and cowl speaks only on standard error" {
	echo in | cowl run sh -c 'cat; echo err >&2; touch new' >"$OUTSIDE/out" 2>"$OUTSIDE/err"
	assert_file "$OUTSIDE/out" in
	assert_matches "$(<"$OUTSIDE/err")" "^cowl: session '[a-z-]+' \(new\) .*"$'\nerr\n.*holds your changes'
	assert_equal "$(cowl run -q yes | head -n1)" y
	cowl run -q true <&- >&- 2>&-
}

@test "arguments, the umask, the processors and ignored signals arrive as they are" {
	local words=('' ' a b ' $'\xff\n' --new)
	assert_equal "$(cowl run -q printf '<%s>' "${words[@]}")" "$(printf '<%s>' "${words[@]}")"
	# shellcheck disable=SC2046
	assert_equal "$(cowl run -q sh -c 'echo $#' - $(seq 60000))" 60000
	assert_equal "$(umask 027 && jail umask)" 0027
	assert_equal "$(jail 'grep Cpus_allowed: /proc/self/status')" "$(grep Cpus_allowed: /proc/self/status)"
	assert_equal "$(trap '' HUP && jail 'kill -HUP $$; echo survived')" survived
}

@test "a signal for cowl goes to the command" {
	local signal
	for signal in INT TERM HUP USR1; do
		jail_start "trap 'echo got $signal; exit 9' $signal; echo ready; read -r _"
		assert_equal "$(jail_receive)" ready
		kill -"$signal" "$jail_pid"
		assert_equal "$(jail_receive)" "got $signal"
		jail_wait 9
	done
}

@test "when the supervisor is killed the jail ends, and the work is kept" {
	jail_open
	in_jail 'echo kept >file; sync file; sleep 86403 >/dev/null &'
	kill -KILL "$(pgrep -P "$jail_pid")"
	jail_wait 125
	assert_contains "$(<"$jail_errors")" supervisor
	eventually no_process 'sleep 8640[3]|cowl-f[s]$'
	assert_equal "$(jail 'cat file')" kept
}

@test "--rm leaves no session, and the current session stays current" {
	jail 'touch kept'
	assert_equal "$(jail --rm 'touch dropped; ls')" dropped
	assert_equal "$(changes)" 'added kept'
	assert_equal "$(json '.sessions | length' list)" 1
}

@test "--new refuses a name that is taken" {
	jail -s mine 'touch kept'
	assert_status 125 jail --new -s mine true
	assert_status 125 jail --rm -s mine true
	assert_equal "$(changes)" 'added kept'
}

@test "an applied session is continued only by name, and is pending again once it changes" {
	jail -s first 'touch one'
	cowl apply
	jail -s first true
	assert_lacks "$(jail 'echo $COWL_SESSION')" first
	jail -s first 'touch two'
	assert_equal "$(jail 'echo $COWL_SESSION')" first
}

@test "a run collects old sessions in the background, once a day has passed" {
	jail 'touch dropped'
	cowl discard
	local folder=("$STATE"/projects/*)
	mv "${folder[0]}"/discarded/* "${folder[0]}/discarded/1000000000-old"
	touch -d '2 days ago' "${folder[0]}/gc.stamp"
	jail true
	eventually test ! -e "${folder[0]}/discarded/1000000000-old"
}

@test "--timeout asks first and then kills" {
	assert_status 124 jail --timeout 1s 'trap "touch asked" TERM; while :; do sleep 86404 & wait || true; done'
	assert_contains "$output" 'time limit'
	assert_equal "$(changes)" 'added asked'
	no_process 'sleep 8640[4]'
}

@test "--timeout holds while cowl is suspended" {
	jail_start --timeout 2s 'echo up; sleep 86405'
	assert_equal "$(jail_receive)" up
	kill -STOP "$jail_pid"
	eventually no_process 'sleep 8640[5]'
	jail_wait 124
}

@test "a run that cannot start leaves the current session current" {
	jail -s kept 'touch work'
	assert_status 125 on_machine --bind /dev/null /dev/fuse "$COWL" run --new true
	assert_equal "$(json .session status)" kept
}

@test "--pids holds, whatever the command does about it" {
	assert_equal "$(jail_python --pids 5 '
import os, resource, signal
resource.setrlimit(resource.RLIMIT_NPROC, resource.getrlimit(resource.RLIMIT_NPROC)[1:] * 2)
children = 0
try:
    while children < 20:
        if os.fork() == 0:
            signal.pause()
        children += 1
except BlockingIOError:
    pass
print(children)')" 4
}

@test "--disk also bounds /tmp" {
	assert_fails jail --disk 8M 'head -c 9M /dev/zero >/tmp/large'
	assert_contains "$output" 'No space left'
}
