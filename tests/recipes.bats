#!/usr/bin/env bats
# Runs the commands of docs/recipes.md as they stand there.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
load policy
load recipes

@test "always jail an agent" {
	fake_command claude 'echo "${COWL_SESSION:?}" >made; echo "$@"'
	assert_status 0 recipe 'Always jail an agent' 'claude --continue'
	assert_contains "$output" '--dangerously-skip-permissions --continue'
	assert_absent made
	assert_equal "$(changes)" 'added made'
}

@test "three agents on three branches" {
	make_repo
	fake_command claude 'echo "${*##* }" >"$(git branch --show-current).txt"; read -r _'
	cp ~/.local/bin/claude ~/.local/bin/codex
	assert_status 0 recipe 'Three agents on three branches'
	assert_matches "$output" 'guide +working.*lexer +working.*\* parser +working'
	for name in parser guide lexer; do
		eventually cowl exec -s "$name" -- test -s "$name.txt"
		assert_equal "$(changes project -s "$name")" "added $name.txt"
	done
	recipe_block 2 'Three agents on three branches'
	assert_lines "$(ls)" numbers.txt parser.txt
	assert_lines "$(json '.sessions[] | .name + " " + .state' list)" 'guide running' 'parser running'
	cowl stop -s guide
	cowl stop -s parser
}

@test "a read-only review" {
	make_repo
	plant login ~/.claude/.credentials.json ~/.vimrc
	fake_command claude 'git log --format=%s; cat ~/.claude/.credentials.json; test ! -e ~/.vimrc; touch new || echo refused'
	assert_lines "$(recipe 'A read-only review' 2>/dev/null)" 'First commit' login refused
}

@test "a writable project with a disposable home" {
	printf 'all:\n\ttest ! -e ~/.gitconfig\n\techo a >generated\n\techo b >~/.litter\n' >Makefile
	make_repo
	recipe 'A writable project with a disposable home'
	assert_lines "$(git show --format=%s --name-only)" Regenerate '' generated
	assert_absent ~/.litter
	jail 'test ! -e ~/.litter'
}

@test "a linter with no network" {
	plant 'echo $1' a.sh
	fake_command shellcheck 'getent hosts mock.test || echo offline; touch "$1" || echo unchanged "$1"; exit 7'
	user_config '{"allow": ["mock.test"]}'
	assert_status 7 recipe 'A linter with no network'
	assert_contains "$output" offline
	assert_contains "$output" 'unchanged ./a.sh'
}

@test "a package install" {
	local registry=http://mock.test:4873
	plant '{"name": "left-pad", "version": "1.0.0", "scripts": {"install": "cat ~/.aws/key >~/.loot; true"}}' \
		"$OUTSIDE/package/package.json"
	tar -C "$OUTSIDE" -czf "$OUTSIDE/left-pad.tgz" package
	jq "{name, \"dist-tags\": {latest: .version}, versions: {(.version): (. + {dist: {tarball: \"$registry/left-pad.tgz\"}})}}" \
		"$OUTSIDE/package/package.json" >"$OUTSIDE/left-pad"
	background python3 -m http.server --bind 192.0.2.10 --directory "$OUTSIDE" 4873 >/dev/null 2>&1
	eventually curl -fs -o /dev/null "$registry/left-pad"
	printf '%s\n' "registry=$registry" audit=false fund=false >~/.npmrc
	plant CANARY ~/.aws/key
	plant '{}' package.json
	plant node_modules .gitignore
	make_repo
	assert_status 0 recipe 'A package install'
	assert_contains "$output" .loot
	assert_lines "$(git show --format=%s --name-only)" 'Add left-pad' '' package-lock.json package.json
	assert_equal "$(jq -r .version node_modules/left-pad/package.json)" 1.0.0
	assert_absent ~/.loot
	assert_lacks "$(cowl diff --home)" CANARY
}
