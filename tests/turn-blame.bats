#!/usr/bin/env bats
# One turn at a time: --turn, blame by line, and commands as the agent meant them.
# shellcheck disable=SC2016

load helpers

# turn PROMPT SCRIPT
turn() { jail --env "PROMPT=$1" "cowl turn begin \"\$PROMPT\"; $2; cowl turn end"; }
# origins FILE: "TEXT:TURN" for each line, with - for the user.
origins() { json '[.lines[] | "\(.text):\(.turn // "-")"] | join(" ")' blame --lines "$1"; }

@test "diff, status and log show one turn alone" {
	make_repo
	turn first 'echo 1 >a; git add a; git commit -qm First'
	turn second 'echo 2 >>a; mv numbers.txt n; git add -A; git commit -qm Second; echo x >.envrc'
	turn third 'rm a n'
	assert_lines "$(changes project --turn 2)" 'added .envrc' 'modified a' 'renamed n'
	assert_equal "$(json '.commits[].subject' status --turn turn-2)" Second
	assert_equal "$(json '.commits[].subject' diff --commits --turn 2)" Second
	assert_equal "$(json '[.changes[].risk] | join("")' status --turn 3)" ''
	assert_contains "$(cowl status --turn 2)" ': second'
	assert_contains "$(cowl diff --turn 2 a)" $'\n 1\n+2'
	assert_equal "$(jail 'cowl diff --turn 2')" "$(cowl diff --turn 2)"
	assert_lines "$(json '"\(.turn) \(.op) \(.path)"' log --turn 3)" '3 delete a' '3 delete n'
	assert_lacks "$(cowl log --commands --turn 3)" 'git add -A;'

	patch=$(cowl diff --turn 2)
	cowl apply --allow-risky -m rest
	assert_equal "$(cowl diff --turn 2)" "$patch"
	assert_status 1 cowl diff --turn 4
	assert_status 2 cowl status --turn 0
	assert_status 2 cowl diff --turn 1 --from start
}

@test "a line keeps its turn however the file is saved or moved" {
	mkdir d
	printf '%s\n' a b c >d/f
	turn append 'echo d >>d/f'
	turn rewrite 'printf "%s\n" a B c d >d/f'
	turn replace 'sed s/c/C/ d/f >tmp; rm d/f; mv tmp d/f'
	turn pieces 'cp d/f old; { head -n 1 old; echo e; tail -n 3 old; } >d/f'
	turn move 'mv d e; mv e/f e/g'
	turn 'there and back' 'cp e/g old; sed -i /B/d e/g; cp old e/g'
	assert_equal "$(origins e/g)" 'a:- e:4 B:2 C:3 d:1'
	assert_equal "$(json '.lines[0].command, .lines[3].command[0]' blame --lines e/g)" $'null\nmv'
	assert_matches "$(cowl blame --lines e/g)" $'^ +1  a\nturn 4, sh -ec .* 2  e\n'
}

@test "lines keep their turns through a revert, a rollback, a sync and an apply" {
	printf '%s\n' a b c d e f g h i >f
	make_repo
	turn one 'sed -i s/a/A/ f'
	turn two 'sed -i "s/A/AA/; /c/d" f'
	turn three 'sed -i s/f/F/ f'
	cowl revert turn-2
	assert_equal "$(origins f)" 'A:1 b:- c:- d:- e:- F:3 g:- h:- i:-'
	cowl rollback turn-2
	assert_equal "$(origins f)" 'AA:2 b:- d:- e:- f:- g:- h:- i:-'
	sed -i s/i/mine/ f
	cowl sync
	turn four 'sed -i s/^e/E/ f'
	cowl apply -m all
	echo later >>f
	assert_equal "$(origins f)" 'AA:2 b:- d:- E:4 f:- g:- h:- mine:- later:-'
}

@test "a discarded file is all the user's again" {
	echo a >f
	turn there 'echo b >f'
	turn back 'echo a >f'
	turn again 'echo c >>f'
	cowl discard f
	assert_equal "$(origins f)" 'a:-'
}

@test "blame by line says why a path has none" {
	echo mine >untouched
	jail 'mkdir d; head -c 99 /dev/zero >binary; touch empty; printf "\033[2Jno end" >odd'
	assert_equal "$(origins untouched) $(origins empty)" 'mine:- '
	assert_contains "$(cowl blame --lines odd)" '\x1b[2Jno end'
	for pair in 'd:is no file' 'binary:is binary' 'absent:has no file'; do
		assert_status 1 cowl blame --lines "${pair%:*}"
		assert_contains "$output" "${pair#*:}"
	done
}

@test "a command is shown without the wrapper of the agent's shell" {
	meant="echo \"it's\" >>out"
	cp -r "$BATS_TEST_DIRNAME/fuzz/seeds/shell_wrappers" wrappers
	for wrapper in wrappers/*; do
		cowl run -q --new -- bash -c "$(<"$wrapper")" 2>/dev/null || true
		assert_equal "$(json '.command[2]' blame out)" "$meant"
		assert_matches "$(json '.turns[0].prompt' turns)" "^bash -c 'echo .* >>out'$"
	done
	for shell in '/bin/sh -c' 'bash -lc'; do
		jail --new --env "MEANT=$meant" "$shell \"\$MEANT\"; true"
		assert_matches "$(cowl blame out)" "^#[0-9]+ $meant  \\(turn 1\\)"
		assert_contains "$(cowl log --commands)" "  $meant"
	done
}

@test "a write belongs to its tool call, though calls overlap and one process makes the edits" {
	cowl run -q -- python3 - <"$BATS_TEST_DIRNAME/aids/parallel_agent.py"
	assert_lines "$(json 'select(.op == "create" or .op == "mkdir") | "\(.path) \(.turn) \(.tool) \(.tool_command)"' log)" \
		'alone 1 Write null' 'alone.tmp.1 2 Edit null' 'new 2 Write null' 'new/.envrc 2 Write null' \
		'left 2 Bash cat; touch left' 'right 2 Bash cat; touch right' 'background 2 Bash cat; touch background'
	assert_contains "$(cowl blame left)" '(turn 2, Bash: cat; touch left)'
	assert_contains "$(cowl status)" "written by 'turn 2, Write'"
	cowl export -o - | cowl import -s copy -
	assert_lines "$(cowl blame --lines alone)" 'turn 1, Write  1  one' 'turn 2, Edit   2  2'
}
