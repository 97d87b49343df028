#!/usr/bin/env bats
# Single lines, parts of the session's commits, and conflicts that are settled in different ways.

load helpers
load apply

answers() { printf '%s\n' "$@"; }
# changed_by REVISION: its added and removed lines.
changed_by() { git show --format= -U0 "$1" | grep '^[-+][^-+]'; }

@test "neighbouring lines are taken out of the commits that made them, and the rest follows in them" {
	make_repo
	jail "sed -i '3a first\\
unwanted' numbers.txt; git commit -qam First; sed -i '/unwanted/a second' numbers.txt; git commit -qam Second"
	local start
	start=$(host_state)
	answers l y n y | cowl apply -p
	assert_lines "$(subjects)" Second First 'First commit'
	assert_lines "$(changed_by HEAD~; changed_by HEAD)" +first +second
	assert_equal "$(git status --porcelain)" ''
	assert_equal "$(cowl diff | grep '^[-+][a-z]')" +unwanted
	cowl apply
	assert_lines "$(subjects -1; changed_by HEAD)" First +unwanted
	assert_settled
	cowl undo
	cowl undo
	assert_equal "$(host_state)" "$start"
	assert_lines "$(cowl diff | grep '^[-+][a-z]')" +first +unwanted +second
}

@test "some lines of a new and of a deleted file are taken out of a commit" {
	printf '%s\n' stays goes >old
	make_repo
	jail 'printf "%s\n" one two >new; git rm -q old; git add new; git commit -qm Work'
	answers l n y l n y | cowl apply -p
	assert_lines "$(subjects)" Work 'First commit'
	assert_lines "$(git show HEAD:new HEAD:old)" two stays
	assert_equal "$(git status --porcelain)" ''
	assert_lines "$(changes)" 'modified new' 'deleted old'
}

@test "discard -p drops single lines and split hunks, and undo brings them back" {
	make_repo
	jail "$(set_line 3 three); $(set_line 5 five); printf '%s\n' one two >new"
	answers l n y s y n | cowl discard -p
	assert_lines "$(jail 'cat new numbers.txt' | words -)" one five
	cowl undo
	assert_lines "$(jail 'cat new numbers.txt' | words -)" one two three five
}

@test "three conflicts in one commit are settled in three ways, in one apply" {
	for name in a b c; do seq 20 >$name; done
	make_repo
	jail 'sed -i "3s/.*/theirs/; 15s/.*/more/" a b c; git commit -qam Work'
	sed -i '3s/.*/mine/' a b c
	git commit -qam Mine
	local start
	start=$(host_state)
	answers a a a m t | assert_refused "'c'" cowl apply -p
	answers a a a m t e | GIT_EDITOR='sed -i "/^|||/,/^>>>/d; /^<<</d; s/mine/edited/"' cowl apply -p -m Settle
	assert_lines "$(cat a b c | words -)" mine more theirs more edited more
	assert_lines "$(subjects)" Settle Work Mine 'First commit'
	assert_settled
	cowl undo
	assert_equal "$(host_state)" "$start"
	assert_lines "$(changes)" 'modified '{a,b,c}
}
