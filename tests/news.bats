#!/usr/bin/env bats
# `cowl news`: what the agent is told, and that it is told once.

load helpers

news() { jail 'cowl news'; }

# told_once: leaves the news in $output.
told_once() {
	output=$(news)
	assert_equal "$(news)" ''
}

fill() {
	mkdir -p "$1"
	for n in $(seq 12); do seq "$n" 20 >"$1/$n"; done
}

take_back() { jail "$(grep '^  cowl rollback' <<<"$output")"; }

@test "ordinary work is no news" {
	fill src
	echo node_modules >.gitignore
	make_repo
	git branch other
	echo mine >>numbers.txt
	assert_equal "$(jail 'sed -i s/^1$/one/ numbers.txt; sed -i s/^20$/twenty/ src/*; rm src/1; mv src lib
		mkdir node_modules; cd node_modules; touch $(seq 30); cd ..; git add -A; git commit -qm work; cowl news
		rm -r node_modules; git config a.b c; git checkout -q other; cowl news
		cowl checkpoint c; touch x; cowl rollback c; cowl news' 2>/dev/null)" ''
	for n in 1 2 3; do jail "rm src/$n src/$((n + 3)) src/$((n + 6)) src/$((n + 9))"; done
	assert_equal "$(news)" ''
}

@test "a moved folder, a touched file and a visit to another branch are no news" {
	fill src
	make_repo
	echo mine >>numbers.txt
	jail_open
	assert_equal "$(in_jail 'mv src lib; cat lib/1 >/dev/null; cowl news')" ''
	assert_equal "$(in_jail 'git checkout -qb side; git commit -qm side numbers.txt; git checkout -q main; cowl news')" ''
	touch numbers.txt
	assert_equal "$(in_jail 'cowl news')" ''
	jail_wait
}

@test "a note comes with its lines as they were, and a look from outside does not use it up" {
	make_repo
	jail 'sed -i s/^3$/three/ numbers.txt'
	cowl note numbers.txt:3-4 $'Keep digits\n\e[31mplease'
	jail 'sed -i 1d numbers.txt'
	assert_contains "$(cowl news)" 'Keep digits'
	told_once
	assert_lines "$output" 'The user left you a note on numbers.txt:3-4:' '  Keep digits' '  \x1b[31mplease' \
		'It is about these lines:' '  3 | three' '  4 | 4'
	assert_equal "$(json '.notes | length' note --list)" 0
	cowl fork copy
	assert_equal "$(jail -s copy 'cowl news')" ''

	cowl note 'By the protocol'
	call='{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"news"}}'
	assert_contains "$(cowl mcp <<<"$call")" 'By the protocol'
	assert_contains "$(jail 'cowl mcp' <<<"$call")" '(nothing)'
}

@test "the agent hears what the user rolled back, discarded, applied, undid and edited" {
	echo old >known
	make_repo
	jail_open
	in_jail 'cat known; echo 1 | tee a b c; echo 21 >>numbers.txt; cowl checkpoint safe; touch late; cowl news'
	cowl rollback safe
	cowl discard a
	cowl apply -m b b
	assert_lines "$(in_jail 'cowl news')" "The user rolled back to 'safe', so read these again: late" \
		'The user discarded changes of yours, so read these again: a' 'The user applied your work to their own files: b'
	cowl undo
	assert_matches "$(in_jail 'cowl news')" '^The user undid the apply of .*: b$'
	echo new | tee known unknown >>numbers.txt
	assert_lines "$(in_jail 'cowl news')" 'The user edited these, so read them again: known' \
		'The user edited their own copies of these, while you still have your versions: numbers.txt'
	assert_equal "$(in_jail 'cowl news')" ''
	jail_wait
}

@test "a wipe is told with a command that takes back the wipe alone" {
	fill "my [it's]"
	touch 'my i'
	make_repo
	jail 'mkdir made; cd made; for n in $(seq 12); do echo "$n" >"$n"; done'
	output=$(jail 'echo kept >"my i"; rm -r my*]; for n in made/*; do echo same >"$n"; done; cowl news')
	assert_contains "$output" "12 files were deleted by 'rm -r"
	assert_contains "$output" '12 files were overwritten'
	take_back
	assert_lines "$(jail 'cat "my i" made/7; ls my*] | wc -l; cowl news')" kept 7 12

	jail 'rm -rf .git'
	told_once
	assert_contains "$output" 'The git repository was deleted'
	take_back
	assert_equal "$(jail 'git log --format=%s')" 'First commit'
}

@test "the loss of the user's uncommitted work is told, and so is a changed start-up file" {
	make_repo
	echo mine | tee untracked ~/.bashrc >>numbers.txt
	jail 'git checkout -q numbers.txt; rm untracked; echo alias >>~/.bashrc'
	told_once
	assert_matches "$output" "not committed was lost by 'git checkout.*: numbers.txt, untracked"
	assert_matches "$output" '~/.bashrc was .* It runs at every shell start'
	assert_equal "$(jail 'echo more >numbers.txt; cowl news')" ''
	take_back
	assert_lines "$(jail 'tail -qn 1 numbers.txt untracked ~/.bashrc')" mine mine mine
}

@test "the user's work is missed after a forced switch, and in a file that is written anew" {
	make_repo
	git branch other
	echo mine >>numbers.txt
	assert_matches "$(jail 'git checkout -qf other; cowl news')" "was lost by 'git checkout.*: numbers.txt"
	output=$(jail --new 'echo anew >numbers.txt; cowl news')
	assert_matches "$output" 'not committed were overwritten by .*: numbers.txt'
	assert_equal "$(jail 'echo again >numbers.txt; cowl news')" ''
}

@test "a refusal is told once, with how to ask" {
	echo SECRET=1 >.env
	try='cat .env; curl -s http://other.test; true'
	jail "set +e; $try"
	told_once
	assert_contains "$output" "cowl request $PROJECT/.env 'REASON'"
	assert_contains "$output" "cowl request other.test 'REASON'"
	assert_equal "$(jail "set +e; $try; cowl news")" ''
}
