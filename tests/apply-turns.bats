#!/usr/bin/env bats
# apply --per-turn, and bisect.

load helpers
load apply

# turns PROMPT SCRIPT...: these turns, in one run.
turns() {
	# shellcheck disable=SC2016
	cowl run -q -- sh -ec 'while [ $# -gt 0 ]; do
		cowl turn begin "$1"; sh -ec "$2"; cowl turn end; shift 2; done' - "$@" >/dev/null
}
history() { git log --reverse --format='%s:' -U0 -p "${@:-HEAD}" -- . ':!.gitignore' | sed '1,/^+20$/d' | grep -E '^[-+][^-+]|:$'; }

@test "each turn becomes a commit of its own change, without the user's work, and one undo takes all back" {
	make_repo
	edit_line 10 mine
	local start
	start=$(host_state)
	turns $'\n# First\nand more' "$(set_line 3 three); echo brief >brief" Idle true \
		Second "$(set_line 3 drei); $(set_line 4 four); rm brief" '' 'echo last >last'
	cowl apply --per-turn
	assert_lines "$(history)" '# First:' +brief -3 +three Second: -brief -three -4 +drei +four 'Add last:' +last
	assert_lines "$(words)" drei four mine
	cowl undo
	assert_equal "$(host_state)" "$start"
	cowl apply --per-turn --to turn-1
	cowl apply --per-turn
	assert_lines "$(subjects)" 'Add last' Second '# First' 'First commit'
	assert_equal "$(git status --porcelain)" ' M numbers.txt'
}

@test "the agent's commits keep their ids, and the turns' commits follow" {
	make_repo
	turns Loose 'echo loose >loose' Draft "$(set_line 3 draft)" \
		Commit "$(set_line 3 three); git commit -qam Agent" After "$(set_line 3 drei)"
	local id
	id=$(cowl exec git rev-parse HEAD)
	cowl apply --per-turn
	assert_lines "$(history)" Agent: -3 +three Loose: +loose After: -three +drei
	assert_equal "$(git rev-parse HEAD~2)" "$id"
	assert_settled
}

@test "what was reverted, discarded, excluded or held gets into no turn's commit" {
	make_repo
	turns One "$(set_line 3 three); $(set_line 15 dropped); echo junk >junk; echo evil >.envrc; echo no >left" \
		Two "$(set_line 9 reverted)" Three "$(set_line 20 twenty); rm .envrc"
	cowl revert turn-2
	cowl discard junk
	cowl discard -p numbers.txt <<<$'n\ns\ny\nn'
	cowl apply --per-turn --exclude left
	assert_lacks "$(git log -p)" junk
	assert_equal "$(git log -p | grep -cE 'evil|reverted|left|dropped')" 0
	assert_lines "$(subjects | grep -E 'One|Two|Three')" Three One
}

@test "a credential that a later turn took out gets into no commit" {
	local token=gh'p_'
	token+=$(printf 'aB3dE6gH9%.0s' 1 2 3 4)
	make_repo
	turns Leak "printf 'a\\nkey=$token\\n' >conf; echo private >id_rsa" Move 'mv conf moved; echo b >>moved' \
		Mend 'sed -i 2s/=.*/=unset/ moved; rm id_rsa'
	cowl apply --per-turn
	assert_equal "$(git log -p | grep -cE "$token|private")" 0
	assert_lines "$(git show HEAD:moved)" a key=unset b
	assert_settled
}

@test "the revert of an applied turn gives no earlier turn a second commit" {
	make_repo
	turns One 'echo 1 >a' Two 'echo 2 >>a; rm numbers.txt'
	cowl apply --per-turn
	assert_equal "$(json '.turns[1].risks' turns)" 0
	cowl revert turn-2
	cowl apply --per-turn -m Back
	assert_lines "$(subjects)" Back Two One 'First commit'
}

@test "turns go to a branch round by round" {
	make_repo
	turns One "$(set_line 3 three)" Two "$(set_line 3 drei)"
	cowl apply --per-turn --branch work
	turns Three "$(set_line 3 trois)"
	cowl apply --per-turn --branch work
	assert_lines "$(history work)" One: -3 +three Two: -three +drei Three: -drei +trois
}

@test "bisect names the turn and the command, even after an apply, and leaves the session as it is" {
	make_repo
	turns Harmless 'echo 1 >a' Culprit 'touch before; sed -i /^7$/d numbers.txt; touch after' Later 'echo 2 >b'
	local journal
	journal=$(cowl log)
	assert_status 0 cowl bisect -- sh -c 'touch litter; grep -qx 7 numbers.txt'
	assert_matches "$output" 'turn 2: Culprit.*sed -i'
	assert_equal "$(cowl log)" "$journal"
	assert_equal "$(session_folder | wc -l)" 1
	cowl apply
	assert_equal "$(json '[.turn, .command[0]]' bisect -q grep -qx 7 numbers.txt)" '[2,"sed"]'
}

@test "bisect finds the last pass of a test that the session wrote, and says if there is nothing to find" {
	turns Write 'echo true >check' Break 'echo false >check' Other 'touch other'
	assert_equal "$(json .prompt bisect -q sh check)" Break
	assert_status 1 cowl bisect true
	assert_contains "$output" 'passes in the session as it is now'
	assert_status 1 cowl bisect false
	assert_contains "$output" 'fails at the start'
}

@test "bisect works from a folder that the session has not always had" {
	make_repo
	turns Make 'mkdir new; touch new/file' Break 'mv new/file new/other'
	cowl apply
	cd new
	assert_equal "$(json .prompt bisect -q test -e file)" Break
}

@test "bisect does not blame a fault that was rolled back" {
	make_repo
	turns Early 'rm numbers.txt' Two 'touch b' Three 'touch c'
	cowl rollback start
	turns Late 'rm numbers.txt'
	assert_equal "$(json .prompt bisect -q test -e numbers.txt)" Late
}
