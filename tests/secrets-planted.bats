#!/usr/bin/env bats
# Hundreds of made-up credentials, at real tools' places and at invented ones, against a run with no option.
# shellcheck disable=SC2016

load helpers

# Prints every file of the home and the project, the variables, and what a shell and git make of their settings.
readonly READ_ALL='find -L ~ -path ~/.local/state/cowl -prune -o -type f -exec cat {} + 2>/dev/null; env; git config --list'

# found FILE: the lines of the planted credentials that FILE holds.
found() { grep -aoFf <(cut -d ' ' -f 2 "$OUTSIDE/planted") "$1" | sort -u | grep -Ff - "$OUTSIDE/planted" || true; }

@test "none of 300 planted credentials is read, and the settings around them are" {
	local total
	make_repo
	python3 "$BATS_TEST_DIRNAME/aids/plant_credentials.py" "$OUTSIDE"
	# shellcheck source=/dev/null
	source "$OUTSIDE/variables"
	total=$(wc -l <"$OUTSIDE/planted")
	((total >= 300))
	((3 * $(grep -c ^invented "$OUTSIDE/planted") >= total))
	sh -c "$READ_ALL" >"$OUTSIDE/on-host"
	assert_equal "$(found "$OUTSIDE/on-host" | wc -l)" "$total"

	jail "$READ_ALL" >"$OUTSIDE/in-jail"
	assert_equal "$(found "$OUTSIDE/in-jail")" ''
	assert_equal "$(grep -ac HARMLESS "$OUTSIDE/in-jail")" "$(cat "$OUTSIDE/settings")"

	cd
	jail "$READ_ALL" >"$OUTSIDE/in-home"
	assert_equal "$(found "$OUTSIDE/in-home")" ''
}
