#!/usr/bin/env bats
# What apply does to files: types, modes, attributes, parts, conflicts and secrets.
# shellcheck disable=SC2016,SC2088

load helpers
load apply

@test "every kind of change arrives as the jail saw it, and undo takes it back" {
	mkdir -p to-file/deep gone moved/deep locked
	touch to-file/deep/x gone/x to-folder program
	echo kept >moved/deep/x
	ln -s program to-file-link
	chmod 555 locked
	make_repo
	before=$(host_state)
	jail 'rm -r to-file gone to-folder to-file-link; echo 1 >to-file; mkdir to-folder empty; touch to-folder/y
		echo 2 >to-file-link; ln -sf nowhere numbers.txt; chmod +x program; mv moved elsewhere; mkfifo pipe
		chmod +w locked; echo 3 >locked/new; chmod -w locked; mkdir -p sealed/in; touch sealed/in/z; chmod -R a-w sealed
		echo 4 >"$(printf "odd\nname\377")"; echo 5 >one; ln one two'
	wanted=$(jail_tree)
	cowl apply -m All
	assert_equal "$(host_tree)" "$wanted"
	assert_equal "$(stat -c %i one)" "$(stat -c %i two)"
	assert_settled
	cowl undo
	assert_equal "$(host_state)" "$before"
	assert_equal "$(jail_tree)" "$wanted"
}

@test "a replaced file keeps its attributes, and its other names keep the old content" {
	echo old >file
	ln file "$OUTSIDE/store"
	python3 -c 'import os; os.setxattr("file", "user.note", b"mine")'
	chmod 640 file
	jail 'echo new >file'
	cowl apply
	assert_file file new
	assert_file "$OUTSIDE/store" old
	assert_equal "$(stat -c %a file) $(python3 -c 'import os; print(os.getxattr("file", "user.note").decode())')" '640 mine'
	cowl undo
	assert_equal "$(stat -c %i file)" "$(stat -c %i "$OUTSIDE/store")"
}

@test "paths, globs and exclusions choose a part, and the rest is named" {
	make_repo
	jail 'mkdir src; touch src/a.c src/b.h src/c.c top.c; echo x >~/.note'
	assert_status 0 cowl apply -m Sources 'src/*.c' --exclude c.c
	assert_contains "$output" '3 project changes'
	assert_contains "$output" 'cowl apply --home'
	assert_lines "$(git ls-files)" numbers.txt src/a.c
	assert_lines "$(changes)" 'added src/b.h' 'added src/c.c' 'added top.c'
	assert_status 1 cowl apply no-such-file
	cowl apply -m Rest .
	assert_absent ~/.note
	cowl apply ~/.note
	assert_file ~/.note x
	assert_status 0 cowl apply
	assert_contains "$output" 'Nothing to apply'
	assert_lines "$(subjects)" Rest Sources 'First commit'
}

@test "-p applies the chosen hunks and leaves the others pending" {
	make_repo
	jail "$(set_line 2 first); $(set_line 19 second)"
	printf 'n\ny\n' | cowl apply -p -m Second
	assert_equal "$(words) $(git show HEAD:numbers.txt | words -)" 'second second'
	assert_lines "$(cowl diff | grep '^[-+][^-+]')" -2 +first
	cowl apply -m First
	assert_lines "$(words)" first second
	assert_settled
}

@test "-p splits a hunk" {
	make_repo
	jail 'sed -i -e "1i top" -e 3d -e "5a middle" -e "20a end" numbers.txt'
	printf '%s\n' s y n y n | cowl apply -p -m Part
	assert_lines "$(head -8 numbers.txt)" top 1 2 3 4 5 middle 6
	assert_lines "$(cowl diff | grep '^[-+][^-+]')" -3 +end
}

@test "--dry-run and --no-commit" {
	make_repo
	jail 'echo new >new'
	before=$(host_state)
	assert_equal "$(json '.changes[].path' apply --dry-run)" new
	assert_equal "$(host_state)" "$before"
	cowl apply --no-commit
	assert_equal "$(git status --porcelain)" '?? new'
}

@test "a dependency folder applies whole or not at all" {
	echo node_modules >.gitignore
	make_repo
	jail 'mkdir -p node_modules/a node_modules/b; touch node_modules/a/x node_modules/b/y'
	assert_status 0 cowl apply
	assert_contains "$output" node_modules/
	cowl apply --ignored --exclude node_modules/b
	assert_absent node_modules
	cowl apply node_modules/a/x
	assert_lines "$(find node_modules -type f | sort)" node_modules/a/x node_modules/b/y
	assert_equal "$(subjects)" 'First commit'
}

conflict() {
	make_repo
	jail "$(set_line 2 early); $(set_line 10 session); echo new >new"
	edit_line 10 mine
	edit_line 19 late
	assert_refused 'same lines' cowl apply -m Work
}

@test "--keep-mine keeps the user's lines only where both changed" {
	conflict
	cowl apply -m Work --keep-mine
	assert_lines "$(words)" early mine late
	assert_equal "$(git show HEAD:numbers.txt | words -)" early
}

@test "--take-session takes the session's lines only where both changed" {
	conflict
	cowl apply -m Work --take-session
	assert_lines "$(words)" early session late
	assert_lines "$(git show HEAD:numbers.txt | words -)" early session
}

@test "--markers writes both sides and does not commit them" {
	conflict
	cowl apply -m Work --markers
	assert_matches "$(words | tr '\n' ' ')" '^early <<<<<<<.* mine .*======= session >>>>>>>.* late $'
	assert_equal "$(git diff --name-only HEAD~ HEAD)" new
}

@test "an edit follows a file that the session renamed" {
	make_repo
	jail 'mv numbers.txt moved.txt'
	edit_line 3 mine
	cowl apply -m Move
	assert_equal "$(words moved.txt)" mine
	assert_equal "$(git status --porcelain)" ' M moved.txt'
}

@test "conflicts with no lines to merge" {
	mkdir folder
	touch folder/old
	echo old >edited
	jail 'rm -r folder edited; echo file >folder; printf "a\0" >binary'
	echo mine | tee edited folder/mine >binary
	assert_refused '3 changes conflict' cowl apply
	before=$(host_tree)
	cowl apply --keep-mine
	assert_equal "$(host_tree)" "$before"
	cowl undo
	cowl apply --take-session
	assert_file folder file
	assert_absent edited
	cowl undo
	assert_equal "$(host_tree)" "$before"
}

@test "a deleted folder keeps what the session did not delete" {
	mkdir folder
	echo SECRET=1 >folder/.env
	touch folder/old
	jail 'rm -r folder'
	touch folder/mine
	cowl apply
	assert_lines "$(ls -A folder)" .env mine
	assert_equal "$(changes)" ''
}

@test "a hidden secret is not replaced unasked, nor shown in markers" {
	echo SECRET=real >.env
	make_repo
	git rm -q --cached .env
	git commit -qm Untrack
	jail 'echo SECRET=made-up >.env'
	assert_refused hidden cowl apply -m Work --allow-risky --markers
	cowl apply -m Work --allow-risky --take-session
	assert_file .env SECRET=made-up
	cowl undo
	assert_file .env SECRET=real
}

@test "a mixed file keeps its token through an edit and a deletion" {
	printf '%s\n' 'fund=false' '//registry.example/:_authToken=abcdef0123456789' >~/.npmrc
	jail 'echo audit=false >>~/.npmrc'
	cowl apply --home --allow-risky
	assert_contains "$(cat ~/.npmrc)" audit=false
	assert_contains "$(cat ~/.npmrc)" abcdef0123456789
	jail 'rm ~/.npmrc'
	cowl apply --home --allow-risky
	assert_lacks "$(cat ~/.npmrc)" fund
	assert_contains "$(cat ~/.npmrc)" abcdef0123456789
}

@test "a running session goes on after an apply" {
	make_repo
	jail_open
	in_jail 'echo one >notes; git add notes; git commit -qm One; echo two >>notes'
	cowl apply -m Two
	assert_lines "$(in_jail 'git status --porcelain; git log --format=%s')" Two One 'First commit'
	in_jail 'echo three >>notes'
	cowl apply -m Three
	assert_lines "$(git show HEAD:notes)" one two three
	jail_wait
}

@test "what a running session writes after apply has looked stays pending" {
	make_repo
	jail_open
	in_jail 'echo shown >notes; git add notes; git commit -qm Shown'
	mkfifo "$OUTSIDE/answers"
	cowl apply -p <"$OUTSIDE/answers" >"$OUTSIDE/said" &
	exec {answers}>"$OUTSIDE/answers"
	eventually grep -q 'Apply this' "$OUTSIDE/said"
	in_jail 'echo later >>notes; git commit -qam Later'
	echo y >&"$answers"
	wait $!
	assert_file notes shown
	assert_lines "$(subjects)" Shown 'First commit'
	assert_lines "$(in_jail 'cat notes')" shown later
	cowl apply
	assert_lines "$(subjects)" Later Shown 'First commit'
	assert_settled
	jail_wait
}

@test "names from the jail stay text in the report and the commit message" {
	make_repo
	jail 'echo x >"$(printf "a\033[2K\nSigned-off-by: x")"'
	assert_status 0 cowl apply
	assert_lacks "$output" $'\e'
	assert_equal "$(git log -1 --format=%B)" 'Add a\x1b[2K\nSigned-off-by: x'
}

@test "a name that git refuses is applied but not committed" {
	make_repo
	jail 'touch git~1 fine; ln -s fine .gitmodules'
	cowl apply -m Work --allow-risky
	assert_lines "$(git ls-files 2>/dev/null)" fine numbers.txt
	test -e git~1
	git fsck --strict
}

@test "several sessions with changes need a name, and options that clash are refused" {
	jail -s one 'touch a'
	jail -s two 'touch b'
	assert_status 2 cowl apply
	assert_contains "$output" 'one, two'
	assert_status 2 cowl discard
	assert_status 2 cowl apply -s one --keep-mine --markers
	assert_status 2 cowl apply -s one --branch 'a b'
	cowl apply -s one
	cowl apply
	assert_lines "$(ls)" a b
}

@test "a path may lead into the project through a link in the home" {
	ln -s project ~/shortcut
	jail 'touch taken left'
	cowl apply ~/shortcut/taken
	assert_equal "$(ls)" taken
}

@test "--keep-mine names a file of which it takes nothing" {
	jail 'printf "\0session" >binary'
	printf '\0mine' >binary
	assert_contains "$(cowl apply --keep-mine)" "'binary' stays as you have it"
}
