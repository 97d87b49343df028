#!/usr/bin/env bats
# The examples in the README and the guide. Each line that starts with "$ " in a console block is run, and each
# line under it must be among its output, in order. "..." stands for anything, and amber-fox for any session.

load helpers

expect_line() {
	local pattern
	pattern=$(sed 's/[][*?\\]/\\&/g; s/\.\.\./*/g; s/amber-fox/*/g' <<<"$1")
	while ((${#printed[@]} > 0)); do
		local line=${printed[0]}
		printed=("${printed[@]:1}")
		# shellcheck disable=SC2053
		[[ $line != $pattern ]] || return 0
	done
	fail "'$command' did not print: $1" "$(cat "$OUTSIDE/printed")"
}

follow_examples() {
	local lines text command printed=() commands=0
	mapfile -t lines < <(sed -n '/^```console$/,/^```$/{/^```/!p}' "$BATS_TEST_DIRNAME/../$1")
	for text in "${lines[@]}"; do
		if [[ $text == '$ '* ]]; then
			command=${text#'$ '}
			eval "{ $command; }" >"$OUTSIDE/printed" 2>&1 || fail "failed: $command" "$(cat "$OUTSIDE/printed")"
			mapfile -t printed <"$OUTSIDE/printed"
			commands=$((commands + 1))
		else
			expect_line "$text"
		fi
	done
	((commands > 0)) || fail "$1 has no examples"
}

@test "the README's example does what it shows" {
	follow_examples README.md
	assert_lines "$(git log --format=%s)" 'Greet the world' Start
	assert_absent ~/.bashrc
}

@test "the guide's examples do what they show" {
	follow_examples docs/guide.md
	assert_absent ~/.bashrc
}

@test "every link between the manual's pages leads somewhere, and the README names every page" {
	local page target
	cd "$BATS_TEST_DIRNAME/.."
	for page in README.md docs/*.md; do
		while read -r target; do
			[[ -e $(dirname "$page")/$target ]] || fail "$page links to $target"
		done < <(grep -o '](\([^):#]*\)[)#]' "$page" | sed 's/^](//; s/.$//')
		[[ $page == README.md ]] || assert_contains "$(cat README.md)" "($page)"
	done
}
