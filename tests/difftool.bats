#!/usr/bin/env bats
# shellcheck disable=SC2016
# diff --tool, with a shell command as the user's difftool.

load helpers

# use_tool COMMAND [GIT_CONFIG_OPTION]
use_tool() {
	git config "${2:---global}" diff.tool mine
	git config "${2:---global}" difftool.prompt false
	git config "${2:---global}" difftool.mine.cmd "$1"
}

@test "the repository's difftool gets both sides of each file, read-only, and the copies go afterwards" {
	echo old >gone
	seq 5 >moved
	mkdir sub
	make_repo
	use_tool 'echo "${LOCAL##*/} ${REMOTE##*/}"; diff "$LOCAL" "$REMOTE" | grep "^[<>]";
		find "$LOCAL" "$REMOTE" -type f -writable' --local
	jail 'sed -i s/^3$/three/ numbers.txt; rm gone; echo new >sub/made; mv moved renamed; echo 6 >>renamed'
	cd sub
	assert_lines "$(TMPDIR=$OUTSIDE cowl diff --tool)" '1-gone 1-gone' '< old' \
		'2-numbers.txt 2-numbers.txt' '< 3' '> three' '3-renamed 3-renamed' '> 6' '4-sub_made 4-sub_made' '> new'
	assert_equal "$(ls "$OUTSIDE")" ''
	assert_lines "$(cowl diff --tool made)" '1-sub_made 1-sub_made' '> new'
}

@test "without a repository too, the tool follows no link and gets no name that a shell or an editor obeys" {
	echo private >"$OUTSIDE/private"
	use_tool 'echo "${REMOTE##*/}"; cat "$REMOTE"; echo'
	jail "ln -s '$OUTSIDE/private' link"'; printf a >.dir-locals.el; printf b >"$(printf "x\033[2J \$(y).é")"'
	assert_lines "$(cowl diff --tool)" 1-.dir-locals.el a 2-link "$OUTSIDE/private" '3-x_x1b_2J___y_.é' b
}

@test "diff --tool says what it leaves out, and why it fails" {
	make_repo
	jail 'chmod +x numbers.txt; truncate -s 1G large; echo x >small'
	use_tool 'exit 127'
	git config difftool.trustExitCode true
	assert_status 1 cowl diff --tool </dev/null
	assert_contains "$output" "'large' is left out: it is too large"
	assert_contains "$output" "'numbers.txt' is left out: its content is the same"
	assert_contains "$output" 'git difftool --tool-help'
	assert_status 2 cowl diff --tool --stat
}
