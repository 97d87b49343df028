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

@test "commits that conflict, or a switch of branch, change nothing, and a run goes on" {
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
	assert_equal "$(cowl log --json)" "$journal"
	assert_status 0 jail 'grep session numbers.txt'
	assert_contains "$output" 'goes on without a sync'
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

@test "refs that the host packs are seen after a sync, and after an apply" {
	make_repo
	jail -s work 'git commit -q --allow-empty -m Session'
	git branch other
	git pack-refs --all
	assert_lines "$(jail 'git branch --format="%(refname:short)"')" main other

	cd "$(mktemp -d -p "$HOME")"
	make_repo
	jail -s work 'git commit -q --allow-empty -m Session'
	cowl apply
	git pack-refs --all
	assert_lines "$(jail -s work 'git log --format=%s')" Session 'First commit'
}

@test "the session's edits and commits follow a file that the user has renamed" {
	make_repo
	jail "$(set_line 2 committed); git commit -qam Session; $(set_line 9 loose)"
	git mv numbers.txt between.txt
	git commit -qm Move
	git mv between.txt moved.txt
	git commit -qm 'Move again'
	assert_refused 'cowl sync' cowl apply
	assert_equal "$(jail 'git status --porcelain')" ' M moved.txt'
	cowl apply -m Rest
	assert_equal "$(git show HEAD~:moved.txt | words -)" committed
	assert_lines "$(words moved.txt)" committed loose
	assert_settled
}

@test "the user's edit follows a file whose rename or new mode the session has committed" {
	seq 5 >program
	make_repo
	jail 'git mv numbers.txt moved.txt; chmod +x program; git commit -qam Move'
	edit_line 19 mine
	echo mine >>program
	git commit -qam Mine
	assert_equal "$(json '[.changes[].conflict] | any' status)" false
	assert_lines "$(jail 'grep -h mine moved.txt program; git status --porcelain')" mine mine
}

@test "deleting a file that the user has since committed to is a conflict, and wipes nothing" {
	make_repo
	jail 'git commit -q --allow-empty -m Session; rm numbers.txt'
	edit_line 19 mine
	git commit -qam Mine
	cowl sync
	assert_equal "$(json '.changes[] | [.conflict, .risk]' status)" '[true,null]'
}

@test "a file that was moved and then replaced is still a rename, which the user's edits follow" {
	mkdir old
	seq 20 >old/file
	make_repo
	jail 'git mv old new; sed -i s/^2$/session/ new/file; git commit -qam Move'
	assert_equal "$(changes)" 'renamed new/file'
	sed -i 's/^19$/mine/' old/file
	git commit -qam Mine
	assert_equal "$(jail 'git status --porcelain')" ''
	cowl apply
	assert_lines "$(words new/file)" session mine
	assert_settled
}

@test "a file that the user commits in a folder which the session made, remade or removed shows" {
	mkdir -p remade removed/deep
	touch remade/old removed/deep/old
	make_repo
	for folder in made remade removed/deep; do
		jail --new 'mkdir -p made; touch made/new; rm -r remade removed; mkdir remade; touch remade/new'
		mkdir -p $folder
		touch $folder/mine
		git add $folder
		git commit -qm Mine
		assert_lines "$(jail "git status --porcelain $folder/mine; ls $folder/mine $folder/old 2>/dev/null || true")" \
			$folder/mine
	done
}

@test "a staged hunk stays staged in a file that the user has committed to, and renamed" {
	make_repo
	jail "$(set_line 2 staged); git add numbers.txt; $(set_line 10 unstaged)"
	edit_line 19 mine
	git commit -qam Mine
	assert_lines "$(jail 'git status --porcelain; git show :numbers.txt | grep "[a-z]"')" 'MM numbers.txt' staged mine
	git mv numbers.txt moved.txt
	git commit -qm Move
	assert_lines "$(jail 'git status --porcelain; git show :moved.txt | grep "[a-z]"')" 'MM moved.txt' staged mine
}
