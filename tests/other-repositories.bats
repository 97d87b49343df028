#!/usr/bin/env bats
# Repositories outside the project: under a --write root, and in the home.
# shellcheck disable=SC2016

load helpers
load apply

# make_library FOLDER: a project, and a second repository at $lib.
make_library() {
	lib=$1
	make_repo
	mkdir -p "$lib"
	(cd "$lib" && echo '*.o' >.gitignore && make_repo)
}

in_library() { jail --write "$lib" "cd '$lib'; $1"; }
both_states() { host_state && (cd "$lib" && host_state); }

@test "its commits are replayed on the user's, the rest is committed, and one undo takes all back" {
	make_library "$OUTSIDE/lib"
	in_library "$(set_line 2 session); git commit -qam Session; touch loose built.o '$PROJECT/new'"
	(cd "$lib" && edit_line 19 mine && git commit -qam Mine)
	assert_equal "$(json '.commits[].subject' status)" Session
	before=$(both_states)
	cowl apply --all -m Rest
	assert_lines "$(subjects)" Rest 'First commit'
	assert_lines "$(cd "$lib" && subjects && git status --porcelain --ignored && words)" \
		Rest Session Mine 'First commit' '!! built.o' session mine
	cowl undo
	assert_equal "$(both_states)" "$before"
}

@test "a conflict or rewritten history there stops the whole apply" {
	make_library "$OUTSIDE/lib"
	in_library "$(set_line 5 session); git commit -qam Session; touch '$PROJECT/new'"
	(cd "$lib" && edit_line 5 mine && git commit -qam Mine)
	before=$(both_states)
	assert_status 3 cowl apply --all -m Rest
	assert_equal "$(both_states)" "$before"
	cowl apply --all --take-session -m Rest
	assert_lines "$(cd "$lib" && subjects)" Session Mine 'First commit'
	in_library 'git commit -q --amend -m Amended'
	assert_status 3 cowl apply --all
}

@test "its hooks arrive only by name, and wiping the user's work there is held" {
	make_library ~/.config/helix
	echo mine >>"$lib/numbers.txt"
	jail "cd '$lib'; git checkout -q numbers.txt; echo hook >.git/hooks/pre-commit; git branch idea"
	assert_refused held cowl apply --home
	cowl apply --home --allow-risky
	assert_absent "$lib/.git/hooks/pre-commit"
	git -C "$lib" rev-parse -q --verify idea
}

@test "a run replays its commits, naming it applies them, and a discard drops them" {
	make_library ~/lib
	in_library 'git commit -q --allow-empty -m Session'
	git -C "$lib" commit -q --allow-empty -m Mine
	assert_lines "$(in_library 'git log --format=%s')" Session Mine 'First commit'
	cowl discard --home
	assert_lines "$(in_library 'git log --format=%s')" Mine 'First commit'
	cowl undo
	cowl apply ../lib
	assert_lines "$(cd "$lib" && subjects)" Session Mine 'First commit'
}

@test "a home that is a repository commits only the files that it tracks" {
	make_repo
	echo old >~/.note
	(cd && git init -q && git add .note && git commit -qm Home)
	jail --home full 'echo new | tee ~/.note >~/.other'
	cowl apply --home -m Note
	assert_lines "$(git -C ~ show --format=%s --name-only)" Note '' .note
	assert_file ~/.other new
}

@test "a clone that a tool keeps in a cache is nobody's work" {
	make_repo
	jail 'git clone -q . ~/.cache/tool/clone; git -C ~/.cache/tool/clone commit -q --allow-empty -m Tool'
	assert_equal "$(json '[.commits, .refs, [.changes[] | select(.area == "git" or .risk)]]' status)" '[[],[],[]]'
}

@test "a sync shows a file in a folder that both made there, and follows a rename" {
	make_library "$OUTSIDE/lib"
	in_library 'mkdir made; touch made/new'
	(cd "$lib" && mkdir made && touch made/mine && git add made && git commit -qm Mine)
	assert_equal "$(in_library "git status --porcelain; $(set_line 2 session)")" '?? made/new'
	(cd "$lib" && git mv numbers.txt moved.txt && git commit -qm Move)
	assert_lines "$(in_library 'git status --porcelain')" ' M moved.txt' '?? made/new'
}

@test "a push to a bare repository keeps the user's commits, and brings no hook" {
	make_repo
	bare=$OUTSIDE/origin.git
	git clone -q --bare . "$bare"
	git clone -q "$bare" "$OUTSIDE/other"
	jail --write "$bare" "git push -q '$bare' \$(git commit-tree -p HEAD -m Session HEAD^{tree}):refs/heads/main HEAD:refs/heads/new
		echo hook >'$bare/hooks/post-receive'"
	git -C "$OUTSIDE/other" commit -q --allow-empty -m Mine
	git -C "$OUTSIDE/other" push -q
	before=$(git -C "$bare" for-each-ref)
	assert_equal "$(json '.commits[].subject' status)" Session
	cowl apply --all --take-session
	assert_lines "$(git -C "$bare" log --format=%s main)" Session Mine 'First commit'
	git -C "$bare" fsck --strict --no-dangling
	git -C "$bare" rev-parse -q --verify new
	assert_absent "$bare/hooks/post-receive" "$bare/index"
	cowl undo
	assert_equal "$(git -C "$bare" for-each-ref)" "$before"
}
