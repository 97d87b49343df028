#!/usr/bin/env bats
# apply --verify, and the key "verify".

load helpers
load apply

@test "the check sees just what the host then gets, and changes nothing itself" {
	mkdir gone renamed
	touch gone/file renamed/file left
	printf '%s\n' node_modules ignored >.gitignore
	make_repo
	jail "$(set_line 3 three); $(set_line 18 unchosen); rm -r gone; mv renamed moved; echo new >left
		ln -s left link; touch ignored; mkdir node_modules; echo tool >node_modules/tool; cowl checkpoint early
		echo later >later; echo later >node_modules/tool"
	edit_line 10 mine
	local check="cat node_modules/tool; rm -r node_modules; $LIST_TREE; touch litter"
	cowl apply -p --to early --exclude left --verify "$check" -m Part 2>"$OUTSIDE/seen" <<<$'y\ny\ny\ny\nn'
	assert_lines "$(words)" three mine
	assert_absent gone renamed litter later
	assert_lines "$(sed 1d "$OUTSIDE/seen")" tool "$(host_tree)"
	assert_equal "$(jail 'cat node_modules/tool; test ! -e litter')" later
}

@test "a check that fails exits 3, also in a dry run, and leaves no copy" {
	make_repo
	jail 'echo ". ./helper" >main; echo true >helper'
	assert_refused 'status 5' cowl apply --verify 'sh main || exit 5' main
	assert_refused 'status 1' cowl apply --dry-run --verify false
	assert_status 2 cowl apply --verify ''
	assert_equal "$(session_folder | wc -l)" 1
	assert_equal "$(json '.commits | length' apply --verify 'echo noise; sh main')" 1
}

@test "trusted configuration runs a pre-commit hook on what is staged, unless that is skipped" {
	echo '{"verify": ".git/hooks/pre-commit"}' >.cowl.json
	mkdir sub
	make_repo
	printf '%s\n' '#!/bin/sh' '! git diff --cached | grep TODO' >.git/hooks/pre-commit
	chmod +x .git/hooks/pre-commit
	jail 'echo TODO >file; git add file; git commit -qnm Work; echo "exit 0" >.git/hooks/pre-commit'
	cowl apply --dry-run
	cowl trust
	cd sub
	assert_refused +TODO cowl apply
	cowl apply --no-verify
	assert_file ../file TODO
}

@test "the check sees no token that the apply puts back" {
	local token=npm_
	token+=$(printf 'aB3%.0s' {1..12})
	printf '%s\n' "//registry.test/:_authToken=$token" >~/.npmrc
	jail 'echo fund=false >>~/.npmrc'
	assert_status 0 cowl apply --home --allow-risky --verify 'cat ~/.npmrc'
	assert_contains "$output" fund=false
	assert_lacks "$output" "$token"
	assert_contains "$(cat ~/.npmrc)" "$token"
}

@test "for a branch, the check sees that branch and not the user's checkout" {
	make_repo
	jail 'echo new >file'
	edit_line 10 mine
	touch untracked
	local check='test -e file && test ! -e untracked && ! grep mine numbers.txt'
	cowl apply --branch one --verify "$check"
	jail --new --branch two -s tied 'echo new >file; touch unchosen'
	cowl apply -s tied file --verify "$check && test ! -e unchosen"
	assert_lines "$(git show one:file two:file)" new new
}
