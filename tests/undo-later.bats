#!/usr/bin/env bats
# Undo and gc in a session that has gone on working.

load helpers
load apply

@test "undoing a discard restores files into a folder that was made again, removed or renamed" {
	jail 'mkdir remade removed renamed; touch remade/a removed/a removed/b renamed/a renamed/b'
	cowl discard remade removed/a renamed/a
	jail 'mkdir remade; touch remade/b; rm -r removed; mv renamed new'
	cowl undo
	assert_lines "$(changes)" 'added new/a' 'added new/b' 'added remade/a' 'added remade/b' 'added removed/a'
}

@test "undoing a discard merges with later edits, and keeps later files in a deleted folder" {
	mkdir folder
	touch folder/old
	make_repo
	jail "$(set_line 2 dropped); rm -r folder"
	cowl discard .
	jail "$(set_line 19 later); touch folder/new"
	cowl undo
	assert_lines "$(jail 'grep "[a-z]" numbers.txt; ls folder')" dropped later new
	cowl apply -m Work
	assert_lines "$(words; ls folder)" dropped later new
}

@test "undoing a discard changes nothing if later work is in the way" {
	make_repo
	for later in "$(set_line 2 later)" 'echo later >new' 'touch folder' 'rm numbers.txt'; do
		jail --new "$(set_line 2 dropped); echo dropped >new; mkdir folder; touch folder/a other"
		cowl discard -s "$(json .session status)" .
		jail "$later"
		before=$(jail_tree)
		assert_refused 'do not merge' cowl undo
		assert_equal "$(jail_tree)" "$before"
	done
}

@test "undoing the discard of commits does not displace later commits" {
	make_repo
	jail 'git commit -q --allow-empty -m Dropped'
	cowl discard .git
	jail 'git status >/dev/null'
	cowl undo
	assert_equal "$(jail 'git log -1 --format=%s')" Dropped
	cowl discard .git
	jail 'git commit -q --allow-empty -m Later'
	assert_refused refs/heads/main cowl undo
	assert_equal "$(jail 'git log -1 --format=%s')" Later
}

@test "undo after the session renamed an applied folder leaves no conflict" {
	mkdir old
	seq 3 | tee old/edited old/kept >old/deleted
	make_repo
	jail -s work 'mkdir made; echo a >made/a; echo 4 >>old/edited; rm old/deleted'
	cowl apply -m First
	jail -s work 'mv made made2; mv old old2'
	expected=$(jail_tree)
	cowl undo
	assert_equal "$(json '[.changes[].conflict] | any' status)" false
	assert_equal "$(jail_tree)" "$expected"
	cowl apply -m Second
	assert_equal "$(host_tree)" "$expected"
}

@test "gc keeps a session with a commit on no branch, also after another round" {
	make_repo
	jail -s stray 'git checkout -q --detach; git commit -q --allow-empty -m Stray; git checkout -q main; touch a'
	cowl apply -m First
	jail -s spent 'touch b; git add b; git commit -qm Spent'
	cowl apply
	assert_equal "$(json '.removed[].session' gc --all)" spent
	jail -s stray 'touch c; git add c; git commit -qm Second'
	assert_contains "$(cowl apply)" '(Stray), which is on no branch'
	assert_equal "$(json '.removed[].session' gc --all)" ''
	assert_contains "$(jail -s stray 'git fsck --no-reflogs --no-progress')" 'dangling commit'
}
