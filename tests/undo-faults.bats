#!/usr/bin/env bats
# Undo is all or nothing, wherever it is stopped.

load helpers
load apply

@test "undo fails at each step" {
	break_at_each_step fail undo
}

@test "undo is killed at each step" {
	break_at_each_step kill undo
}
