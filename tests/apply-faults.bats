#!/usr/bin/env bats
# Apply is all or nothing, wherever it is stopped.

load helpers
load apply

@test "apply fails at each step" {
	break_at_each_step fail apply
}

@test "apply is killed at each step" {
	break_at_each_step kill apply
}
