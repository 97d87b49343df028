# shellcheck shell=bash
# For the tests of configuration and of the rules for paths.

# plant CONTENT PATH...: makes each file, and the folders above it.
plant() {
	local path
	for path in "${@:2}"; do
		mkdir -p "$(dirname "$path")"
		printf '%s\n' "$1" >"$path"
	done
}

user_config() { plant "$1" "$HOME/.config/cowl/config.json"; }
user_profile() { plant "$2" "$HOME/.config/cowl/profiles/$1.json"; }

# assert_access ACCESS [RUN_OPTION...] PATH...: what `explain` says of each. Write options as --name=value.
assert_access() {
	local report
	report=$(json '.access + " " + .path' explain "${@:2}") || fail "$report" || return
	[[ -n $report ]] || fail 'explain said nothing' || return
	assert_equal "$(grep -v "^$1 " <<<"$report")" ''
}

# rules KEY [RUN_OPTION...]: the key's values in the next run's policy, one a line.
rules() { json ".rules[] | select(.key == \"$1\") | .value" explain "${@:2}"; }

# fake_command NAME SCRIPT: a program on PATH, in the home, so that a profile is chosen by its name.
fake_command() {
	plant "#!/bin/sh -e"$'\n'"$2" "$HOME/.local/bin/$1"
	chmod +x "$HOME/.local/bin/$1"
	PATH=$HOME/.local/bin:$PATH
}
