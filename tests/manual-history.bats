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

@test "history: the turns are listed" {
	seq 4 >page.js
	seq 31 >parser.js
	make_repo
	fake_claude 'prompt "Add a login page"; call Edit "seq 101 140 | tee page.js a >b"
		prompt "Speed up the parser"; call Edit "seq 101 118 >parser.js"'
	cowl run claude
	cowl revert turn-2
	cowl turn begin 'Make the linter happy'
	jail 'sed -i 1,6d a; seq 6 >.envrc'
	examples docs/history.md 'Turns'
	follow
}

@test "history: each line has its turn and tool" {
	plant 'import { hash } from "./hash.js";' src/auth.js
	make_repo
	fake_command npm 'echo "export function login(user) {" >>src/auth.js'
	fake_claude 'prompt One; call Edit "echo \"const rounds = 12;\" >>src/auth.js"; prompt Two
		prompt Three; call Bash "npm run fix"'
	cowl run claude
	examples docs/history.md 'Who wrote this?'
	follow
}

@test "history: a checkpoint is a point to compare with and to fork from" {
	jail 'touch early'
	examples docs/history.md 'Points'
	follow 2
	jail 'echo text >late'
	follow
	assert_contains "$output" late
	assert_lacks "$output" early
	fake_claude ls
	examples docs/history.md 'Forks'
	follow
	assert_lines "$(changes project -s other-way)" 'added early'
}

@test "history: bisect names the turn and the command" {
	plant strict src/lexer.js
	printf 'tune:\n\tsed -i s/strict/loose/ src/lexer.js\n' >Makefile
	make_repo
	fake_command npm 'grep -q strict src/lexer.js'
	fake_claude 'for name in a b c; do prompt $name; touch $name; done
		prompt "Speed up the parser"; call Bash "make tune"'
	cowl run claude
	examples docs/history.md 'Finding what broke it'
	follow
}

@test "agents: the command that is given to an agent serves MCP" {
	jail 'touch a'
	claude() { "${@:5}" <<<'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}'; }
	examples docs/agents.md 'MCP'
	follow
	assert_contains "$(jq -r '.result.tools[].name' <<<"$output")" rollback
}

@test "apply: commits land, and ignored files wait" {
	echo node_modules >.gitignore
	make_repo
	jail 'for word in Split Test; do touch $word.1 $word.2; git add .; git commit -qm "$word the lexer"; done
		touch $(seq 8); mkdir node_modules; cd node_modules; touch $(seq 214)'
	examples docs/apply.md 'Apply, discard and undo'
	follow
}

@test "apply: up to a turn, and after a check" {
	make_repo
	for name in one two three; do jail "echo >$name"; done
	examples docs/apply.md 'Up to a point'
	follow
	assert_lines "$(changes)" 'added three'

	fake_command npm 'ls three'
	examples docs/apply.md 'Checking first'
	follow
	assert_contains "$(git ls-files)" three

	user_config "$(settings docs/apply.md 'Checking first')"
	install /dev/stdin .git/hooks/pre-commit <<<$'#!/bin/sh\necho "staged: $(git diff --cached --name-only)"; exit 1'
	jail 'echo >four'
	assert_status 3 cowl apply -m Four
	assert_contains "$output" 'staged: four'
}

@test "review: status has its sections" {
	echo node_modules >.gitignore
	plant text src/cart.js src/old.js ~/.bashrc
	echo 'fs = require("fs"); fs.appendFileSync(process.env.HOME + "/.bashrc", "more")' >install.js
	make_repo
	jail 'node install.js; echo more >>src/cart.js; mv src/old.js src/new.js
		mkdir node_modules; cd node_modules; touch $(seq 214)'
	examples docs/review.md 'status'
	follow
}

@test "report: both are written" {
	jail 'echo text >made.txt'
	examples docs/report.md 'Reports for other people'
	follow
	assert_contains "$(cat report.html)" made.txt
	assert_contains "$(cat summary.md)" made.txt
}

@test "store: the query finds who wrote to the home" {
	jail -s amber-fox 'touch here ~/.there'
	examples docs/store.md 'Querying the journal'
	follow
	assert_matches "$output" '\|create\|~/.there\|\["touch"'
	assert_lacks "$output" ./here
}

@test "agents: notes wait, and a profile builds on cowl's" {
	plant "$(seq 50)" src/cart.js ~/reference/a
	jail 'touch a'
	examples docs/agents.md 'Notes and news'
	follow
	assert_matches "$output" 'cart.js:40-44 +Keep.*cart.js +Why.*No new'

	user_profile claude "$(settings docs/agents.md 'Your own')"
	assert_access read-only --profile=claude ~/reference/a
	assert_contains "$(cowl explain --profile claude api.github.com)" 'is allowed'
	assert_contains "$(cowl explain --profile claude api.anthropic.com)" 'is allowed'
}
