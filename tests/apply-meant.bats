#!/usr/bin/env bats
# Apply makes no commit that nobody meant: it goes by what git in the session has committed and calls changed.
# shellcheck disable=SC2016

load helpers
load apply

# The project becomes a clone of $OUTSIDE/up, in which `upstream SCRIPT` runs.
clone_upstream() {
	mkdir "$OUTSIDE/up"
	(cd "$OUTSIDE/up" && make_repo)
	git clone -q "$OUTSIDE/up" .
}
upstream() { (cd "$OUTSIDE/up" && sh -ec "$1"); }
pulling() { jail --read "$OUTSIDE/up" "$1"; }

# The branch "other" changes, adds and removes files, and has a folder where main has a file.
make_other_branch() {
	mkdir old
	echo main | tee old/file >swap
	make_repo
	git checkout -qb other
	git rm -qr old swap
	mkdir new swap
	echo other | tee new/file swap/file >>numbers.txt
	git add .
	git commit -qm Other
	git checkout -q main
}

@test "a pulled commit that the user has reverted stays reverted, through a sync too" {
	clone_upstream
	upstream "$(set_line 5 bad); mkdir new; echo bad >new/file; git add .; git commit -qm Bad"
	pulling "git pull -q; $(set_line 12 session); git commit -qam Session; $(set_line 19 loose)"
	upstream 'git revert --no-edit HEAD'
	git pull -q
	assert_equal "$(changes)" 'modified numbers.txt'
	cowl apply -m Rest
	assert_lines "$(subjects -3; words; ls)" Rest Session 'Revert "Bad"' session loose numbers.txt
	cowl undo
	assert_lines "$(jail 'git status --porcelain; grep "[a-z]" numbers.txt; ls')" ' M numbers.txt' session loose numbers.txt
	cowl apply -m Rest
	assert_settled
}

@test "the session's removal of a file that both have pulled arrives" {
	clone_upstream
	upstream 'touch pulled; git add .; git commit -qm Add'
	pulling 'git pull -q; git rm -q pulled; git commit -qm Remove'
	git pull -q
	cowl apply
	assert_lines "$(subjects; ls)" Remove Add 'First commit' numbers.txt
	assert_settled
}

@test "a commit that two forks share arrives once, whatever the user then does with it" {
	make_repo
	jail -s one "$(set_line 5 shared); touch shared; git add .; git commit -qm Shared"
	cowl fork two
	jail -s two "$(set_line 12 two); git commit -qam Two"
	edit_line 3 mine
	git commit -qam Mine
	cowl apply -s one
	edit_line 5 again
	git rm -q shared
	git commit -qam Again
	cowl apply -s two
	assert_lines "$(subjects; words; ls)" Two Again Shared Mine 'First commit' mine again two numbers.txt
	assert_settled
}

@test "git in the session that puts its own HEAD back takes none of the user's later commits back" {
	make_repo
	jail_open
	in_jail 'git commit -q --allow-empty -m Session'
	edit_line 5 mine
	touch mine
	git add .
	git commit -qm Mine
	eventually in_jail 'grep -q mine numbers.txt && test -e mine'
	in_jail 'git reset -q --hard; git clean -qfd'
	jail_wait
	cowl apply
	assert_lines "$(subjects; words)" Session Mine 'First commit' mine
	assert_settled
}

@test "what a sparse checkout leaves out is not deleted, and its commits still change it" {
	mkdir far near
	echo old | tee far/{kept,changed} near/gone >near/file
	make_repo
	for index in 'sparse-checkout set --sparse-index near' 'update-index --split-index; git sparse-checkout set near'; do
		jail -s "work${#index}" "echo new >far/changed; git commit -qam Far; git $index; rm near/gone; ! test -e far"
		assert_lines "$(changes)" 'modified far/changed' 'deleted near/gone'
		cowl apply -m Rest
		assert_lines "$(git ls-files; cat far/*)" far/changed far/kept near/file numbers.txt new old
		assert_settled
		assert_equal "$(jail -s "work${#index}" 'git status --porcelain')" ''
		git reset -q --hard HEAD~2
	done
}

@test "files that git in the session calls unchanged are not committed" {
	printf 'a\r\n' >crlf
	touch local program
	make_repo
	jail 'echo "* text=auto" >.gitattributes; git add --renormalize .; git add .; git commit -qm Normal
		git update-index --assume-unchanged local; echo mine >local
		echo notes >>.git/info/exclude; mkdir -p ~/.config/git; echo scratch >~/.config/git/ignore; touch notes scratch
		git config core.fileMode false; chmod +x program; test -z "$(git status --porcelain)"'
	cowl apply --allow-risky
	assert_lines "$(subjects; git show HEAD:crlf)" Normal 'First commit' a
	assert_absent notes
}

@test "a folder that both renamed is a conflict, which either side can win" {
	mkdir old
	seq 30 >old/file
	make_repo
	jail 'git mv old theirs; git commit -qm Session'
	git mv old mine
	git commit -qm Mine
	assert_refused /file cowl apply
	cowl apply --take-session
	assert_lines "$(subjects; git ls-files)" Session Mine 'First commit' mine/file numbers.txt theirs/file
	assert_settled
	cowl undo
	assert_equal "$(jail 'git status --porcelain' 2>/dev/null)" ''
	cowl apply --keep-mine
	assert_lines "$(subjects)" Mine 'First commit'
	assert_settled
}

@test "a file that the user adds to a folder which the session has renamed stays where it is" {
	mkdir old
	seq 30 >old/file
	make_repo
	jail -s work 'git mv old new; git commit -qm Session'
	touch old/mine
	git add .
	git commit -qm Mine
	cowl apply
	assert_lines "$(subjects; git ls-files)" Session Mine 'First commit' new/file numbers.txt old/mine
	assert_settled
	assert_equal "$(jail -s work 'git status --porcelain')" ''
}

@test "clones in ignored folders wait for --ignored, and get no commit of cowl's" {
	echo deps/ >.gitignore
	make_repo
	git clone -q . deps/mine
	git clone -q . deps/quiet
	jail 'git clone -q . deps/new; git -C deps/quiet commit -q --allow-empty -m Quiet
		cd deps/mine; git commit -q --allow-empty -m Inner; echo 21 >>numbers.txt; touch ../../new'
	cowl apply -m Work
	assert_lines "$(ls deps; git -C deps/mine log --format=%s; git -C deps/quiet log --format=%s)" mine quiet 'First commit' 'First commit'
	cowl apply --ignored --allow-risky
	assert_lines "$(cd deps/mine && subjects -1 && git status --porcelain; git -C ../quiet log -1 --format=%s)" Inner ' M numbers.txt' Quiet
	git -C deps/new fsck
}

@test "a conflict that the session has left open stops every apply that commits" {
	make_repo
	git checkout -qb side
	edit_line 5 side
	git commit -qam Side
	git checkout -q main
	edit_line 5 main
	git commit -qam Main
	for clash in 'git merge side' 'git revert -n side' \
		"$(set_line 5 idea); git stash; $(set_line 5 other); git commit -am Other; git stash pop"; do
		jail "$clash || true; grep -q '^<<<' numbers.txt"
		git commit -q --allow-empty -m Mine
		jail true
		assert_contains "$(cowl status)" 'in the middle of'
		for way in '' --squash --branch=aside numbers.txt; do
			assert_refused 'still in conflict' cowl apply -m Work ${way:+"$way"}
		done
		cowl discard
	done
}

@test "a running session keeps its tree while the user is on another branch" {
	make_other_branch
	jail_open
	in_jail 'touch a; git add a; git commit -qm One'
	git checkout -q other
	in_jail 'echo two >a; git add -A; git commit -qm Two'
	assert_lines "$(in_jail 'git diff --name-only HEAD~2; ls; cat old/file swap')" a a numbers.txt old swap main main
	assert_equal "$(changes)" 'added a'
	in_jail 'echo 21 >>numbers.txt'
	cowl discard numbers.txt
	assert_equal "$(in_jail 'git add -A; git status --porcelain')" ''
	git checkout -q main
	edit_line 5 mine
	cowl sync
	eventually in_jail 'grep -q mine numbers.txt'
	jail_wait
	git merge -q --autostash other
	git checkout -q .
	assert_lines "$(jail 'git status --porcelain; cat new/file')" other
}

@test "a run that starts while the user is on another branch sees its own tree" {
	make_other_branch
	jail 'git mv old moved; git commit -qm One'
	git checkout -q other
	assert_lines "$(jail 'git status --porcelain; cat moved/file; echo 21 >>numbers.txt' 2>/dev/null)" main
	git checkout -q main
	cowl apply -m Rest
	assert_lines "$(git diff --name-only HEAD~; words; ls)" numbers.txt moved numbers.txt swap
	assert_settled
}

@test "a running session that has not committed yet gets the user's commits in its own files and folders" {
	make_repo
	jail_open
	in_jail "$(set_line 2 session); mkdir lib; touch lib/theirs"
	mkdir lib
	touch lib/mine
	edit_line 19 mine
	git add .
	git commit -qm Mine
	eventually in_jail 'git log -1 | grep -q Mine'
	in_jail 'git add -A; git commit -qm Session'
	jail_wait
	cowl apply
	assert_lines "$(subjects; git ls-files lib; words)" Session Mine 'First commit' lib/mine lib/theirs session mine
	assert_settled
}

@test "a partial apply keeps messages, authors and order, also of hunks and across a merge" {
	make_repo
	jail "$(set_line 2 one); touch a; git add .; git commit -qm One --author 'Ann <a@example.invalid>'
		git checkout -qb side; $(set_line 19 two); git commit -qam Two; git checkout -q main
		$(set_line 10 three); git commit -qam Three; git merge -q -m Merge side; git branch -qd side"
	printf 'y\nn\ny\n' | cowl apply -p numbers.txt
	assert_lines "$(subjects --format='%s %an' -2; words)" 'Two Tester' 'One Ann' one two
	cowl apply
	assert_lines "$(subjects --format='%s %an' -4)" 'Three Tester' 'One Ann' 'Two Tester' 'One Ann'
	assert_lines "$(words)" one three two
	assert_settled
}

@test "a fast-forward is replayed, and the branch that it went to keeps its commits" {
	make_repo
	git checkout -qb topic
	touch topic
	git add .
	git commit -qm Topic
	git checkout -q main
	topic=$(git rev-parse topic)
	jail 'git checkout -q topic; git commit -q --allow-empty -m More; git checkout -q main; git merge -q topic'
	git commit -q --allow-empty -m Mine
	cowl apply
	assert_lines "$(subjects; git rev-parse topic~)" More Topic Mine 'First commit' "$topic"
	assert_settled
}

@test "a shallow side branch stays in the session, through a sync and an apply" {
	clone_upstream
	upstream 'git checkout -qb side; for i in 1 2; do git commit -q --allow-empty -m $i; done'
	jail -s work --read "$OUTSIDE/up" "git fetch -q --depth 1 file://$OUTSIDE/up side:side; git commit -q --allow-empty -m Session"
	git commit -q --allow-empty -m Mine
	cowl sync
	assert_contains "$(cowl apply)" "branch 'side', which was fetched without all its history"
	assert_lines "$(subjects --all --topo-order; jail -s work 'git log --format=%s side')" Session Mine 'First commit' 2
	assert_settled
}

@test "a moved submodule works, committed or not, and undo moves it back" {
	mkdir "$OUTSIDE/library"
	(cd "$OUTSIDE/library" && make_repo)
	make_repo
	git -c protocol.file.allow=always submodule -q add "$OUTSIDE/library" sub
	git commit -qm Add
	before=$(host_state && cat .git/modules/sub/config)
	jail 'mkdir deep; git mv sub deep/lib; git -C deep/lib config core.pager evil'
	cowl apply -m Move --allow-risky
	assert_equal "$(git -C deep/lib rev-parse --show-toplevel) $(git submodule status | cut -c1)" "$PWD/deep/lib  "
	assert_fails git -C deep/lib config core.pager
	assert_absent sub
	assert_settled
	cowl undo
	assert_equal "$(host_state && cat .git/modules/sub/config)" "$before"
	jail 'git -C deep/lib commit -q --allow-empty -m Inner; git commit -qam Move'
	assert_contains "$(cowl apply --allow-risky)" "one more 'cowl apply'"
	cowl apply
	assert_equal "$(git -C deep/lib log -1 --format=%s)" Inner
	assert_settled
}

@test "a merge of commits that the user has pulled and reverted does not bring them back" {
	clone_upstream
	upstream "$(set_line 5 bad); git commit -qam Bad"
	pulling "$(set_line 12 session); git commit -qam Session; git pull -q --no-rebase --no-edit"
	upstream 'git revert --no-edit HEAD'
	git pull -q
	cowl apply
	assert_lines "$(subjects -2; words)" Session 'Revert "Bad"' session
	assert_settled
}

@test "widening the user's sparse checkout adds nothing, and edits there are committed" {
	mkdir far near
	seq 5 | tee far/{kept,changed} >near/file
	make_repo
	git sparse-checkout set near
	jail 'git sparse-checkout disable; echo 6 >>far/changed'
	assert_equal "$(changes)" 'added far/changed'
	cowl apply -m Far
	assert_lines "$(git show --format=%s --name-status)" Far '' $'M\tfar/changed'
	assert_absent far/kept
}

@test "an apply of something else does not make a clean session's files uncommitted" {
	printf 'a\r\n' >crlf
	make_repo
	jail 'echo "* text=auto" >.gitattributes; git add --renormalize .; git add .; git commit -qm Normal; touch ~/note'
	cowl apply --home
	cowl apply --allow-risky
	assert_lines "$(subjects)" Normal 'First commit'
}

@test "an edit that was applied, and that the agent then takes back, is taken back" {
	make_repo
	jail_open
	in_jail "touch a; git add a; git commit -qm A; $(set_line 2 idea)"
	cowl apply -m Idea numbers.txt
	in_jail 'git checkout -q numbers.txt'
	jail_wait
	cowl apply -m Back
	assert_lines "$(subjects; words)" Back A Idea 'First commit'
	assert_settled
}

@test "another repository keeps its tree too while the user is on another branch there" {
	mkdir ~/library
	(cd ~/library && make_other_branch)
	make_repo
	jail_open --write ~/library
	in_jail 'cd ~/library; touch a; git add a; git commit -qm One'
	git -C ~/library checkout -q other
	assert_equal "$(in_jail 'cd ~/library; echo two >a; git add -A; git commit -qm Two; git diff --name-only HEAD~')" a
	jail_wait
}

@test "a staged rename of a folder that the user renames too stays a conflict through a sync" {
	mkdir old
	seq 30 >old/file
	make_repo
	jail 'git mv old theirs'
	git mv old mine
	git commit -qm Mine
	assert_equal "$(jail 'cat theirs/file' 2>/dev/null)" "$(seq 30)"
	assert_refused theirs/file cowl apply
}
