#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2088
# What lands is what was shown, and status and apply have one verdict on conflicts.

load helpers
load apply

conflicts() { json '.changes | sort_by(.path)[] | select(.conflict) | .path' status; }

@test "for random sessions and selections, diff, status and review cover what apply lands" {
	python3 "$BATS_TEST_DIRNAME/aids/shown_model.py" 1 "${SHOWN_SEEDS:-2}" 3>&-
}

@test "a stray NUL hides no text, and --text shows any file" {
	printf '#!/bin/sh\necho building\n' >build.sh
	make_repo
	git clone -q . "$OUTSIDE/copy"
	jail 'printf "echo added\n# \0\n" >>build.sh; printf "\0\1words\n" >data'
	assert_lines "$(json '.changes[] | "\(.path) \(.binary)"' diff)" 'build.sh false' 'data true'
	assert_contains "$(cowl diff --text data | tr -d '\0')" words
	cowl diff build.sh | git -C "$OUTSIDE/copy" apply
	cowl apply -m Work
	cmp build.sh "$OUTSIDE/copy/build.sh"
}

@test "the user's edit follows a rename or a new mode, in status, sync and apply" {
	seq 20 | tee moved >tool
	make_repo
	jail 'mv moved arrived; chmod +x tool'
	sed -i s/^19$/mine/ moved tool
	chmod go-r tool
	assert_equal "$(conflicts)" ''
	assert_lines "$(jail 'grep -h mine arrived tool')" mine mine
	assert_lines "$(changes)" 'renamed arrived' 'mode tool'
	cowl apply -m Work
	assert_lines "$(words arrived; words tool; stat -c %a tool)" mine mine 711
}

@test "another file in the place of a moved one, or a moved folder that is gone, stops apply too" {
	mkdir folder
	touch folder/a
	echo original >moved
	jail 'mv moved arrived; mv folder renamed'
	echo replacement >moved
	rm -r folder
	assert_lines "$(conflicts)" arrived renamed
	assert_refused '2 changes conflict' cowl apply
}

@test "merge attributes hold for uncommitted files" {
	printf '%s\n' 'news merge=union' 'numbers.txt -merge' >.gitattributes
	echo top >news
	make_repo
	jail "echo session >>news; $(set_line 2 session)"
	echo mine >>news
	edit_line 19 mine
	assert_equal "$(conflicts)" numbers.txt
	cowl apply --no-commit --keep-mine
	assert_lines "$(cat news; words)" top mine session mine
}

@test "status says when the session's commits would stop an apply" {
	make_repo
	jail "$(set_line 2 session); git commit -qam Session; git revert --no-edit HEAD"
	assert_equal "$(json .commit_conflicts status)" '[]'
	git checkout -qb other
	git commit -q --allow-empty -m Mine
	assert_contains "$(cowl status)" 'you have switched to other'
	assert_refused 'you have switched to other' cowl apply
}
