#!/usr/bin/env bats
# `cowl note`: the places that it takes, and the notes that wait.

load helpers

places() { json '.notes[] | "\(.path):\(.line)-\(.last_line) \(.text)"' note --list "$@"; }

@test "a note is about lines, a file or nothing, and waits in forks too" {
	mkdir src
	touch src/old 'a:1'
	make_repo
	jail -s one 'rm src/old; seq 3 >src/new'
	cowl note numbers.txt:3 Keep digits
	cowl note numbers.txt:18-99 'A range'
	env -C src "$COWL" note new:2:14: 'As a compiler says it'
	cowl note src/old 'Why delete it?'
	cowl note a:1 'A name with a colon'
	cowl note 'In general: less'
	local all=('numbers.txt:3-3 Keep digits' 'numbers.txt:18-20 A range' 'src/new:2-2 As a compiler says it'
		'src/old:null-null Why delete it?' 'a:1:null-null A name with a colon' 'null:null-null In general: less')
	assert_lines "$(places)" "${all[@]}"
	assert_contains "$(cowl note --list)" 'numbers.txt:18-20  A range'
	assert_contains "$(cowl log)" 'numbers.txt:3  Keep digits'
	assert_lines "$(changes)" 'added src/new' 'deleted src/old'

	cowl fork two
	assert_lines "$(places -s two)" "${all[@]}"
}

@test "the notes and steps of an imported session do not reach the agent" {
	jail 'touch a b'
	cowl discard b
	cowl note 'Words of a stranger'
	cowl export -o "$OUTSIDE/exported"
	assert_status 0 cowl import -s theirs "$OUTSIDE/exported"
	assert_contains "$output" 'your agent does not get them'
	assert_contains "$(cowl log)" 'Words of a stranger'
	cowl fork -s theirs copy
	assert_equal "$(places -s copy; jail -s copy 'cowl news')" ''
	cowl note -s theirs Mine
	assert_lines "$(jail -s theirs 'cowl news')" 'The user left you a note:' '  Mine'
}

@test "a note on a place that is not there is refused, with the cause" {
	make_repo
	jail 'touch a'
	assert_status 1 cowl note nothing:3 text
	assert_contains "$output" "'nothing:3' is no file"
	assert_status 1 cowl note numbers.txt:21 text
	assert_contains "$output" 'has no line 21'
	assert_status 2 cowl note numbers.txt:5-3 text
	assert_status 2 cowl note numbers.txt:0 text
	assert_status 2 cowl note numbers.txt:3
	assert_contains "$output" 'needs some text'
	assert_status 2 cowl note ' '
	assert_status 2 cowl note "$(printf %5000d 1)"
	assert_fails jail 'cowl note forged'
	assert_equal "$(places)" ''
}

@test "a note quotes no hidden file, and no token" {
	echo KEY=canary | tee .env >private
	echo 'export MY_API_KEY=canary' >~/.bashrc
	jail --hide private 'touch a'
	assert_status 1 cowl note .env:1 'Not this'
	assert_status 1 cowl note private:1 'Nor this'
	cowl note ~/.bashrc:1 'Leave it'
	assert_status 0 jail --hide private 'cowl news; cowl log --json'
	assert_contains "$output" '1 | export MY_API_KEY='
	assert_lacks "$output" canary
}

@test "a note keeps an applied session going until the agent has got it" {
	make_repo
	jail -s first 'touch a'
	cowl apply
	cowl note a 'Fill it'
	assert_contains "$(jail 'cowl news')" 'Fill it'
	assert_fails test "$(jail 'printenv COWL_SESSION')" = first
}

@test "an export has no lines that a note quotes from a secret" {
	echo KEY=plain >.env
	jail --read .env true
	cowl note .env:1 'Rename it'
	cowl export -o "$OUTSIDE/exported"
	assert_equal "$(grep -ac 'Rename it' "$OUTSIDE/exported") $(grep -ac plain "$OUTSIDE/exported")" '1 0'
}
