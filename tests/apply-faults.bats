#!/usr/bin/env bats
# Apply is all or nothing, wherever it is stopped.

load helpers
load apply

# Each test runs cowl some 250 times.
export BATS_TEST_TIMEOUT=400

@test "apply fails at each step" {
	break_at_each_step fail apply
}

@test "apply is killed at each step" {
	break_at_each_step kill apply
}
