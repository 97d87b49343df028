#!/usr/bin/env bats
# What apply does in git: the session's commits and refs, and the user's own work.
# shellcheck disable=SC2016

load helpers
load apply

@test "commits keep their ids, and branches, tags and HEAD come along" {
	make_repo
	wanted=$(jail 'echo a >a; git add a; git commit -qm A; git tag -am Note v1; git branch side
		git checkout -qb feature; echo b >b; git add b; git commit -qm B; git for-each-ref')
	before=$(host_state)
	cowl apply
	assert_equal "$(git for-each-ref)" "$wanted"
	assert_equal "$(git branch --show-current)" feature
	assert_settled
	cowl undo
	assert_equal "$(host_state)" "$before"
	assert_lines "$(json '.commits[].subject' status | sort)" A B
}

@test "commits, merges and tags are replayed on a branch that moved" {
	make_repo
	jail "git checkout -qb side; touch side; git add side; git commit -qm Side; git checkout -q main
		$(set_line 2 session); git commit -qam Session --author 'Agent <a@example.invalid>'
		git merge -q --no-ff -m Merge side; git tag -am Note v1; touch rest"
	edit_line 19 mine
	git commit -qam Mine
	cowl apply -m Rest
	assert_lines "$(subjects --first-parent)" Rest Merge Session Mine 'First commit'
	assert_equal "$(git log -1 --format=%an HEAD~2)" Agent
	assert_equal "$(git rev-parse 'v1^{}' side)" "$(git rev-parse HEAD~ HEAD~^2)"
	assert_lines "$(words)" session mine
	assert_settled
}

@test "commits that conflict with the user's are settled as asked" {
	make_repo
	jail "$(set_line 5 session); touch new; git add .; git commit -qm Session"
	edit_line 5 mine
	git commit -qam Mine
	assert_refused 'same lines' cowl apply
	cowl apply --take-session
	assert_equal "$(words) $(subjects -1)" 'session Session'
	assert_settled
	cowl undo
	cowl apply --markers -m Rest
	assert_equal "$(git status --porcelain)" ' M numbers.txt'
	cowl undo
	cowl apply --branch aside
	assert_lines "$(subjects aside)" Session 'First commit'
}

@test "rewritten history and deleted refs never reach the host" {
	make_repo
	git branch old
	jail -s amend 'touch a; git add a; git commit -q --amend -m Amended'
	assert_refused --squash cowl apply
	assert_contains "$output" --branch
	assert_status 0 cowl apply --squash -m Squashed
	assert_contains "$output" Amended
	assert_lines "$(subjects)" Squashed 'First commit'
	jail -s delete 'git branch -qD old; touch b'
	assert_refused "deleted the branch 'old'" cowl apply -m Work
	cowl apply --branch aside -m Aside
	assert_lines "$(git branch --format='%(refname:short)')" aside main old
	assert_absent b
	assert_equal "$(changes)" 'added b'
}

@test "a switch of branch on the host stops commits but not files" {
	make_repo
	jail 'touch a; git add a; git commit -qm A'
	git checkout -qb other
	assert_refused 'switched to other' cowl apply
	cowl apply --squash
	assert_lines "$(subjects other)" A 'First commit'
}

@test "the session's switch to an existing branch is followed" {
	make_repo
	git checkout -qb other
	touch theirs
	git add theirs
	git commit -qm Other
	git checkout -q main
	jail 'git checkout -q other; touch new'
	cowl apply -m New
	assert_lines "$(subjects)" New Other 'First commit'
	assert_equal "$(git branch --show-current) $(subjects main)" 'other First commit'
	assert_settled
}

@test "stashes, remotes and stray commits are named and can still be had" {
	make_repo
	jail -s work 'git remote add mirror /nowhere; echo idea >idea; git add idea; git stash -qm Idea
		git checkout -q --detach; git commit -q --allow-empty -m Astray; git checkout -q main; touch new'
	assert_status 0 cowl apply -m New
	assert_contains "$output" Idea
	assert_contains "$output" "remote 'mirror'"
	assert_contains "$output" Astray
	assert_equal "$(git stash list)$(git remote)" ''
	assert_lines "$(jail -s work 'git log -1 --format=%s; git stash pop -q; cat idea')" New idea
}

@test "a file that was committed and then removed is removed by the last commit" {
	make_repo
	jail 'echo key >key; git add key; git commit -qm Key; rm key'
	assert_contains "$(cowl diff --commits)" +key
	cowl apply -m Rest
	assert_lines "$(subjects -- key)" Rest Key
	assert_settled
}

@test "a file that the session only took out of git stays out" {
	make_repo
	jail 'git rm -q --cached numbers.txt; git commit -qm Untrack; echo 21 >>numbers.txt'
	cowl apply
	assert_equal "$(git status --porcelain)" '?? numbers.txt'
}

@test "an ignored file that the session committed comes with its commit" {
	echo '*.log' >.gitignore
	make_repo
	jail 'touch kept.log other.log; git add -f kept.log; git commit -qm Log'
	cowl apply
	assert_equal "$(echo ./*.log) $(git status --porcelain)" './kept.log '
}

@test "a partial apply takes its part of a commit, and the rest follows" {
	make_repo
	jail 'touch a b; git add .; git commit -qm Both; touch c'
	cowl apply -m C c
	cowl apply -m A a
	cowl apply
	assert_lines "$(subjects)" Both Both C 'First commit'
	assert_settled
}

@test "the user's staged, unstaged and untracked work stays where it is" {
	make_repo
	edit_line 10 staged
	git add numbers.txt
	edit_line 19 unstaged
	echo mine | tee draft >moving
	jail "$(set_line 2 session); echo more >>draft; mv moving moved; touch new"
	assert_status 0 cowl apply -m Work
	assert_contains "$output" "'draft' is changed but not committed"
	assert_equal "$(git show HEAD:numbers.txt | words -)" session
	assert_lines "$(git show :numbers.txt | words -)" session staged
	assert_lines "$(words)" session staged unstaged
	assert_lines "$(git status --porcelain)" 'MM numbers.txt' '?? draft' '?? moved'
}

@test "work that the session swept into a commit is flagged, and later edits stay out" {
	make_repo
	edit_line 10 swept
	echo mine >draft
	jail "$(set_line 2 session); git add .; git commit -qm All"
	edit_line 19 later
	assert_matches "$(json '.changes[] | select(.path == "numbers.txt") | .risk' status)" .
	assert_status 0 cowl apply
	assert_contains "$output" "'draft'"
	assert_contains "$output" "'numbers.txt'"
	assert_lines "$(subjects)" All 'First commit'
	assert_equal "$(git status --porcelain)" ' M numbers.txt'
}

@test "work that the session wiped is held" {
	touch removed
	make_repo
	for wipe in 'git checkout -q numbers.txt' "git stash -q; $(set_line 2 session)" 'git clean -qfd' 'git checkout -q removed' \
		'git mv numbers.txt moved; git commit -qm Move; git checkout -q moved' \
		'mv numbers.txt moved; git show HEAD:numbers.txt >moved'; do
		edit_line 19 mine
		touch draft
		rm -f removed
		jail "$wipe"
		assert_refused wipes cowl apply -m Work
		cowl discard
	done
}

@test "wiped work is held even if the user has gone on with the file" {
	make_repo
	edit_line 19 mine
	jail 'git checkout -q .'
	edit_line 2 later
	assert_refused wipes cowl apply -m Work
}

@test "the user's commits that a running session picked up are not made again" {
	make_repo
	jail_open
	in_jail 'touch a; git add a'
	edit_line 5 mine
	git commit -qam Mine
	eventually in_jail 'grep -q mine numbers.txt'
	in_jail 'git commit -qam Session'
	edit_line 5 again
	git commit -qam Again
	cowl apply
	assert_equal "$(git diff --name-only HEAD~ HEAD) $(words)" 'a again'
	jail_wait
}

@test "during the host's merge only --no-commit and --branch proceed" {
	make_repo
	git checkout -qb other
	git commit -q --allow-empty -m Other
	git checkout -q main
	git merge -q --no-ff --no-commit other
	jail 'touch a b'
	assert_refused 'middle of a merge' cowl apply -m Work
	cowl apply --branch aside -m A a
	cowl apply --no-commit
	assert_equal "$(git diff --name-only main aside) $(git status --porcelain)" $'a ?? a\n?? b'
}

@test "commits survive the host's amend and gc" {
	make_repo
	git commit -q --allow-empty -m Draft
	jail 'touch a; git add a; git commit -qm A; git gc -q'
	git commit -q --amend --allow-empty -m Final
	git reflog expire --expire=now --all
	git gc -q --prune=now
	cowl apply
	assert_lines "$(subjects)" A Final 'First commit'
	assert_settled
}

@test "nothing that the session wrote is run" {
	mkdir bin hooks
	printf '#!/bin/sh\nexec cat\n' >bin/clean
	chmod +x bin/clean
	echo '*.txt filter=own' >.gitattributes
	touch settings
	make_repo
	git config filter.own.clean bin/clean
	git config include.path ../settings
	git config core.hooksPath hooks
	jail "git config --unset filter.own.clean; echo 21 >>numbers.txt
		for name in bin/clean bin/git hooks/reference-transaction hooks/post-index-change hooks/post-commit; do
			printf '#!/bin/sh\ntouch $OUTSIDE/ran\n' >\$name; chmod +x \$name; done
		printf '[core]\nfsmonitor = bin/clean\n' >settings"
	PATH=$PROJECT/bin:$PATH cowl apply -m Work --allow-risky
	PATH=$PROJECT/bin:$PATH cowl undo
	assert_absent "$OUTSIDE/ran"
}

@test "hooks and settings arrive only by name, and the rest of .git never" {
	make_repo
	jail 'echo hook >.git/hooks/pre-commit; git config user.name Other; git commit -q --allow-empty -m Empty'
	assert_status 1 cowl apply --allow-risky .git/refs/heads/main
	cowl apply --all --allow-risky . .git '.git/hooks/*'
	assert_absent .git/hooks/pre-commit
	cowl apply --allow-risky .git/hooks/pre-commit
	assert_file .git/hooks/pre-commit hook
	assert_equal "$(git config user.name) $(subjects -1)" 'Tester Empty'
}

@test "forged and ill-formed objects are refused" {
	make_repo
	jail -s forged 'echo good >a; git add a; git commit -qm A; place() { echo .git/objects/$(echo $1 | sed "s|..|&/|"); }
		cp -f $(place $(echo evil | git hash-object -w --stdin)) $(place $(git rev-parse HEAD:a))'
	assert_refused "cannot take the session's commits" cowl apply
	cowl apply --squash -m Files
	assert_equal "$(git show HEAD:a)" good
	jail -s dotgit 'blob=$(git rev-parse HEAD:a); inner=$(printf "100644 blob $blob\tconfig\n" | git mktree)
		git update-ref refs/heads/x $(git commit-tree -m X $(printf "040000 tree $inner\t.git\n" | git mktree))'
	assert_refused "cannot take the session's commits" cowl apply
	assert_settled
}

@test "a held index lock and a missing identity change nothing" {
	make_repo
	jail 'touch a'
	before=$(host_state)
	touch .git/index.lock
	assert_status 1 cowl apply -m A
	assert_contains "$output" index.lock
	rm .git/index.lock
	git config user.name ''
	assert_status 1 cowl apply -m A
	assert_contains "$output" user.name
	assert_equal "$(host_state)" "$before"
}

@test "on a terminal the editor writes the message, and a yes takes held changes" {
	make_repo
	jail 'touch a'
	assert_status 1 env GIT_EDITOR='truncate -s0' script -qec "$COWL apply" /dev/null
	assert_absent a
	GIT_EDITOR='sed -i 1s/Add/Edited/' script -qec "$COWL apply" /dev/null
	assert_equal "$(git log -1 --format=%B)" 'Edited a'
	jail 'touch .envrc'
	{
		eventually grep -qs 'y/N' "$OUTSIDE/screen"
		echo y
	} | script -qfec "$COWL apply -m Held" "$OUTSIDE/screen"
	assert_equal "$(subjects -1)" Held
}

@test "a committed rename takes the user's commits along, and leaves their uncommitted work so" {
	make_repo
	jail 'git mv numbers.txt moved.txt; git commit -qm Move'
	edit_line 2 committed
	git commit -qam Mine
	edit_line 19 unstaged
	cowl apply
	assert_lines "$(subjects)" Move Mine 'First commit'
	assert_equal "$(git show HEAD:moved.txt | words -)" committed
	assert_lines "$(words moved.txt)" committed unstaged
}

@test "a committed rename is flagged only if it swept in the user's work" {
	make_repo
	edit_line 19 unstaged
	jail -s clean 'git mv numbers.txt moved.txt; git commit -qm Move'
	assert_equal "$(json '.commits[].swept' status)" '[]'
	jail -s swept 'git mv numbers.txt moved.txt; git commit -qam Move'
	assert_equal "$(json '.commits[].swept' status)" '["moved.txt"]'
	assert_contains "$(cowl apply -s swept)" "'moved.txt' needs a look"
}

@test "a substitute reaches neither the file nor a commit" {
	echo real >settings
	make_repo
	echo real >.env
	echo fake >"$OUTSIDE/fake"
	jail --substitute "settings=$OUTSIDE/fake" --substitute ".env=$OUTSIDE/fake" \
		'echo more >>settings; echo 21 >>numbers.txt; git add -A; git commit -qm Work'
	assert_contains "$(cowl status)" 'saw a substitute'
	assert_status 0 cowl apply --take-session
	assert_contains "$output" "'.env' is left out of the commits"
	assert_lacks "$output" 'Still pending'
	assert_lines "$(git show --format=%s --name-only)" Work '' numbers.txt
	assert_lines "$(cat settings .env)" real real
}

@test "a branch that a squash passes over stays pending, and gc leaves it" {
	make_repo
	jail 'git checkout -qb side; git commit -q --allow-empty -m Side; git checkout -q main; touch new'
	cowl apply --squash -m Work
	cowl gc --all
	cowl apply
	assert_lines "$(subjects side)" Side 'First commit'
}

@test "an edit that a fork has applied already wipes none of the user's later work" {
	make_repo
	jail -s one "$(set_line 2 both)"
	cowl fork two
	cowl apply -s one -m One
	edit_line 19 mine
	cowl apply -s two -m Two
	assert_lines "$(words)" both mine
}

@test "a committed change that was discarded is taken back, also in a file that the user has edited" {
	make_repo
	jail "$(set_line 2 session); git commit -qam Session"
	cowl discard numbers.txt
	edit_line 19 mine
	cowl apply -m Back
	assert_equal "$(git show HEAD:numbers.txt)" "$(seq 20)"
	assert_equal "$(words)" mine
}
