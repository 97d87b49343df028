#!/usr/bin/env bats
# The user goes on working while a session is open.

load helpers
load apply

@test "files are merged, and a conflict keeps the session's version" {
	echo old | tee clash same >held
	make_repo
	jail "$(set_line 2 session); echo session >clash; echo new >same; echo old >held"
	edit_line 19 mine
	echo mine | tee clash >held
	echo new >same
	before=$(host_state)
	assert_equal "$(json '.conflicts[].path' sync)" clash
	assert_equal "$(host_state)" "$before"
	assert_lines "$(jail 'grep -h "[a-z]" numbers.txt clash held')" session mine session mine
	assert_lines "$(json '.changes[] | "\(.path) \(.conflict)"' status | sort)" 'clash true' 'numbers.txt false'
}

@test "commits, branches, staging and stashes follow the host's commits" {
	make_repo
	git branch old
	git pack-refs --all
	jail "touch idea; git stash -qu; git branch -qD old; git checkout -qb feature
		$(set_line 2 session); git commit -qam Session; touch staged loose; git add staged"
	edit_line 19 mine
	git commit -qam Mine
	git gc -q --prune=now
	assert_lines "$(jail 'git log --format=%s; git status --porcelain; git branch; git stash list | wc -l')" \
		Session Mine 'First commit' 'A  staged' '?? loose' '* feature' '  main' 1
	id=$(jail 'git fsck --no-dangling --no-progress; git branch old main~; git rev-parse HEAD')
	cowl apply -m Rest
	assert_equal "$(git rev-parse HEAD~)" "$id"
	assert_settled
}

@test "a running session is brought up to date, again and again" {
	make_repo
	jail_open
	in_jail "$(set_line 2 session); git commit -qam Session"
	for line in 10 19; do
		edit_line $line mine
		git commit -qam "Line $line"
		cowl sync
	done
	assert_lines "$(in_jail 'git status --porcelain; git log --format=%s')" Session 'Line 19' 'Line 10' 'First commit'
	jail_wait
}

@test "commits that conflict, or a switch of branch, change nothing and stop a run" {
	make_repo
	jail "$(set_line 5 session); git commit -qam Session"
	journal=$(cowl log --json)
	git checkout -qb other
	assert_status 3 cowl sync
	assert_contains "$output" 'switched to other'
	git checkout -q main
	edit_line 5 mine
	git commit -qam Mine
	assert_status 3 cowl sync
	assert_contains "$output" --branch
	assert_status 125 jail true
	assert_contains "$output" --new
	assert_equal "$(cowl log --json)" "$journal"
}

@test "a session that only staged something follows a switch of branch" {
	make_repo
	jail 'touch new; git add new'
	git checkout -qb other
	git commit -q --allow-empty -m Other
	assert_lines "$(jail 'git status --porcelain -b; git log -1 --format=%s')" '## other' 'A  new' Other
}

@test "the host's commit of what it had staged leaves the session clean" {
	make_repo
	touch mine
	git add mine
	jail 'touch new; git add new; git commit -qm New new'
	git commit -qm Mine
	assert_lines "$(jail 'git status --porcelain; git log --format=%s')" New Mine 'First commit'
}

@test "a session in the middle of a merge goes on as it is" {
	make_repo
	jail 'git checkout -qb side; git commit -q --allow-empty -m Side; git checkout -q main
		git merge -q --no-ff --no-commit side'
	git commit -q --allow-empty -m Mine
	assert_refused 'middle of a merge' cowl apply
	jail 'git commit -qm Merge'
	cowl apply
	assert_lines "$(subjects --first-parent)" Merge Mine 'First commit'
}
