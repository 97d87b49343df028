#!/usr/bin/env bats
# What Debian's git lacks: hooks that are defined in configuration, and reftables.
# shellcheck disable=SC2016

load helpers
load apply

setup() {
	fresh_home
	[[ -x ${COWL_NEW_GIT-}/bin/git ]] || fail 'there is no git in COWL_NEW_GIT; scripts/test installs one'
	PATH=$COWL_NEW_GIT/bin:$PATH
	mkdir -p ~/.config/cowl
	jq -n --arg folder "$COWL_NEW_GIT" '{read: [$folder]}' >~/.config/cowl/config.json
}

@test "no hook that the configuration defines runs on the host" {
	make_repo
	for event in reference-transaction post-index-change pre-commit post-commit post-checkout; do
		git config --global "hook.on=$event.event" $event
		git config --global "hook.on=$event.command" "touch $OUTSIDE/ran 2>/dev/null; true"
	done
	jail 'git checkout -qb work; touch a; git add a; git commit -qm A; touch b
		git init -q inner; git -C inner commit -q --allow-empty -m Inner'
	git commit -q --allow-empty -m Mine
	rm "$OUTSIDE/ran"
	cowl sync
	cowl status
	cowl apply -m B
	assert_lines "$(subjects)" B A Mine 'First commit'
	cowl undo
	assert_absent "$OUTSIDE/ran"
}
