#!/usr/bin/env bats
# A few seeds of the model test of apply and undo.

load helpers

@test "apply gives the tree that the jail saw, and undo the tree before" {
	python3 "$BATS_TEST_DIRNAME/aids/apply_model.py" 1 4 3>&-
}
