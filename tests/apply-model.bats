#!/usr/bin/env bats
# A few seeds of the model tests of apply, sync and undo.

load helpers

@test "apply gives the tree that the jail saw, and undo the tree before" {
	python3 "$BATS_TEST_DIRNAME/aids/apply_model.py" 1 3 3>&-
}

@test "rounds of git work on both sides agree with plain git, and lose nothing" {
	python3 "$BATS_TEST_DIRNAME/aids/git_model.py" 1 2 3>&-
}
