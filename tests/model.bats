#!/usr/bin/env bats
# A few seeds of the model test; scripts/model runs many.
load helpers

model() { TMPDIR=$OUTSIDE python3 -B "$BATS_TEST_DIRNAME/model/check.py" "$@" 3>&-; }

@test "random operations give the errors and the tree of a plain folder" {
	model --seed 1 --seeds 2 --steps 500 --without host_edit kill mark rollback fork
}

@test "so they do among host edits, kills, rollbacks and forks" {
	model --seed 11 --seeds 3 --steps 300
}

@test "so they do while another thread reads the tree" {
	model --seed 21 --seeds 1 --steps 300 --reader
}
