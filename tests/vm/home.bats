#!/usr/bin/env bats
# What depends on the file system of the home and the project. scripts/vm runs this file on several.
# shellcheck disable=SC2016
load ../helpers

@test "every kind of change is applied and undone" {
	mkdir -p old/deep kept
	echo a | tee old/deep/a kept/b kept/c gone >/dev/null
	head -c 3M /dev/urandom >large
	make_repo
	local before after
	before=$(host_tree)
	jail 'mv old new; rm gone; echo more >>kept/b; chmod +x kept/c; ln -s kept link; ln large second
		echo x | dd of=large bs=1 seek=2000000 conv=notrunc status=none; rm numbers.txt; mkdir numbers.txt; touch numbers.txt/in'
	after=$(jail_tree)
	assert_equal "$(host_tree)" "$before"
	cowl apply -m All
	assert_equal "$(host_tree)" "$after"
	assert_equal "$(git status --porcelain; changes)" ''
	cowl undo
	assert_equal "$(host_tree)" "$before"
}

@test "a running session follows the host, keeps its base, and rolls back" {
	make_repo
	echo one >followed
	jail_open
	in_jail 'cat followed; sed -i 1d numbers.txt'
	cowl checkpoint first
	echo two >followed
	echo 21 >>numbers.txt
	eventually in_jail 'grep -q two followed'
	in_jail 'rm numbers.txt'
	cowl rollback first
	assert_equal "$(in_jail 'head -n 1 numbers.txt')" 2
	jail_wait
	cowl apply -m Both numbers.txt
	assert_file numbers.txt "$(seq 2 21)"
	cowl discard
	assert_equal "$(json '.sessions | length' list)" 0
}

@test "no spelling of its name shows a secret or writes a protected file" {
	mkdir ~/.ssh private
	echo canary | tee ~/.ssh/config.key ~/.netrc private/notes >/dev/null
	echo fixed >rules
	run jail --home full --hide private --protect rules \
		'cat ~/.SSH/config.key ~/.NETRC PRIVATE/notes Private/NOTES || echo x >RULES || true'
	assert_lacks "$output" canary
	run cowl apply
	assert_file rules fixed
}

@test "a file that is renamed to another case is not lost" {
	echo one >Direct
	echo two >around
	echo three >Edited
	jail 'perl -e "rename(q(Direct), q(DIRECT)) and rename(q(around), q(x)) and rename(q(x), q(AROUND)) or die"
		rm Edited; echo four >EDITED'
	run cowl apply
	assert_lines "$(cat [Dd]* [Aa]* [Ee]*)" one two four
}

@test "new files whose names differ only in case lose nothing" {
	echo host >Readme
	jail 'echo one >new; echo two >NEW; echo session >>README'
	run cowl apply
	assert_lines "$(jail 'cat new NEW; tail -n 1 README')" one two session
	assert_contains "$(cat Readme)" host
}
