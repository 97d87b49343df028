#!/usr/bin/env bats
# Apply and undo in every kind of repository.
# shellcheck disable=SC2016

load helpers
load apply

# A commit of the session's and one for the rest arrive, and undo takes both back.
assert_round_trip() {
	local before
	before=$(host_state)
	jail 'echo one >>numbers.txt; git add numbers.txt; git commit -qm One; echo two >>numbers.txt'
	cowl apply -m Two
	assert_lines "$(subjects -2)" Two One
	assert_lines "$(git show HEAD:numbers.txt | words -)" one two
	assert_settled
	assert_equal "$(jail 'git status --porcelain; git log -1 --format=%s')" Two
	cowl undo
	assert_equal "$(host_state)" "$before"
}

# make_origin: a repository of two commits at $OUTSIDE/origin.
make_origin() {
	mkdir "$OUTSIDE/origin"
	(
		cd "$OUTSIDE/origin" && mkdir far && echo far >far/file && make_repo &&
			git commit -q --allow-empty -m Second && git config uploadpack.allowFilter true
	)
}

@test "no commit yet" {
	git init -q
	assert_round_trip
}

@test "a detached HEAD" {
	make_repo
	git checkout -q --detach
	assert_round_trip
}

@test "a linked worktree, and a branch that is checked out in another" {
	make_repo
	git worktree add -q ~/linked
	cd ~/linked
	assert_round_trip
	cowl discard
	jail 'git update-ref refs/heads/main $(git commit-tree -p HEAD -m Moved HEAD^{tree})'
	assert_refused 'another worktree' cowl apply
}

@test "a split index" {
	make_repo
	git config core.splitIndex true
	git update-index --split-index
	assert_round_trip
}

@test "SHA-256" {
	make_repo --object-format=sha256
	assert_round_trip
}

@test "a shallow clone" {
	make_origin
	git clone -q --depth 1 "file://$OUTSIDE/origin" .
	assert_round_trip
}

@test "a partial clone with a sparse index" {
	make_origin
	git clone -q --filter=blob:none --sparse "file://$OUTSIDE/origin" .
	git sparse-checkout set --sparse-index near
	mv "$OUTSIDE/origin" "$OUTSIDE/unreachable"
	assert_round_trip
	assert_equal "$(git ls-files -t far)" 'S far/file'
}

@test "a state folder on another file system" {
	make_repo
	XDG_STATE_HOME=$(mktemp -d /dev/shm/state.XXXX)
	export XDG_STATE_HOME
	assert_round_trip
	rm -rf "$XDG_STATE_HOME"
}

@test "a submodule gets its commits, and its entry follows" {
	make_origin
	make_repo
	git -c protocol.file.allow=always submodule -q add "$OUTSIDE/origin" sub
	git commit -qm Submodule
	before=$(host_state && cd sub && host_state)
	jail 'cd sub; echo one >>numbers.txt; git commit -qam Inner; cd ..; git commit -qam Outer; echo two >>sub/numbers.txt'
	git -C sub commit -q --allow-empty -m Mine
	cowl apply -m Rest
	assert_lines "$(cd sub && subjects -3)" Rest Inner Mine
	assert_lines "$(subjects -2)" Rest Outer
	assert_equal "$(git rev-parse HEAD~:sub)" "$(git -C sub rev-parse HEAD~)"
	assert_settled
	cowl undo
	git -C sub reset -q --hard HEAD~
	assert_equal "$(host_state && cd sub && host_state)" "$before"
}

@test "a repository that the session made arrives without its hooks and settings" {
	echo mine >mine
	before=$(host_tree)
	id=$(jail 'git init -qb trunk; git config core.pager evil; echo hook >.git/hooks/pre-commit
		touch a; git add a; git commit -qm A; touch b; git rev-parse HEAD')
	cowl apply -m B
	assert_equal "$(git branch --show-current) $(git rev-parse HEAD~)" "trunk $id"
	assert_equal "$(git status --porcelain)" '?? mine'
	assert_fails git config core.pager
	assert_absent .git/hooks/pre-commit
	assert_equal "$(jail 'git log -1 --format=%s')" B
	cowl undo
	assert_absent .git
	assert_equal "$(host_tree)" "$before"
}

@test "a file that is moved from one repository to another arrives" {
	make_repo
	git init -q old
	echo mine >old/a
	git -C old add a
	git -C old commit -qm First
	jail 'mv old new; mv numbers.txt new'
	cowl apply -m Move
	assert_equal "$(cat new/a; wc -l <new/numbers.txt)" $'mine\n20'
	assert_lines "$(git -C new status --porcelain)" '?? numbers.txt'
}

@test "a clone inside the project stays a repository of its own" {
	make_origin
	make_repo
	jail --read "$OUTSIDE/origin" "git clone -q --depth 1 file://$OUTSIDE/origin vendor/lib; touch new"
	cowl apply -m New
	assert_equal "$(git -C vendor/lib rev-parse HEAD)" "$(git -C "$OUTSIDE/origin" rev-parse HEAD)"
	assert_equal "$(git -C vendor/lib status --porcelain)" ''
	assert_equal "$(git diff --name-only HEAD~ HEAD)" new
}

@test "a repository that the session deleted stays" {
	make_repo
	jail -s work 'rm -rf .git; touch new'
	cowl apply -m New
	assert_lines "$(jail -s work 'git log --format=%s')" New 'First commit'
	assert_settled
}

@test "filters and line endings follow the session's attributes and the host's commands" {
	printf 'old\r\n' >crlf
	echo plain >was.up
	make_repo
	git config filter.up.clean 'tr a-z A-Z'
	git config core.autocrlf input
	jail 'echo "*.up filter=up" >.gitattributes; echo more | tee new.up >>was.up; printf "new\r\n" | tee text >>crlf'
	cowl apply -m Work --allow-risky
	assert_lines "$(git show HEAD:new.up HEAD:was.up HEAD:text)" MORE PLAIN MORE new
	assert_equal "$(git show HEAD:crlf)" $'old\r\nnew\r'
	assert_settled
}

@test "every version of a large file reaches the host's LFS store" {
	git lfs install --skip-repo
	make_repo
	jail 'git lfs track "*.bin"; seq 100 >a.bin; git add .; git commit -qm One; seq 200 >a.bin'
	cowl apply -m Two
	assert_contains "$(git show HEAD:a.bin)" 'oid sha256:'
	assert_equal "$(git show HEAD~:a.bin | git lfs smudge)" "$(seq 100)"
	assert_settled
}

@test "commits are signed at apply, and a failure to sign changes nothing" {
	make_repo
	mkdir ~/.ssh
	ssh-keygen -qt ed25519 -N '' -f ~/.ssh/key
	echo "tester@example.invalid $(cat ~/.ssh/key.pub)" >"$OUTSIDE/signers"
	git config gpg.format ssh
	git config gpg.ssh.allowedSignersFile "$OUTSIDE/signers"
	git config commit.gpgSign true
	jail 'touch a; git add a; git commit -qm A --date "2001-02-03 04:05 +0600"; touch b'
	before=$(host_state)
	git config user.signingKey ~/.ssh/missing
	assert_status 1 cowl apply -m B
	assert_equal "$(host_state)" "$before"
	git config user.signingKey ~/.ssh/key
	cowl apply -m B
	assert_lines "$(git log -2 --format='%G? %s')" 'G B' 'G A'
	assert_equal "$(git log -1 --format=%ai HEAD~)" '2001-02-03 04:05:00 +0600'
}

@test "without git, files can still be applied" {
	make_repo
	jail 'touch a'
	assert_status 1 env PATH=/nowhere "$COWL" apply
	assert_contains "$output" --no-commit
	env PATH=/nowhere "$COWL" apply --no-commit
	assert_equal "$(git status --porcelain)" '?? a'
}

@test "commits made on a detached HEAD go to a branch that holds their start, and to no other" {
	make_repo
	git checkout -q --detach
	git commit -q --allow-empty -m Start
	git branch holds
	jail 'echo 21 >>numbers.txt; git commit -qam Work'
	git checkout -q main
	assert_refused 'detached HEAD' cowl apply
	git checkout -q holds
	cowl apply
	assert_lines "$(subjects holds)" Work Start 'First commit'
	assert_settled
}

@test "the commit that removes a submodule arrives" {
	git init -q "$OUTSIDE/library"
	git -C "$OUTSIDE/library" commit -q --allow-empty -m Library
	make_repo
	git -c protocol.file.allow=always submodule -q add "$OUTSIDE/library" library
	git commit -qm Add
	jail 'git rm -q library; git commit -qm Remove'
	cowl apply
	assert_lines "$(subjects)" Remove Add 'First commit'
}

@test "commits are signed with gpg at apply" {
	make_repo
	mkdir -m 700 ~/.gnupg
	gpg -q --batch --passphrase '' --quick-gen-key tester@example.invalid ed25519 sign never 3>&-
	git config user.signingkey tester@example.invalid
	git config commit.gpgsign true
	git config tag.gpgsign true
	jail 'echo 21 >>numbers.txt; git commit -qam Work; git tag -m Release v1; touch new'
	assert_contains "$(cowl apply -m Rest)" "the tag 'v1' is not signed"
	assert_equal "$(git describe HEAD~)" v1
	assert_lines "$(git log --format='%s %G?')" 'Rest G' 'Work G' 'First commit N'
	gpgconf --kill all
}

@test "a clone that borrows its objects works in the jail, which sees no more of the lender" {
	git init -q ~/lender
	echo text >~/lender/file
	git -C ~/lender add file
	git -C ~/lender commit -qm First
	git clone -q --shared ~/lender ~/borrower
	cd ~/borrower
	jail 'git show HEAD:file; echo more >>file; git commit -qam Second; ! cat ~/lender/file ~/lender/.git/config'
	cowl apply
	assert_equal "$(git log --format=%s | xargs)" 'Second First'
	git fsck
	jail 'echo ~/other/.git/objects >>.git/objects/info/alternates'
	assert_contains "$(cowl status)" 'read another repository'
}

@test "objects that git fsck only warns about are accepted" {
	make_repo
	jail 'tree=$(git rev-parse HEAD^{tree})
		padded=$(python3 -c "import sys; sys.stdout.buffer.write(b\"040000 old\0\" + bytes.fromhex(\"$tree\"))" |
			git hash-object -w -t tree --literally --stdin)
		git branch old $(git commit-tree -m Old $padded)'
	cowl apply
	assert_contains "$(git fsck 2>&1)" zeroPaddedFilemode
	assert_equal "$(git ls-tree -r --name-only old)" old/numbers.txt
}

@test "commits are merged as the merge attributes say" {
	printf '%s\n' 'NEWS merge=union' 'numbers.txt -merge' >.gitattributes
	echo top >NEWS
	make_repo
	jail 'echo session >>NEWS; git commit -qam News'
	echo mine >>NEWS
	git commit -qam Mine
	assert_lines "$(jail 'git show HEAD:NEWS')" top mine session
	jail "$(set_line 2 session); git commit -qm Numbers numbers.txt"
	edit_line 19 mine
	git commit -qam Again
	assert_refused numbers.txt cowl sync
}

@test "with core.ignoreCase, ignore rules match in any case" {
	printf '%s\n' '*.LOG' 'Scratch/' >.gitignore
	make_repo
	git config core.ignoreCase true
	jail 'mkdir scratch; touch a.log scratch/b new'
	cowl apply -m New
	assert_lines "$(git show --format= --name-only)" new
}
