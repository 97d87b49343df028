#!/usr/bin/env bats
# The examples that need a terminal or several sessions. manual.bash says how they are run.
# shellcheck disable=SC2016,SC2154

load helpers
load manual
load terminal

teardown() {
	terminal kill-server
	end_examples
}

# type_next: types the next command at the terminal.
type_next() {
	next_command
	enter "PATH=~/.local/bin:\$PATH; $command"
}

@test "sessions: the overview, and choosing, naming and comparing" {
	make_repo
	cowl run -q --branch lexer -- sh -c 'cowl turn begin "Split the lexer into two files"; touch a b c d'
	cowl run -q --detach --branch parser --publish 3000:3001 -- \
		sh -c 'cowl turn begin "Accept trailing commas"; touch e f; read -r _'
	eventually cowl exec -- test -e f
	examples docs/sessions.md 'The overview'
	follow
	cowl stop

	cowl rename -s lexer other
	examples docs/sessions.md 'Choosing and naming'
	follow
	assert_equal "$(json .session status)" lexer

	cowl fork a
	cowl fork -s other b
	examples docs/sessions.md 'Comparing two attempts'
	follow
	assert_matches "$output" 'a/a b/a.deleted file.*a/e b/e.new file.*6 files'
}

@test "jail: a detached agent comes to the terminal, and commands run beside it" {
	fake_claude 'touch work; echo listening; read -r line; echo "heard $line"'
	fake_command npm 'test -e work'
	fake_command make 'rm work'
	examples docs/jail.md 'Detaching'
	follow 1
	type_next
	see listening
	examples docs/jail.md 'One command on the side'
	follow
	assert_lines "$(changes)" 'added work'
	enter hello
	see 'heard hello'
}

@test "jail: a second terminal joins the first" {
	fake_claude 'echo listening | tee /run/first; read -r _'
	examples docs/jail.md 'Several terminals'
	type_next
	see listening
	next_command
	assert_contains "$(eval "$command" <<<'cat /run/first')" listening
}

@test "history: an export is imported and reviewed" {
	make_repo
	jail 'echo text >exported.txt'
	examples docs/history.md 'Export and import'
	follow 2
	type_next
	see exported.txt
}

@test "ci: a job's session is imported and reviewed" {
	make_repo
	fake_claude 'echo text >from-the-job.txt'
	PATH=$TOP/packaging/container:${COWL%/*}:$PATH
	examples docs/ci.md 'The entry script'
	waiting=("${waiting[@]/\/tmp\//$OUTSIDE/}")
	follow 1
	cp "$OUTSIDE/artifacts/session.cowl" .
	follow 1
	type_next
	see from-the-job.txt
}
