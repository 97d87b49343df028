# shellcheck shell=bash
# For the tests of apply, undo and sync.

subjects() { git log --format=%s "$@"; }

# The lines of numbers.txt, or of standard input with -, that are no longer numbers.
words() { grep -v '^[0-9]*$' "${1:-numbers.txt}" || true; }

# set_line NUMBER WORD: a script that puts the word in place of that line of numbers.txt.
set_line() { echo "sed -i $1s/.*/$2/ numbers.txt"; }
edit_line() { sh -c "$(set_line "$@")"; }

# All that an apply may change: files, refs, HEAD and the index.
host_state() {
	host_tree
	[[ -e .git ]] || return 0
	git for-each-ref
	git symbolic-ref -q HEAD || git rev-parse HEAD
	git ls-files --stage
}

# assert_refused PART COMMAND...: it exits 3, says PART, and changes nothing.
assert_refused() {
	local before
	before=$(host_state)
	assert_status 3 "${@:2}" || return
	# shellcheck disable=SC2154
	assert_contains "$output" "$1" || return
	assert_equal "$(host_state)" "$before"
}

# Nothing is left to commit or to apply, and git finds nothing wrong.
assert_settled() {
	assert_equal "$(git status --porcelain)" '' || return
	assert_equal "$(changes)" '' || return
	git fsck --strict --no-dangling --no-progress
}

# break_at_each_step fail|kill apply|undo: over a session with one change of each kind, a commit and a new branch.
break_at_each_step() {
	mkdir gone
	touch gone/file program
	echo old >~/.note
	make_repo
	jail 'git checkout -qb work; echo 21 >>numbers.txt; git commit -qam Work
		rm -r gone; mkdir new; echo new >new/file; chmod +x program; echo new >~/.note'
	python3 "$BATS_TEST_DIRNAME/aids/break_at_each_step.py" "$@" 3>&-
}
