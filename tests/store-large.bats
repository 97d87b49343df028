#!/usr/bin/env bats
# The first write to a large host file does not wait for its copy, and the session never sees a mixture of what the
# host had then and later.
# shellcheck disable=SC2016
load helpers
load files

# Writes to 'large' in an open jail while the copy is held up by a lock on its unfinished file.
write_with_copy_held_up() {
	yes 0123456 | head -c 17M | tee "$OUTSIDE/expected" >large
	printf X | dd of="$OUTSIDE/expected" conv=notrunc status=none
	jail_open
	mkdir "$(session_folder)/copying"
	exec {holder}>"$(session_folder)/copying/1.part"
	flock "$holder"
	in_jail 'printf X | dd of=large conv=notrunc status=none; sync large'
}

let_copy_go_on() { exec {holder}>&-; }

assert_session_has_its_version() { assert_equal "$(jail "$@" 'cksum <large')" "$(cksum <"$OUTSIDE/expected")"; }

@test "a large file can be read before it is copied, and is independent of the host once the run has ended" {
	write_with_copy_held_up
	assert_equal "$(in_jail 'cksum <large')" "$(cksum <"$OUTSIDE/expected")"
	assert_equal "$(changes)" 'modified large'
	let_copy_go_on
	jail_wait
	printf host | dd of=large seek=9000 conv=notrunc status=none
	assert_session_has_its_version
}

@test "a file that the host changes before the copy is a conflict and unreadable, even with its time put back" {
	write_with_copy_held_up
	touch -r large "$OUTSIDE/time"
	printf host | dd of=large seek=9000 conv=notrunc status=none
	touch -r "$OUTSIDE/time" large
	let_copy_go_on
	jail_wait
	assert_contains "$(cat "$jail_errors")" "'large' changed on the host while it was being copied"
	assert_equal "$(json '.changes[0].conflict' status)" true
	assert_fails jail 'cat large >/dev/null'
	assert_contains "$output" 'Input/output error'
	cp large "$OUTSIDE/mine"
	assert_status 3 cowl apply
	assert_fails cowl apply --take-session
	cmp large "$OUTSIDE/mine"
	cowl diff >/dev/null
	cowl export -o "$OUTSIDE/exported"
	cowl discard large
	assert_equal "$(jail 'cksum <large')" "$(cksum <large)"
}

@test "a copy outlasts the host's replacing of the file" {
	write_with_copy_held_up
	echo new >other
	mv other large
	let_copy_go_on
	jail_wait
	assert_session_has_its_version
}

@test "a copy that was killed is made by the next run, in a fork too, and before an apply" {
	write_with_copy_held_up
	kill_tree "$jail_pid"
	let_copy_go_on
	local first
	first=$(basename "$(session_folder)")
	cowl fork second
	jail -s second true
	cowl apply -s "$first"
	cmp large "$OUTSIDE/expected"
	cowl undo
	printf host | dd of=large seek=9000 conv=notrunc status=none
	assert_session_has_its_version -s "$first"
	assert_session_has_its_version -s second
}
