#!/usr/bin/env bats
# apply --to: the session as it was at a point.

load helpers
load apply

# step NAME SCRIPT: a run, and a checkpoint after it.
step() { jail "$2" && cowl checkpoint "$1"; }

@test "points are applied one after the other, and undone one by one" {
	make_repo
	step one "$(set_line 3 three); mkdir new; echo first >new/file; echo brief >brief"
	step two "$(set_line 3 drei); echo second >new/file; rm brief"
	step three 'mv new moved; echo last >last'
	local start seen
	start=$(host_state) seen=$(jail_tree)
	cowl apply --to one -m One
	assert_lines "$(words; cat new/file brief)" three first brief
	assert_matches "$(cowl apply --to two -m Two)" 'up to point [0-9]+ \(two\)'
	assert_lines "$(words; cat new/file)" drei second
	assert_absent brief last
	assert_equal "$(git status --porcelain)" ''
	assert_contains "$(cowl apply --to one)" 'Nothing to apply'
	assert_equal "$(jail_tree)" "$seen"
	cowl apply -m Three
	assert_equal "$(host_tree)" "$seen"
	assert_lines "$(subjects)" Three Two One 'First commit'
	assert_settled
	for _ in 1 2 3; do cowl undo; done
	assert_equal "$(host_state)" "$start"
	assert_equal "$(jail_tree)" "$seen"
}

@test "commits after the point stay pending, in a running session too" {
	make_repo
	jail_open
	in_jail "$(set_line 3 three); git commit -qam First; echo loose >loose; cowl checkpoint one"
	in_jail "$(set_line 4 four); git add -A; git commit -qm Second; cowl checkpoint two"
	in_jail "$(set_line 5 five); git commit -qam Third"
	local first
	first=$(in_jail 'git rev-parse HEAD~2')
	cowl apply --to one -m Loose
	assert_equal "$(git rev-parse HEAD~)" "$first"
	assert_equal "$(words)" three
	cowl apply --to two
	assert_lines "$(words)" three four
	jail_wait
	cowl apply
	assert_lines "$(subjects)" Third Second Loose First 'First commit'
	assert_settled
}

@test "an edit of the user's that a sync took in after the point is kept on both sides" {
	make_repo
	step one "$(set_line 3 three)"
	edit_line 10 mine
	git commit -qam Mine
	step two "$(set_line 3 drei)"
	cowl apply --to one -m One
	assert_lines "$(words)" three mine
	assert_lines "$(cowl diff | grep '^[-+][a-z]')" -three +drei
	cowl apply --to two -m Two
	assert_lines "$(words)" drei mine
	assert_settled
}

@test "a discard since the point holds, and a rollback stays pending" {
	make_repo
	step one "$(set_line 3 three); echo kept >kept; mkdir junk; echo junk >junk/file; git commit -qam Work"
	cowl discard junk
	cowl rollback start
	cowl apply --to one -m Rest
	assert_absent junk
	assert_lines "$(subjects)" Rest Work 'First commit'
	assert_lines "$(changes)" 'deleted kept' 'modified numbers.txt'
	assert_equal "$(jail 'git rev-parse --is-inside-work-tree; ! grep three numbers.txt')" true
	cowl undo
	assert_equal "$(changes)" ''
}

@test "a point can be applied to the session's branch, by path, and without git" {
	echo old >file
	step one 'echo one >file; echo other >other'
	step two 'echo two >file'
	assert_fails cowl apply --to absent
	cowl apply --to one file
	assert_file file one
	assert_lines "$(changes)" 'modified file' 'added other'
	cowl discard
	make_repo
	jail --branch work 'echo 1 >a; git add a; git commit -qm One; cowl checkpoint one; echo 2 >a'
	cowl apply --to one
	assert_equal "$(git show work:a)" 1
	cowl apply -m Two
	assert_lines "$(subjects work; git show work:a)" Two One 'First commit' 2
}

@test "files that were moved, and then moved again, are applied point by point" {
	mkdir old
	echo one >old/one
	echo two >old/two
	make_repo
	step one 'mv old new'
	step two 'mv new/one top; chmod +x new/two'
	step three 'rm top; touch last'
	cowl apply --to one
	assert_equal "$(json .pending.project apply --to two)" 2
	assert_lines "$(cat top new/two; git ls-files)" one two new/two numbers.txt top
	test -x new/two
	cowl apply
	assert_settled
}

@test "a folder's applied move can be reverted, and so can a later edit in it" {
	mkdir -p old/deep
	echo one | tee old/one old/gone >old/deep/two
	make_repo
	local first second
	first=$(host_tree)
	step one 'mv old new; rm new/gone; touch new/deep/made'
	second=$(jail_tree)
	step two 'echo more >>new/one; mv new/deep top'
	cowl apply
	cowl revert turn-2
	assert_equal "$(jail_tree)" "$second"
	cowl revert turn-1
	cowl apply
	assert_equal "$(host_tree)" "$first"
}

@test "the revert of an applied move is refused if its old or new path had other files, and works after an undo" {
	mkdir old other
	touch old/one other/two
	make_repo
	local first move
	first=$(host_tree)
	for move in 'mv old new; mkdir old; touch old/made' 'rm -r other; mv old other'; do
		jail --new "$move"
		cowl apply
		assert_status 3 cowl revert turn-1
		assert_contains "$output" "move of 'old"
		cowl undo
		cowl revert turn-1
		assert_equal "$(jail_tree)" "$first"
	done
}

@test "a folder whose move was applied keeps its files in a rollback" {
	mkdir -p old/deep
	touch old/one old/deep/two
	make_repo
	step one 'mv old new; touch new/deep/made'
	step two 'touch late'
	cowl apply --to one
	assert_equal "$(json .turn bisect -q sh -c 'test -e new/one && test ! -e late')" 2
	local seen entry
	seen=$(jail_tree)
	entry=$(json .seq rollback one)
	assert_equal "$(jail_tree)" "$(host_tree)"
	cowl rollback "$entry"
	assert_equal "$(jail_tree)" "$seen"
}

@test "a later commit of the agent's builds on what an earlier point has put on the host" {
	make_repo
	step one "$(set_line 3 three); echo 1 >file"
	step two "$(set_line 3 drei); echo 2 >>file; git add -A; git commit -qm Agent"
	step three "$(set_line 3 trois)"
	cowl apply --to one -m One
	jail true
	cowl apply --to two
	assert_lines "$(git show HEAD:numbers.txt | words -; git show HEAD:file)" drei 1 2
	cowl apply -m Three
	assert_lines "$(subjects)" Three Agent One 'First commit'
	assert_settled
}

@test "random turns arrive point by point" {
	# shellcheck disable=SC2046
	python3 "$BATS_TEST_DIRNAME/aids/apply_points.py" $(seq "${POINT_SEEDS:-4}") 3>&-
}
