#!/usr/bin/env bats
# The examples of the pages on reading a session and landing its work. manual.bash says how they are run.
# shellcheck disable=SC2016,SC2154

load helpers
load manual

@test "branches: the agent finishes a rebase" {
	plant start src/lexer.c
	make_repo
	jail 'echo theirs >src/lexer.c; git commit -qam Theirs'
	echo mine >src/lexer.c
	git commit -qam Mine
	fake_claude 'echo both >src/lexer.c; git add src; GIT_EDITOR=true git rebase --continue'
	examples docs/branches.md 'Letting the agent settle a conflict'
	follow
	assert_lines "$(git log --format=%s)" Theirs Mine 'First commit'
	assert_file src/lexer.c both
}

@test "branches: two rounds go to one branch" {
	make_repo
	jail 'echo one >parser.c'
	fake_claude 'echo two >>parser.c'
	examples docs/branches.md 'Putting the work on a branch'
	follow
	assert_lines "$(git log --format=%s parser)" 'Handle comments' 'Add the parser' 'First commit'
	assert_absent parser.c
}

@test "branches: a tied session lands on its branch" {
	make_repo
	fake_claude 'git branch --show-current >parser.c'
	examples docs/branches.md 'A session on its own branch'
	follow
	assert_equal "$(git show parser:parser.c)" parser
	assert_absent parser.c
}
