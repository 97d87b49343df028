#!/usr/bin/env bats
# What the jail does between a verb's look at the session and its lease. The model test tries this at random.
# shellcheck disable=SC2016

load helpers

# racing SCRIPT VERB...: the jail of the session s runs SCRIPT at that moment.
racing() {
	SCRIPT=$1 python3 -B "$BATS_TEST_DIRNAME/model/race.py" '"$COWL" run -q -s s -- sh -ec "$SCRIPT"' \
		"$COWL" "${@:2}" 3>&-
}

@test "a renamed folder that the jail deletes or renames again during an apply does not come back" {
	mkdir -p d/sub other
	echo x | tee d/f d/sub/g other/h
	jail_open -s s
	in_jail 'mv d e; mv other first'
	racing 'rm -r e; mv first second' apply
	assert_lines "$(ls)" e first
	assert_lines "$(in_jail 'find * | sort')" second second/h
	cowl apply
	assert_lines "$(find ./* | sort)" ./second ./second/h
}

@test "a new file does not come back in a folder that the jail renames during an apply" {
	mkdir d
	echo x >d/old
	jail_open -s s
	in_jail 'echo new >d/new'
	racing 'mv d e; rm e/new' apply
	assert_lines "$(ls d)" new old
	assert_lines "$(in_jail 'find * | sort')" e e/old
}

@test "discard keeps what the jail has changed since it looked, and says so" {
	jail_open -s s
	in_jail 'echo 1 >a; echo 1 >b'
	assert_status 0 racing 'echo 2 >>a' discard a b
	assert_contains "$output" "'a' stays"
	assert_contains "$output" 'Discarded 1 change'
	assert_lines "$(in_jail 'ls; cat a')" a 1 2
	assert_fails racing 'echo 3 >>a' discard a
	assert_contains "$output" 'nothing was changed'
	assert_lines "$(in_jail 'cat a')" 1 2 3
}

@test "discarding the git state does not drop a commit that came meanwhile" {
	make_repo
	jail_open -s s
	in_jail 'git commit -q --allow-empty -m Seen'
	assert_fails racing 'git branch later' discard .git
	assert_contains "$(in_jail 'git branch')" later
}
