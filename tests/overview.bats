#!/usr/bin/env bats
# `cowl` with no arguments.

load helpers

shows() { [[ $(cowl) == *"$1"* ]]; }

@test "without sessions it prints the help, which starts with the six daily verbs" {
	assert_status 2 cowl
	assert_equal "$(awk '/^  [a-z]/ { print $1 }' <<<"$output" | head -n 6 | xargs)" 'run status diff review apply discard'
}

@test "stopped sessions show their changes, last command and next step" {
	make_repo
	jail -s 'done' 'echo 1 >a'
	cowl apply -m x
	jail --branch lexer 'touch b c ~/d'
	jail -s empty true
	jail -s broken true
	echo damaged >"$(session_folder broken)/journal.db"
	cowl switch 'done'
	assert_status 0 cowl
	assert_matches "$output" 'broken +unreadable.*cowl doctor -s broken'
	assert_matches "$output" '\* done +stopped +all applied.*cowl run COMMAND'
	assert_matches "$output" 'lexer +stopped +2 changes on branch lexer.*touch b c.*cowl review -s lexer'
	assert_matches "$output" $'empty +stopped +0 changes[^\n]*\n  lexer'
	cowl discard -s lexer b
	shows '1 change on branch'

	# A run's summary has counted already, which leaves the overview nothing to write.
	cowl run -s lexer touch e
	counted=$(stat -c %z "$(session_folder lexer)/change-count")
	shows '2 changes on branch'
	assert_equal "$(stat -c %z "$(session_folder lexer)/change-count")" "$counted"
}

@test "a running session is working, idle or waiting, with its prompt, questions and ports" {
	jail -s w 'touch a'
	jail_open --publish 3000
	shows working
	cowl turn begin outside
	cowl turn end
	shows idle
	in_jail "cowl turn begin \"\$(printf 'Fix the \\\\033[2Jparser')\"; touch a"
	assert_status 0 cowl
	assert_matches "$output" 'w +working +1 change.*prompt Fix the .*parser.*3000 at http://localhost:3000.*cowl diff'
	assert_lacks "$output" $'\e'
	in_jail 'cowl turn end'
	assert_matches "$(cowl)" 'w +idle.*cowl review'

	background "$COWL" requests --watch </dev/null >/dev/null
	in_jail 'while :; do cowl request mock.test for the docs; done >/dev/null 2>&1 &'
	eventually shows 'waiting for you'
	assert_matches "$(cowl)" 'asks .*mock.test.*cowl requests'
}

@test "a detached run is attached to" {
	cowl run -q --detach -s w -- sh -c 'read -r _'
	assert_contains "$(cowl)" 'cowl attach'
	cowl stop
}
