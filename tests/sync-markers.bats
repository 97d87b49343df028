#!/usr/bin/env bats
# cowl sync --markers leaves a conflict in the session, for the agent to settle with git.
# shellcheck disable=SC2016

load helpers
load apply

SETTLE='sed -i "/^[<=>|]/d; /^mine/d" numbers.txt; git add numbers.txt'
CONTINUE='GIT_EDITOR=true git rebase --continue >/dev/null 2>&1'

# The second of the session's three commits conflicts with the user's, and both sides have uncommitted work.
make_conflict() {
	echo old | tee shared dirty >loose
	make_repo
	jail "touch a; git add a; git commit -qm A; $(set_line 5 session)
		git commit -qam Clash --author \"O'Neil <o@example.invalid>\"
		touch b; git add b; git commit -qm B; echo session >loose; touch untracked"
	edit_line 5 mine
	echo mine | tee shared >added
	git add -A
	git commit -qm Mine
	echo mine >dirty
}

@test "the agent finishes the rebase, and apply takes the result" {
	make_conflict
	before=$(host_state)
	assert_equal "$(json '.conflicts[].path' sync --markers)" numbers.txt
	assert_equal "$(host_state)" "$before"
	assert_refused 'middle of a rebase' cowl apply
	assert_lines "$(jail 'git status --porcelain; git log --format=%s')" 'UU numbers.txt' '?? untracked' \
		A Mine 'First commit'
	jail "$SETTLE; $CONTINUE"
	assert_equal "$(json 'any(.changes[]; .conflict)' status)" false
	cowl apply -m Rest
	assert_lines "$(git log --format='%s %an')" 'Rest Tester' 'B Tester' "Clash O'Neil" 'A Tester' 'Mine Tester' \
		'First commit Tester'
	assert_lines "$(words; cat shared added dirty loose; git status --porcelain)" session mine mine mine session ' M dirty'
}

@test "an abort leads back to the session as it was" {
	make_conflict
	cowl sync --markers
	assert_lines "$(jail 'git rebase --abort 2>/dev/null; git log --format=%s; cat loose shared')" \
		B Clash A 'First commit' session old
	assert_status 3 cowl apply
	cowl apply --take-session -m Rest
	assert_lines "$(words; cat shared added dirty)" session mine mine mine
}

@test "after a switch of branch, the commits move to the user's new one" {
	make_repo
	jail 'touch a; git add a; git commit -qm A'
	git checkout -qb other
	git commit -q --allow-empty -m Other
	cowl sync --markers
	jail "$(set_line 5 session); git commit -qam Clash"
	git checkout -qb third
	edit_line 5 mine
	git commit -qam Mine
	cowl sync --markers
	jail "$SETTLE; $CONTINUE"
	cowl apply
	assert_lines "$(subjects third)" Clash A Mine Other 'First commit'
	assert_lines "$(subjects main && subjects other)" 'First commit' Other 'First commit'
	assert_settled
}

@test "a conflict in uncommitted work gets markers, which no apply commits" {
	make_repo
	jail "$(set_line 5 session)"
	edit_line 5 mine
	git commit -qam Mine
	cowl sync --markers
	assert_equal "$(jail 'git status --porcelain')" 'UU numbers.txt'
	assert_refused 'still in conflict' cowl apply -m Work
	jail "$SETTLE; sed -i /^5$/d numbers.txt"
	cowl apply -m Work
	assert_equal "$(words)" session
	assert_settled
}

@test "a session on a branch is rebased on that branch" {
	make_repo
	git branch feature
	jail --branch feature "$(set_line 5 session); git commit -qam Clash"
	git checkout -q feature
	edit_line 5 mine
	git commit -qam Mine
	git checkout -q main
	cowl sync --markers
	jail "$SETTLE; $CONTINUE"
	cowl apply
	assert_lines "$(subjects feature)" Clash Mine 'First commit'
	assert_equal "$(jail 'git status --porcelain')" ''
}

@test "a branch of the session's own is rebased on the one that the user has switched to" {
	make_repo
	jail "git checkout -qb feature; $(set_line 5 session); git commit -qam Clash"
	git checkout -qb other
	edit_line 5 mine
	git commit -qam Mine
	cowl sync --markers
	jail "$SETTLE; $CONTINUE"
	cowl apply
	assert_lines "$(subjects feature)" Clash Mine 'First commit'
}

@test "markers in a repository outside the project are not committed either" {
	make_repo
	mkdir "$OUTSIDE/lib"
	(cd "$OUTSIDE/lib" && make_repo)
	jail --write "$OUTSIDE/lib" "cd '$OUTSIDE/lib'; $(set_line 5 session)"
	(cd "$OUTSIDE/lib" && edit_line 5 mine && git commit -qam Mine)
	cowl sync --markers
	assert_refused 'still in conflict' cowl apply --all -m Work
}
