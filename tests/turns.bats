#!/usr/bin/env bats
# Turns: marking and listing them, and what other verbs do to them.
# shellcheck disable=SC2016

load helpers

# turn PROMPT SCRIPT
turn() { jail --env "PROMPT=$1" "cowl turn begin \"\$PROMPT\"; $2; cowl turn end"; }
turns() { json '.turns[] | "\(.number) \(.prompt) \(.files) +\(.added) -\(.removed)"' turns "$@"; }
flags() { json "[.turns[].$1] | join(\" \")" turns "${@:2}"; }

three_turns() {
	make_repo
	turn 'Add a' 'echo 1 >a'
	turn 'Edit' 'sed -i s/^3$/three/ numbers.txt'
	turn 'Add b' 'echo 2 >b; echo 3 >>a'
}

@test "a turn counts the project's files and lines, and names its gravest risk" {
	echo '*.o' >.gitignore
	mkdir d
	seq 5 | tee d/x >d/y
	make_repo
	turn one 'mkdir -p new/deep; seq 3 >new/deep/a; echo o >a.o; echo n >~/note; git add new; git commit -qm one'
	turn 'a question' true
	turn move 'mv d e; echo 6 >>e/x; ln new/deep/a hard'
	turn links 'echo 4 >>hard; rm e/y; touch gone; rm gone'
	turn risky 'echo x >>~/.bashrc'
	assert_lines "$(turns)" '1 one 1 +3 -0' '2 a question 0 +0 -0' '3 move 3 +4 -0' '4 links 3 +2 -5' '5 risky 0 +0 -0'
	assert_equal "$(flags risks)" '0 0 0 0 1'
	assert_matches "$(cowl turns | tail -1)" '^ +5  risky +0 files +! ~/.bashrc '
	assert_equal "$(jail 'cowl turns')" "$(cowl turns)"
}

@test "a run is a turn if it marks none and changes the project" {
	make_repo
	cowl run -q -- touch 'a b'
	jail 'git status; echo x >~/note' >/dev/null
	jail 'touch early; cowl turn begin marked; touch in; cowl turn end; touch late'
	jail 'cowl turn begin unfinished; touch u'
	cowl run -q -- touch last
	assert_lines "$(turns)" "1 touch 'a b' 1 +0 -0" '2 marked 1 +0 -0' '3 unfinished 1 +0 -0' '4 touch last 1 +0 -0'
	cowl checkpoint --turn
	cowl checkpoint --turn
	assert_lines "$(json .name checkpoint --list)" turn-2 turn-4 turn-5
	cowl rollback turn-1
	assert_equal "$(changes)" 'added a b'
	assert_status 1 cowl rollback turn-9
	assert_contains "$output" 'has no turn 9'
	assert_status 1 jail 'cowl checkpoint turn-1'
	jail 'touch named; cowl checkpoint turn-6; touch after'
	assert_equal "$(changes project --turn 6)" 'added named'
}

@test "a run's turn is open while it runs, gives way to a joined run's, and outlasts a kill" {
	jail_open -s work
	in_jail 'touch a'
	jail -s work 'cat a'
	in_jail 'touch b'
	assert_equal "$(flags open) $(flags files)" 'true 2'
	cowl run -q -s work -- touch c
	in_jail 'touch d e f'
	assert_equal "$(flags files)" '2 1 3'
	kill_tree "$jail_pid"
	cowl rollback turn-2
	assert_equal "$(flags open) $(flags files)" 'false false false 2 1 3'
	assert_equal "$(json '.turns[1].prompt' turns)" 'touch c'
}

@test "a turn that is marked outside spans runs, and can come before the first" {
	printf '\357\273\277Two\r\nlines\r\n' | cowl turn begin -
	jail 'touch a'
	jail 'touch b'
	assert_equal "$(flags open)" true
	cowl turn begin
	cowl turn end
	cowl turn end
	assert_equal "$(json '[.turns[] | [.prompt, .files, .open]]' turns)" '[["Two\r\nlines",2,false],["",0,false]]'
	assert_contains "$(cowl turns)" '1  Two lines '
	assert_status 2 cowl turn
	assert_status 2 jail 'cowl turn end now'
}

@test "a prompt is masked, bounded and escaped" {
	token=gh'p_'$(printf 'aB3dE6gH9%.0s' 1 2 3 4)
	turn "--use $token $(printf '\033[2J\377')" true
	jail 'yes word | head -c 3000000 | cowl turn begin -'
	cowl run -q -- touch -- "$token"
	assert_lacks "$(cowl turns --json)" "$token"
	assert_contains "$(cowl turns)" '--use *** \x1b[2J\xff'
	assert_equal "$(json '.turns[1].prompt | length' turns)" 4003
}

@test "revert takes one turn back, unless a later one builds on it" {
	three_turns
	assert_status 3 cowl revert turn-1
	assert_contains "$output" 'conflict: a'
	cowl revert turn-2
	assert_lines "$(changes)" 'added a' 'added b'
	assert_equal "$(flags taken_back)" 'false true false'
	cowl rollback turn-1
	assert_equal "$(flags taken_back)" 'false true true'
	cowl rollback turn-3
	assert_equal "$(flags taken_back)" 'false false false'
	assert_status 2 cowl revert turn-x
	cowl revert turn-2
	jail 'sed -i s/^3$/drei/ numbers.txt'
	assert_status 3 cowl revert turn-2
	assert_contains "$output" 'taken back already'
}

@test "what the user does during a turn is no part of it" {
	three_turns
	jail_open
	in_jail 'cowl turn begin busy; echo 1 >c; echo 4 >>a'
	cowl apply -m part
	in_jail 'echo 2 >>c; cowl checkpoint mine; rm b; cowl rollback mine; cowl turn begin interrupted; touch d'
	cowl rollback turn-4
	jail_wait
	assert_lines "$(turns)" '1 Add a 1 +1 -0' '2 Edit 1 +1 -1' '3 Add b 2 +2 -0' '4 busy 2 +3 -0' '5 interrupted 1 +0 -0'
	assert_equal "$(flags taken_back)" 'false false false false true'
}

@test "work that is rolled back within a turn is no part of its outcome" {
	three_turns
	cowl turn begin again
	jail 'touch kept; cowl checkpoint middle; rm a b'
	cowl rollback middle
	jail 'touch more'
	cowl turn begin afresh
	jail 'touch wrong'
	cowl rollback turn-1
	jail 'touch right'
	turn 'undo that' 'cowl rollback turn-1'
	assert_lines "$(changes project --turn 4)" 'added kept' 'added more'
	assert_equal "$(changes project --turn 5), $(changes project --turn 6)" 'added right, deleted right'
	assert_equal "$(flags taken_back)" 'false true true true true false'
}

@test "a turn that goes on after its revert is not taken back" {
	cowl turn begin long
	jail 'touch wrong'
	cowl revert turn-1
	assert_equal "$(flags taken_back)" true
	jail 'touch right'
	assert_equal "$(flags taken_back)" false
}

@test "turns travel with forks and exports" {
	three_turns
	before=$(turns)
	cowl fork other turn-2
	assert_equal "$(turns -s other)" "$before"
	cowl export -s other -o "$OUTSIDE/file"
	git clone -q . "$HOME/clone"
	cd "$HOME/clone"
	cowl import "$OUTSIDE/file"
	assert_equal "$(turns)" "$before"
	assert_equal "$(flags taken_back)" 'false false true'
	turn next 'touch n'
	assert_equal "$(flags number)" '1 2 3 4'
}

@test "later builds, commits and caches do not keep a turn from being reverted" {
	echo out >.gitignore
	make_repo
	mkdir ~/.cache
	for name in a b; do
		turn "$name" "echo 1 >$name; echo $name | tee out >~/.cache/tool; git add .; git commit -qm $name; touch .git/hooks/$name"
	done
	assert_status 0 cowl revert turn-1
	assert_contains "$output" '1 ignored file'
	assert_contains "$output" 'commits stay'
	assert_lines "$(jail 'cat out; git status --short; git fsck; ls .git/hooks | grep -x .')" b ' D a' b
	turn c 'echo 1 >c; git add c; git commit -qm c'
	cowl revert turn-3
	assert_lines "$(jail 'git log -1 --format=%s; git status --short')" b ' D a'
}
