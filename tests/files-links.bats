#!/usr/bin/env bats
# Files with several names, and files with none.
# shellcheck disable=SC2016

load helpers

@test "a new hard link to a host file is applied as a link, and stays one in the jail" {
	mkdir d
	echo small >small
	head -c 5M /dev/zero >large
	ln -s target symlink
	local before
	before=$(stat -c %i small large symlink)
	jail 'ln small d/small; ln small third; ln large d/large; ln -P symlink d/symlink'
	cowl apply
	assert_equal "$(stat -c %i small large symlink)" "$before"
	assert_equal "$(stat -c %i d/small d/large d/symlink)" "$before"
	assert_lines "$(stat -c %h small large)" 3 2
	assert_lines "$(jail -s "$(basename "$(session_folder)")" 'echo more >>third; cat small')" small more
	cowl undo
	assert_lines "$(stat -c %h small large)" 1 1
	assert_file small small
}

@test "a link to a file that the user has changed since has the session's bytes, and leaves the user's alone" {
	echo old >a
	jail 'ln a b'
	echo new >a
	cowl apply b
	assert_lines "$(cat a b)" new old
}

@test "a host file that is linked and then written is applied as one file" {
	echo old >a
	jail 'ln a b; echo new >>b'
	cowl apply
	assert_equal "$(stat -c %i a)" "$(stat -c %i b)"
	assert_lines "$(cat a)" old new
}
