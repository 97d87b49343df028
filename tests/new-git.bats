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

@test "reftables: commits, branches, staging and stashes follow the host's commits" {
	make_repo --ref-format=reftable
	git branch old
	jail "for idea in one two; do touch \$idea; git stash -qum \$idea; done; git branch -qD old; git checkout -qb old/new
		$(set_line 2 session); git commit -qam Session; touch staged; git add staged"
	edit_line 19 mine
	git commit -qam Mine
	assert_lines "$(jail 'git log --format=%s; git status --porcelain; git branch; git stash list --format=%gs')" \
		Session Mine 'First commit' 'A  staged' '  main' '* old/new' 'On main: two' 'On main: one'
}

@test "reftables: a linked worktree is synced" {
	make_repo --ref-format=reftable
	git worktree add -q ~/linked
	cd ~/linked
	jail 'git checkout -qb side; git commit -q --allow-empty -m Session'
	git commit -q --allow-empty -m Mine
	assert_lines "$(jail 'git log --format=%s; git branch --show-current')" Session Mine 'First commit' side
}

@test "reftables: stashes and commits on no branch are named, and outlast an apply" {
	make_repo --ref-format=reftable
	jail -s work 'git checkout -q --detach; git commit -q --allow-empty -m Stray; git checkout -q main
		touch idea; git stash -qum Idea; touch a; git add a; git commit -qm A; touch b'
	assert_status 0 cowl apply -m B
	assert_contains "$output" '(Stray), which is on no branch'
	assert_contains "$output" 'Idea'
	assert_lines "$(jail -s work 'git log --format=%s; git status --porcelain; git stash pop >/dev/null; ls idea')" \
		B A 'First commit' idea
}

@test "reftables: a cherry-pick in progress on either side stops an apply" {
	make_repo --ref-format=reftable
	git checkout -qb side
	git commit -q --allow-empty -m Empty
	git checkout -q main
	jail 'git commit -q --allow-empty -m Own; git cherry-pick side 2>/dev/null || touch a'
	assert_refused 'session is in the middle of a cherry-pick' cowl apply
	jail 'git cherry-pick --abort'
	assert_fails git cherry-pick side
	assert_refused 'you are in the middle of a cherry-pick' cowl apply
}

@test "reftables: undo makes commits pending again that the session has built on" {
	make_repo --ref-format=reftable
	jail -s work 'touch a; git add a; git commit -qm A'
	cowl apply
	jail -s work 'touch b; git add b; git commit -qm B'
	cowl undo
	cowl apply
	assert_lines "$(subjects)" B A 'First commit'
	assert_settled
}

@test "reftables: a session on a branch, with a conflict that the agent settles" {
	make_repo --ref-format=reftable
	git branch feature
	jail --branch feature "$(set_line 5 session); git commit -qam Clash"
	git checkout -q feature
	edit_line 5 mine
	git commit -qam Mine
	git checkout -q main
	cowl sync --markers
	assert_equal "$(jail 'git log -1 --format=%s REBASE_HEAD')" Clash
	jail 'git checkout -q --theirs numbers.txt; git add numbers.txt; GIT_EDITOR=true git rebase --continue'
	cowl apply
	assert_lines "$(subjects feature)" Clash Mine 'First commit'
	assert_equal "$(jail 'git status --porcelain -b')" '## feature'
}
