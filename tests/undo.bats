#!/usr/bin/env bats
# Discard and undo.

load helpers
load apply

@test "undo restores the index and untracked files, and goes back in order" {
	make_repo
	edit_line 19 staged
	git add numbers.txt
	echo mine >draft
	before=$(host_state)
	jail -s work "$(set_line 2 session); rm draft; touch dropped"
	cowl discard dropped
	cowl apply -m Work --allow-risky
	git status >/dev/null
	cowl discard
	cowl undo
	cowl undo
	assert_equal "$(host_state)" "$before"
	cowl undo
	assert_lines "$(changes)" 'deleted draft' 'added dropped' 'modified numbers.txt'
	assert_status 1 cowl undo
	assert_contains "$output" 'no apply or discard'
}

@test "undo refuses a later edit, commit or staging, but not a touch or a new file" {
	make_repo
	jail 'echo 21 >>numbers.txt; mkdir folder; touch folder/new'
	cowl apply -m Work
	cp -p numbers.txt "$OUTSIDE/applied"
	printf x | dd of=numbers.txt conv=notrunc status=none
	touch -r "$OUTSIDE/applied" numbers.txt
	assert_refused numbers.txt cowl undo
	echo staged >>numbers.txt
	git add numbers.txt
	cp "$OUTSIDE/applied" numbers.txt
	assert_refused staged cowl undo
	git reset -q
	git commit -q --allow-empty -m Later
	assert_refused "'main' has moved" cowl undo
	git reset -q HEAD~
	touch folder/mine
	cowl undo
	assert_equal "$(git status --porcelain -uall)" '?? folder/mine'
}

@test "undo makes its session current again" {
	jail -s first 'touch a'
	cowl apply
	jail -s second true
	cowl undo
	assert_equal "$(json .session status)" first
	assert_equal "$(jail ls)" a
}

@test "discard takes paths, folders and the home" {
	mkdir folder
	touch folder/a folder/b replaced
	jail 'rm -r folder replaced; mkdir -p replaced new/deep; touch replaced/x new/deep/y kept ~/.note'
	cowl discard folder/a new/deep/y replaced
	cowl discard --home
	assert_lines "$(changes && changes home)" 'deleted folder/b' 'added kept'
	assert_lines "$(jail 'find . -mindepth 1 | sort')" ./folder ./folder/a ./kept ./replaced
}

@test "a running session can lose paths but not be discarded" {
	jail_open
	in_jail 'touch a b'
	assert_status 1 cowl discard
	assert_contains "$output" 'cowl stop'
	cowl discard a
	assert_equal "$(in_jail ls)" b
	jail_wait
}

@test "a discarded session comes back under another name if its own is taken" {
	jail -s work 'touch a'
	cowl apply
	cowl discard
	jail -s work true
	cowl undo
	cowl undo
	assert_absent a
	assert_equal "$(changes)" 'added a'
}

@test "undo does not delete a branch that the user has checked out" {
	make_repo
	jail 'touch a'
	cowl apply --branch aside
	git checkout -q aside
	assert_refused "checked out 'aside'" cowl undo
	git checkout -q main
	cowl undo
	assert_equal "$(git branch --list aside) $(changes)" ' added a'
}

@test "discard gives the session its repository back" {
	make_repo
	jail 'rm -rf .git; touch a'
	cowl discard .git
	assert_lines "$(jail 'git status --porcelain; git log --format=%s')" '?? a' 'First commit'
}

@test "undo keeps what was applied in files and refs that the session has changed again" {
	make_repo
	jail -s work "git checkout -qb work; $(set_line 2 first); git commit -qam First; echo one >new"
	cowl apply -m Second
	jail -s work "$(set_line 19 second); git commit -qam Third; echo two >>new"
	cowl undo
	assert_lines "$(changes)" 'added new' 'modified numbers.txt'
	assert_lines "$(jail 'grep "[a-z]" numbers.txt')" first second
	cowl apply -m Fourth
	assert_lines "$(subjects work)" Fourth Third Second First 'First commit'
	assert_file new $'one\ntwo'
	assert_settled
}

@test "undo after a rollback past the apply keeps the user's work" {
	make_repo
	jail "$(set_line 2 session); git commit -qam Session"
	cowl checkpoint before
	edit_line 19 mine
	git commit -qam Mine
	cowl apply
	cowl rollback before
	cowl undo
	cowl apply
	assert_lines "$(subjects)" Session Mine 'First commit'
	assert_lines "$(words)" session mine
}

@test "discard says when a commit still holds what was dropped" {
	make_repo
	jail 'touch committed loose; git add committed; git commit -qm Work'
	assert_status 0 cowl discard loose
	assert_lacks "$output" --squash
	assert_status 0 cowl discard committed
	assert_contains "$output" --squash
}
