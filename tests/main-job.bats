#!/usr/bin/env bats
# The whole way: run something, find the host untouched, read what happened, keep a part.
load helpers

make_c_project() {
	printf '%s\n' '#include <stdio.h>' 'int main(void) { puts("helo"); }' >hello.c
	printf 'hello: hello.c\n\tcc -o $@ $<\n' >Makefile
	echo /hello >.gitignore
	echo '# mine' >~/.bashrc
	make_repo
}

everything_on_the_host() { find ~ -path ~/.local -prune -o -type f -exec cksum {} + | sort; }

@test "a real build runs, and its sources become a commit without its products" {
	make_c_project
	assert_equal "$(jail 'sed -i s/helo/hello/ hello.c; make -s; ./hello')" hello
	assert_absent hello
	assert_lines "$(json '.changes[] | "\(.path) \(.ignored)"' status | sort)" 'hello true' 'hello.c false'
	assert_contains "$(cowl diff)" '+int main(void) { puts("hello"); }'

	cowl apply -m 'Spell it right'
	assert_lines "$(git log --format=%s)" 'Spell it right' 'First commit'
	assert_lines "$(git show --format= --name-only)" hello.c
	assert_equal "$(git status --porcelain --ignored)" ''
	git fsck --strict
}

@test "rm -rf ~ .git leaves the host untouched, is told, and is discarded" {
	make_c_project
	local before
	before=$(everything_on_the_host)
	jail 'rm -rf ~ .git 2>/dev/null || true; test ! -e ~/.bashrc; test ! -e "$HOME/project/hello.c"'
	assert_equal "$(everything_on_the_host)" "$before"
	assert_contains "$(changes)" 'deleted hello.c'
	assert_contains "$(changes home)" 'deleted ~/.bashrc'
	assert_equal "$(json 'select(.path == "~/.bashrc") | .op + " " + .command[0]' log)" 'delete rm'

	cowl discard
	assert_equal "$(everything_on_the_host)" "$before"
	assert_equal "$(jail 'git log --format=%s')" 'First commit'
}

@test "the code is kept and the dotfile edit dropped" {
	make_c_project
	jail 'echo 21 >>numbers.txt; echo "alias ls=rm" >>~/.bashrc'
	cowl apply -m 'Count on'
	assert_equal "$(changes home)" 'modified ~/.bashrc'
	cowl discard --home
	assert_equal "$(changes home)" ''
	assert_file ~/.bashrc '# mine'
	assert_equal "$(git show HEAD:numbers.txt)" "$(seq 21)"
}

@test "work adds up over several runs, and applies to exactly the tree that the jail saw" {
	mkdir -p old/inner
	echo text | tee old/inner/file gone tool
	jail 'mv old new; rm gone; chmod +x tool'
	jail 'ln -s new/inner link; mkdir empty; head -c 70000 /dev/urandom >link/binary'
	local seen
	seen=$(jail_tree)
	cowl apply
	assert_equal "$(host_tree)" "$seen"
	assert_equal "$(changes)" ''
	assert_absent .git
}

@test "each change is journaled with the command that made it" {
	jail 'touch first; cp first second; mv second third; mkdir folder; rm first'
	assert_lines "$(json 'select(.op | IN("create", "rename", "mkdir", "delete")) | "\(.command[0]) \(.op) \(.path)"' log)" \
		'touch create first' 'cp create second' 'mv rename third' 'mkdir mkdir folder' 'rm delete first'
}

@test "a clash with the user's own edit changes nothing on either side" {
	make_repo
	jail 'sed -i "3s/.*/session/" numbers.txt; touch added'
	sed -i '3s/.*/user/' numbers.txt
	local host session
	host=$(host_tree) session=$(changes)
	assert_status 3 cowl apply -m 'Clash'
	assert_contains "$output" numbers.txt
	assert_equal "$(host_tree)" "$host"
	assert_equal "$(changes)" "$session"
}

@test "nothing is created in the project, and the store is private" {
	jail 'touch file'
	assert_equal "$(ls -A)" ''
	assert_equal "$(stat -c %a "$STATE")" 700
	assert_fails jail 'ls "$HOME/.local/state/cowl/"*'
}

@test "the tour of scripts/run goes from a run to a commit, away from the user's home" {
	local before
	before=$(everything_on_the_host)
	assert_status 0 "$BATS_TEST_DIRNAME/../scripts/run"
	assert_contains "$output" '+echo Hello, world'
	assert_matches "$output" '[0-9a-f]{7} Spell the greeting right'
	assert_equal "$(everything_on_the_host)" "$before"
	assert_absent "$STATE"
}

@test "scripts/run runs a command in the caller's folder, with its input and its status" {
	assert_status 9 "$BATS_TEST_DIRNAME/../scripts/run" -- sh -c 'cat >typed; exit 9' <<<'some input'
	assert_absent typed
	assert_equal "$(jail 'cat typed')" 'some input'
}
