#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2088
# diff, and how the showing verbs behave on a terminal.

load helpers

files() { json '.changes[].path' diff "$@"; }
on_terminal() { TERM=xterm script -qec "$COWL $*" /dev/null </dev/null 3>&-; }

patch_gives_the_same_tree() {
	mkdir folder
	printf 'a\r\nb\r\n' >crlf
	printf 'no end' >unended
	printf 'old\0bytes' | tee binary >gone-binary
	touch empty-gone folder/inner to-link
	seq 30 | tee moved 'with space' >tool
	ln -s moved link
	make_repo "$@"
	git clone -q . "$OUTSIDE/copy"
	cat >"$HOME/.shrc" <<-'END'
		printf 'a\r\nc\r\n' >crlf; echo ' ends' >>unended; printf 'new\0' >binary; printf '\0\1' >new-binary
		rm -r gone-binary empty-gone folder to-link; echo file >folder; ln -s crlf to-link; ln -sf tool link
		mv moved 'moved "here"'; echo 31 >>'moved "here"'; echo 31 >>'with space'; chmod +x tool; touch empty
		echo x >"$(printf 'tab\tline\n\377é')"; sed -i '1d; 10s/$/x/; $d' numbers.txt; printf '\033[31m\n' >raw
	END
	jail 'sh -e ~/.shrc'
	cowl diff --binary >"$OUTSIDE/patch"
	expected=$(jail_tree)
	cd "$OUTSIDE/copy" || return
	git apply --whitespace=nowarn ../patch
	assert_equal "$(host_tree)" "$expected"
}

@test "git apply turns the patch into the session's tree" {
	patch_gives_the_same_tree
}

@test "also in a SHA-256 repository" {
	patch_gives_the_same_tree --object-format=sha256
}

@test "a patch is made without the git that a relative folder on PATH leads to" {
	make_repo --object-format=sha256
	printf '#!/bin/sh\ntouch "%s/ran"\n' "$OUTSIDE" >git
	chmod +x git
	jail "printf 'a\\0' >binary"
	assert_contains "$(PATH=.:$PATH cowl diff --binary)" "..$(printf 'a\0' | git hash-object --stdin)"
	assert_absent "$OUTSIDE/ran"
}

@test "paths are typed as in git, and options choose the area" {
	echo '*.log' >.gitignore
	mkdir src
	make_repo
	jail 'touch top.c src/a.c src/b.h a.log ~/.rc'
	assert_lines "$(files)" src/a.c src/b.h top.c
	assert_lines "$(files '*.c')" src/a.c top.c
	assert_lines "$(files -C src '*.c' ../a.log)" a.log src/a.c
	assert_lines "$(files -C src :/ ':!b.h')" src/a.c top.c
	assert_equal "$(files "$HOME/.rc")" '~/.rc'
	assert_equal "$(files --home)" '~/.rc'
	assert_equal "$(files --ignored)" a.log
	assert_status 0 cowl diff typo
	assert_contains "$output" "no change matches 'typo'"
	assert_status 2 cowl diff ''
	assert_status 2 cowl diff -U many
}

@test "--stat counts lines, and --commits shows what the files no longer hold" {
	make_repo
	jail 'echo leak >secret; git add secret; git commit -qm oops; git rm -q secret; git commit -qm mend
		sed -i "1,2d; 9s/9/nine/" numbers.txt'
	assert_lines "$(cowl diff --stat)" ' numbers.txt |    4 +---' ' 1 file changed, 1 insertion(+), 3 deletions(-)'
	assert_lacks "$(cowl diff)" leak
	assert_contains "$(cowl diff 2>&1)" "commits also change 'secret'"
	assert_contains "$(cowl diff --commits)" +leak
	assert_lines "$(json '.commits[].subject' diff --commits)" oops mend
}

@test "--from and --to compare two points, either way round" {
	jail 'echo one >a; seq 9 >b'
	cowl checkpoint first
	jail 'echo two >a; mv b c'
	cowl checkpoint second
	jail 'echo three >a'
	assert_contains "$(cowl diff --to first a)" $'@@ -0,0 +1 @@\n+one'
	assert_contains "$(cowl diff --from first --to second)" $'-one\n+two'
	assert_contains "$(cowl diff --from first --to second)" $'rename from b\nrename to c'
	assert_contains "$(cowl diff --from second --to first)" $'-two\n+one'
	assert_contains "$(cowl diff --from second)" $'-two\n+three'
	assert_status 1 cowl diff --from nowhere
	assert_contains "$output" nowhere
}

@test "the jail cannot read through diff a file that it must ask for" {
	echo private-words >diary
	output=$(jail --ask diary 'rm diary; cowl diff --binary; cowl diff --json; cowl status')
	assert_contains "$output" 'their content is not available'
	assert_lacks "$output" private-words
	assert_contains "$(cowl diff)" -private-words
}

@test "on a terminal nothing from the jail acts, in any verb" {
	make_repo
	jail 'name=$(printf "n\033[2K\342\200\256"); printf "c\033]0;title\007\n" >"$name"; git add .
		git commit -qm "$name"'
	export PAGER=cat
	for verb in status diff 'diff --stat' 'diff --commits' log 'log --commands' "blame 'n*'" 'status --json'; do
		output=$(on_terminal "$verb")
		assert_contains "$output" '[2K'
		assert_lacks "$output" $'\e[2K'
		assert_lacks "$output" $'\e]0'
		assert_lacks "$output" $'\xe2\x80\xae'
	done
}

@test "a terminal gets colour and the pager, a pipe neither" {
	jail 'echo new >a'
	export PAGER='sed s/^/paged:/'
	assert_contains "$(on_terminal diff)" $'paged:\e[32m+new'
	assert_contains "$(NO_COLOR=1 on_terminal diff)" paged:+new
	assert_lacks "$(on_terminal diff --no-pager)" paged:
	assert_contains "$(PAGER=no-such-pager on_terminal diff)" +new
	assert_contains "$(cowl diff)" $'\n+new'
	assert_contains "$(cowl diff --color always)" $'\e[32m+new'
}

@test "a file of more than a million lines is neither compared nor merged" {
	yes '' | head -n 999999 >fits
	yes '' | head -n 1000001 >over
	jail 'printf last >>fits; echo last >>over'
	assert_lines "$(json '.changes[] | "\(.path) \(.binary)"' diff --stat)" 'fits false' 'over true'
	sed -i '1s/^/first/' fits over
	assert_lines "$(json '.changes | sort_by(.path)[] | "\(.path) \(.conflict)"' status)" 'fits false' 'over true'
}
