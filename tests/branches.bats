#!/usr/bin/env bats
# apply --branch round after round, and sessions that run --branch has tied to a branch.
# shellcheck disable=SC2016

load helpers
load apply

# The user's files, HEAD and index.
checkout_state() { host_tree && git symbolic-ref HEAD && git rev-parse HEAD && git ls-files --stage; }

# commit_on BRANCH SCRIPT: the user adds the commit "Mine" there, from a worktree that is gone afterwards.
commit_on() {
	git worktree add -q "$OUTSIDE/tree" "$1"
	(cd "$OUTSIDE/tree" && sh -ec "$2" && git add -A && git commit -qm Mine)
	git worktree remove "$OUTSIDE/tree"
}

@test "each round adds to the branch, also after the user's commits there" {
	touch gone
	make_repo
	before=$(checkout_state)
	jail "touch a; git add a; git commit -qm A; rm gone; $(set_line 2 one)"
	cowl apply --branch try -m One
	assert_lines "$(jail 'git status --porcelain -b; ls')" '## main' ' D gone' ' M numbers.txt' a numbers.txt
	assert_contains "$(cowl apply --branch try)" 'Nothing to apply'
	jail "$(set_line 2 two); git commit -qam Two; $(set_line 10 three)"
	commit_on try "$(set_line 19 mine); touch theirs; rm a"
	assert_equal "$(json '[.changes[].path]' apply --branch try -m Three)" '["numbers.txt"]'
	assert_lines "$(subjects try)" Three Two Mine One A 'First commit'
	jail "$(set_line 10 four)"
	cowl apply --branch try -m Four
	assert_lines "$(git ls-tree --name-only try; git show try:numbers.txt | words -)" numbers.txt theirs two four mine
	assert_equal "$(checkout_state)" "$before"
	git fsck --strict --no-dangling
}

@test "a round adds only what is new, after a sync, an amend or a rollback" {
	make_repo
	jail 'echo one >a; git add a; git commit -qm A; touch loose'
	cowl apply --branch try -m Loose
	edit_line 19 main
	git commit -qam Main
	jail "echo two >a; git commit -qa --amend --no-edit; rm loose; $(set_line 2 session); git commit -qam B"
	cowl apply --branch try -m Rest
	assert_lines "$(subjects try)" Rest B Loose A 'First commit'
	assert_lines "$(git ls-tree --name-only try; git show try:a try:numbers.txt | words -)" a numbers.txt two session
	cowl rollback start
	jail 'touch again'
	cowl apply --branch try -m Again
	assert_lines "$(git ls-tree --name-only try)" again numbers.txt
}

@test "the work can go to several branches, and then to the checkout" {
	make_repo
	jail 'touch a; git add a; git commit -qm A; touch b; git add b; git commit -qm B'
	cowl apply --branch one a
	cowl apply --branch two b
	assert_lines "$(subjects one && subjects two)" A 'First commit' B 'First commit'
	cowl apply --branch one
	assert_lines "$(subjects one)" B A 'First commit'
	cowl apply
	assert_lines "$(subjects)" B A 'First commit'
	assert_settled
}

@test "a round that conflicts with the user's commits, or meets their checkout, changes nothing" {
	make_repo
	jail 'touch a'
	cowl apply --branch try -m A
	jail "$(set_line 5 session); git commit -qam Clash"
	git checkout -q try
	assert_refused 'checked out' cowl apply --branch try
	edit_line 5 mine
	git commit -qam Mine
	git checkout -q main
	assert_refused numbers.txt cowl apply --branch try
	cowl apply --branch try --take-session
	cowl undo
	cowl apply --branch try --take-session
	assert_lines "$(subjects try && git show try:numbers.txt | words -)" Clash Mine A 'First commit' session
}

@test "the jail has the branch checked out, whatever the user does in their own checkout" {
	echo built >.gitignore
	make_repo
	git branch feature
	commit_on feature 'mkdir only; echo text >only/there'
	mkdir main
	touch main/file
	git add main
	git commit -qm Main
	edit_line 3 dirty
	touch untracked built
	jail_open --branch feature
	edit_line 4 later
	assert_lines "$(in_jail 'git status --porcelain -b; ls; cat only/there')" '## feature' built numbers.txt only text
	in_jail "$(set_line 3 session); echo more >>only/there; touch untracked"
	assert_lines "$(changes)" 'modified numbers.txt' 'modified only/there' 'added untracked'
	assert_equal "$(json '[.branch, any(.changes[]; .conflict or .risk)]' status)" '["feature",false]'
	before=$(checkout_state)
	cowl apply -m Work
	assert_equal "$(checkout_state)" "$before"
	assert_equal "$(git show feature:numbers.txt | words -)" session
	assert_equal "$(in_jail 'git status --porcelain; git log -1 --format=%s')" Work
	jail_wait
}

@test "a new branch is made by the first apply, and its session is found again by its name" {
	make_repo
	jail --branch one 'touch a'
	jail --branch two 'touch b'
	assert_equal "$(git branch --list one two)" ''
	assert_equal "$(jail --branch one 'git status --porcelain')" '?? a'
	cowl apply -s "$(json .session status)" -m A
	assert_lines "$(subjects one)" A 'First commit'
	assert_status 125 jail --branch 'a..b' true
	assert_status 125 jail --branch one/more true
	assert_status 125 jail -s "$(json .session status)" --branch two true
	assert_equal "$(cowl list --json | grep -o '"name"' | wc -l)" 2
}

@test "a conflict with the branch stops an apply until it is settled" {
	make_repo
	git branch feature
	jail --branch feature "$(set_line 5 session); touch new"
	commit_on feature "$(set_line 5 mine)"
	assert_lines "$(json '.changes[] | select(.conflict) | .path' status)" numbers.txt
	assert_refused 'same lines' cowl apply -m Work
	cowl apply --keep-mine -m Work
	assert_lines "$(jail 'git status --porcelain; git log --format=%s; grep "[a-z]" numbers.txt')" \
		Work Mine 'First commit' mine
}

@test "undo takes a round off the branch, and the session keeps it" {
	touch gone
	make_repo
	jail --branch try 'touch a'
	cowl apply -m One
	jail "rm gone; $(set_line 2 two)"
	commit_on try "$(set_line 19 mine)"
	cowl apply -m Two
	jail 'touch later'
	cowl undo
	assert_lines "$(subjects try)" Mine One 'First commit'
	assert_lines "$(changes)" 'deleted gone' 'added later' 'modified numbers.txt'
	cowl apply -m Later
	assert_lines "$(subjects try)" Later Two Mine One 'First commit'
	assert_lines "$(git show try:numbers.txt | words -)" two mine
}

@test "undo of the first round deletes the branch, and a later apply makes it again" {
	make_repo
	jail --branch try 'touch a'
	cowl apply -m One
	jail 'touch b'
	cowl undo
	assert_equal "$(git branch --list try)" ''
	cowl apply --branch try -m Two
	assert_lines "$(subjects try)" Two One 'First commit'
}

@test "discard, rollback, fork and export keep the session on its branch" {
	make_repo
	git branch feature
	commit_on feature "$(set_line 1 branch)"
	look='git status --porcelain -b; head -1 numbers.txt'
	jail --branch feature 'echo x >numbers.txt; git commit -qam X'
	cowl discard numbers.txt .git
	assert_lines "$(jail "$look")" '## feature' branch
	cowl rollback start
	assert_lines "$(jail "$look")" '## feature' branch
	cowl fork copy
	assert_lines "$(jail -s copy "$look")" '## feature' branch
	cowl export -o "$OUTSIDE/session"
	cowl import -s imported "$OUTSIDE/session"
	assert_lines "$(jail -s imported "$look")" '## feature' branch
}

@test "a branch that the user has checked out is not moved, until the session is untied" {
	make_repo
	jail --branch feature 'touch a'
	cowl apply -m A
	jail 'touch b'
	git checkout -q feature
	assert_refused 'checked out' cowl apply -m B
	cowl sync --untie
	cowl apply -m B
	assert_lines "$(subjects)" B A 'First commit'
	assert_settled
}

@test "the session cannot move the user's own branch, or land on one that is not its own" {
	make_repo
	git branch taken
	jail --branch feature 'git commit -q --allow-empty -m Work; git branch -f main'
	assert_refused "'main'" cowl apply
	assert_status 1 cowl apply --branch taken
	assert_status 2 cowl apply --no-commit
}

@test "a folder that the user's checkout loses stays, and is no change" {
	mkdir -p deep/er
	touch deep/er/file
	make_repo
	jail --branch feature true
	git rm -qr deep
	git commit -qm Remove
	assert_equal "$(changes)" ''
	assert_lines "$(jail 'git status --porcelain; ls deep/er')" file
}

@test "the session keeps its work while the user looks at the branch" {
	make_repo
	jail 'touch a'
	cowl apply --branch try -m A
	git checkout -q try
	jail 'touch b'
	git checkout -q main
	cowl apply --branch try -m B
	assert_lines "$(git ls-tree --name-only try)" a b numbers.txt
}

@test "the session's edits follow a file that the user has renamed on the branch" {
	make_repo
	jail -s loose "$(set_line 2 one)"
	cowl apply --branch try -m One
	jail -s tied --branch try "$(set_line 19 committed); git commit -qam Tied; $(set_line 15 loose)"
	commit_on try 'mkdir in; git mv numbers.txt in/moved.txt'
	jail -s loose "$(set_line 2 two)"
	cowl apply -s loose --branch try -m Two
	assert_equal "$(jail -s tied 'git status --porcelain')" ' M in/moved.txt'
	cowl apply -s tied -m Rest
	assert_lines "$(git ls-tree -r --name-only try; git show try:in/moved.txt | words -)" in/moved.txt two loose committed
}
