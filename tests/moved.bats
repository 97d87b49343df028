#!/usr/bin/env bats
# Sessions follow a project that is renamed or moved, and only that project.
# shellcheck disable=SC2016

load helpers

move_to() { cd && mv "$PROJECT" "$1" && cd "$1" && PROJECT=$PWD; }

@test "sessions, undo, rules and trust follow the project, whatever its names" {
	mkdir src
	echo private | tee src/one src/two >/dev/null
	echo '{"env": ["MODE=trusted"]}' >.cowl.json
	echo src >.gitignore
	make_repo
	cowl trust
	jail -s applied 'echo b >b'
	cowl apply -m b
	jail -s w 'echo a >a; echo 21 >>numbers.txt'
	cowl deny ./src/one
	cowl deny --save ./src/two
	move_to "$OUTSIDE/"$'new [1] \xff'
	cd src
	assert_status 0 cowl list
	assert_contains "$output" 'its sessions have followed it'
	move_to ~/again
	assert_lines "$(changes)" 'added a' 'modified numbers.txt'
	assert_lines "$(jail 'cat a; ls src; echo $MODE')" a trusted
	assert_lines "$(jail --new 'ls src')" one
	cowl undo
	assert_absent b
	cowl apply -s w -m a
	assert_equal "$(git show HEAD:a)" a
	assert_equal "$(json '[.sessions[].project] | unique[]' list --all)" "$PWD"
}

@test "a copy, and a new folder at any path, take no sessions from a project" {
	make_repo
	jail 'echo a >a'
	cp -a "$PROJECT" ~/copy
	move_to ~/renamed
	mkdir ~/project
	assert_equal "$(json '.sessions | length' list -C ~/copy)" 0
	assert_equal "$(changes)" 'added a'
	assert_equal "$(json '.sessions | length' list -C ~/project)" 0
	cd
	rm -rf renamed
	mkdir other
	assert_equal "$(json '.sessions | length' list -C other)" 0
}

@test "a new folder at the old path leaves the sessions to the renamed one, also if it is used first" {
	jail 'echo a >a'
	move_to ~/renamed
	mkdir ~/project
	jail -C ~/project 'test ! -e a; echo b >b'
	assert_equal "$(changes)" 'added a'
	assert_equal "$(changes project -C ~/project)" 'added b'
}

@test "they follow from before the folder's identity was recorded, but not to a copy" {
	jail 'echo a >a'
	rm "$STATE"/projects/*/identity
	cp -a "$PROJECT" ~/copy
	move_to ~/renamed
	assert_equal "$(json '.sessions | length' list -C ~/copy)" 0
	assert_equal "$(changes)" 'added a'
}

@test "they follow to another disk, also without git" {
	echo one >a
	jail 'echo two >>a'
	move_to "$(mktemp -d /dev/shm/XXXX)/project"
	[[ $(stat -c %d .) != $(stat -c %d ~) ]]
	cowl apply
	assert_file a $'one\ntwo'
	rm -r "${PROJECT%/*}"
}

@test "a session that runs during the move can be stopped, and has lost nothing" {
	make_repo
	jail_open -s w
	in_jail 'echo a >a; echo 21 >>numbers.txt'
	move_to ~/renamed
	assert_status 1 cowl status
	assert_contains "$output" 'cowl stop -s w'
	cowl stop -s w
	assert_lines "$(changes)" 'added a' 'modified numbers.txt'
	cowl apply -m x
	assert_equal "$(tail -n 1 numbers.txt)" 21
}
