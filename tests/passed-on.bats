#!/usr/bin/env bats
# What a session cannot pass on: to the terminal, to a file that takes its output, and to later sessions.
# shellcheck disable=SC2016,SC2094

load helpers

# on_terminal [RUN_OPTION...]: what the terminal gets when the jail runs say.sh.
on_terminal() { script -qec "$COWL run $* -- sh say.sh" /dev/null 3>&-; }

@test "the clipboard is set only with leave, and links always pass" {
	local link=$'\e]8;;https://mock.test\e\\link' clipboard=$'\e]52;c;QQ==\a' shown
	printf "printf %%s '%s'; printf %%s '%s' | tee /dev/tty >&2" "$link" "$clipboard" >say.sh
	shown=$(on_terminal)
	assert_contains "$shown" "$link"
	assert_lacks "$shown" ']52;'
	assert_contains "$shown" "'--terminal desktop' lets it"
	assert_lacks "$(script -qec "$COWL run -q -- sh say.sh >/dev/null 2>&1 </dev/null" /dev/null 3>&-)" ']52;'
	assert_contains "$(on_terminal --terminal desktop)" "$clipboard"
}

@test "a file that takes the output cannot be read, rewritten or given another mode" {
	echo CANARY >"$OUTSIDE/log"
	chmod 644 "$OUTSIDE/log"
	jail 'exec 4</dev/stdout; dd iflag=nonblock <&4 >copy 2>/dev/null || true
		echo one >/dev/stdout; echo two >&2; chmod 600 /dev/stdout; echo three' >>"$OUTSIDE/log" 2>&1
	assert_file "$OUTSIDE/log" $'CANARY\none\ntwo\nthree'
	assert_equal "$(stat -c %a "$OUTSIDE/log")" 644
	assert_equal "$(jail 'cat copy')" ''
}

@test "output reaches its files whole, also from a process that outlives the command" {
	jail 'seq 200000; seq 70000 >&2' >"$OUTSIDE/out" 2>"$OUTSIDE/errors"
	seq 200000 | cmp - "$OUTSIDE/out"
	seq 70000 | cmp - "$OUTSIDE/errors"
	jail_open -s work
	jail -s work 'mkfifo /tmp/go; (read -r word </tmp/go; echo "$word") &' >"$OUTSIDE/late" 2>&1
	in_jail 'echo late >/tmp/go'
	eventually grep -q late "$OUTSIDE/late"
	jail_wait
}

@test "output that cannot be written fails the run" {
	touch "$OUTSIDE/log"
	to_read_only() { jail 'echo lost' 1<"$OUTSIDE/log"; }
	assert_status 125 to_read_only
	assert_contains "$output" "cannot write the command's output"
}

@test "no cache of a discarded session arrives, not through another session either" {
	local fill='mkdir -p ~/.npm/_cacache; echo bad >~/.npm/_cacache/entry' entry='cat ~/.npm/_cacache/entry || true'
	jail -s first "$fill"
	cowl discard
	assert_equal "$(jail "$entry")" ''

	jail --new -s first "$fill"
	assert_equal "$(jail --new -s second "$entry")" bad
	cowl fork third
	cowl discard -s first
	jail --new -s first true
	for heir in second third; do
		jail -s "$heir" true
		assert_equal "$(jail --new "$entry")" ''
	done
}

@test "--rm says what it dropped, and undo brings that back, past runs that changed nothing" {
	assert_status 0 cowl run --rm sh -c 'echo work >notes'
	assert_contains "$output" 'is thrown away with these changes'
	assert_contains "$output" '1 file'
	assert_contains "$output" "'cowl undo'"
	assert_equal "$(json '.sessions | length' list)" 0
	jail --rm true
	cowl undo
	cowl apply
	assert_file notes work
}
