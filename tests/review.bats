#!/usr/bin/env bats
# shellcheck disable=SC2016
# The review screen: deciding, and carrying the decisions out.

load helpers
load review

three_hunks() {
	seq 40 >long.txt
	make_repo
	jail 'sed -i "s/^2$/two/; s/^20$/twenty/; s/^39$/last/" long.txt; echo new >other'
}

one_conflict() {
	make_repo
	jail 'sed -i "s/^5$/session/; s/^19$/extra/" numbers.txt'
	sed -i 's/^5$/mine/' numbers.txt
}

words() { grep '[a-z]' "$@" | xargs; }

@test "the first screen puts risks first and folds dependencies" {
	mkdir src
	echo node_modules >.gitignore
	seq 3 | tee src/clash.c src/gone.c >~/.bashrc
	make_repo
	jail -s work 'cd; sed -i 2d .bashrc; cd project; sed -i 2d src/clash.c; rm src/gone.c
		mkdir node_modules; seq 9 >node_modules/a; touch src/new.c ~/.notes'
	sed -i s/2/mine/ src/clash.c
	open_review
	terminal resize-window -x 100 -y 20
	shows_exactly <<-'END'
		 1 Changes  2 Timeline  3 Turns   work                                      0 to apply  0 to discard
		  Risky, held back                 -1│ ~/.bashrc
		   * ~/.bashrc                     -1│ modified by sed -i 2d .bashrc
		     runs at every shell start       │ Held back: it runs at every shell start
		  Conflicts                        -1│
		   * src/clash.c                   -1│ @@ -1,3 +1,2 @@
		     you and the session changed th..│  1  1  1
		  Project                          -3│  2    -2
		   src/                            -3│  3  2  3
		    - gone.c                       -3│
		    + new.c                          │
		  Ignored by git                     │
		   node_modules/         1 file, 18 B│
		  Home                               │
		   ~/                                │
		    + .notes                         │
		                                     │
		                                     │
		5 files, 1 folder  -5
		a apply  d discard  A apply all  x seen  Tab diff  c carry out  u leave  i note  ? help  q quit
	END
}

@test "a commit holds only the chosen hunks, and the rest is discarded or left" {
	three_hunks
	open_review
	press Enter a d u c
	shows 'long.txt  (2 of 6 changed lines)'
	shows 'Changes to 2 files stay pending'
	press m 'Only two' Enter Enter
	shows 'ended with 0'
	assert_equal "$(git log -1 --format=%s)" 'Only two'
	assert_equal "$(git show HEAD:long.txt | words)" two
	assert_equal "$(git status --porcelain)" ''
	assert_equal "$(jail 'cat long.txt other' | words)" 'two last new'
}

@test "hunks are kept apart from the user's own edits to the file" {
	three_hunks
	sed -i 's/^11$/mine/' long.txt
	open_review
	press Enter d a u c Enter
	shows 'ended with 0'
	assert_equal "$(git show HEAD:long.txt | words)" twenty
	assert_equal "$(words long.txt)" 'mine twenty'
	assert_equal "$(jail 'cat long.txt' | words)" 'mine twenty last'
}

@test "marks survive quitting, unless the file changes again" {
	three_hunks
	open_review
	press Enter a Tab j d
	shows '1 to apply  1 to discard'
	press q
	shows 'ended with 0'
	jail 'echo newer >other'
	open_review
	shows '1 marked file changed again'
	shows '1 to apply  0 to discard'
	shows '[apply] @@ -1,5'
	assert_absent other
}

@test "a folder is marked whole, and marking the project passes over what is held" {
	make_repo
	jail 'mkdir junk; touch junk/a junk/b kept; git add kept; git commit -qm Kept; touch later .envrc'
	open_review
	select_entry junk/
	press d A
	shows 'but for 1 file held back'
	press c
	shows 'Discard from the session'
	press Enter
	shows 'ended with 0'
	assert_lines "$(git log --format=%s | tail -n2)" Kept 'First commit'
	assert_lines "$(git ls-files)" kept later numbers.txt
	assert_equal "$(changes)" 'added .envrc'
}

@test "a held file is applied once it has been marked and shown with its reason" {
	jail 'echo x >.envrc'
	open_review
	press a c
	shows '! runs when you enter its folder'
	press Escape
	shows '? help'
	assert_absent .envrc
	press c Enter
	shows 'ended with 0'
	assert_file .envrc x
}

@test "a conflict shows three sides, and must be settled first" {
	one_conflict
	open_review
	assert_contains "$(screen | sed 's/.*│ *//' | xargs -d '\n')" "Yours mine Base 5 The session's session"
	press a c Enter
	shows 'Go back and settle'
	press q m
	shows 'Settled: yours wins'
	press c Enter
	shows 'ended with 0'
	assert_equal "$(words numbers.txt)" 'mine extra'
}

@test "a conflict is settled in the editor, on a copy" {
	one_conflict
	printf '%s\n' 'test -e ~/again || exec touch ~/again' 'sed -i "/^<<<</,/^>>>>/c both" "$1"' >~/editor
	EDITOR='sh ~/editor' open_review
	press e
	shows 'Conflict markers are left'
	press e
	shows 'Settled in your editor'
	assert_equal "$(words numbers.txt)" mine
	press q
	shows 'ended with 0'
	open_review
	press c Enter
	shows 'ended with 0'
	assert_equal "$(words numbers.txt)" 'both extra'
}

@test "an apply that is refused discards nothing, and the review goes on" {
	three_hunks
	open_review
	press a d c
	shows 'What will happen'
	sed -i 's/^2$/mine/' long.txt
	press Enter
	shows 'Press Enter to go back'
	press Enter
	shows Conflicts
	assert_equal "$(words long.txt)" mine
	assert_lines "$(changes)" 'modified long.txt' 'added other'
}

@test "the question after a run leads to the review, to a discard, or nowhere" {
	open_terminal "$COWL run touch file"
	shows '[r]eview  [a]pply  [d]iscard  [k]eep'
	press r Enter
	shows '? help'
	press q
	shows 'ended with 0'
	open_terminal "$COWL run false"
	shows '[r]eview'
	press Enter
	shows 'ended with 1'
	assert_equal "$(changes)" 'added file'
	open_terminal "$COWL run true"
	shows '[r]eview'
	press d Enter
	shows 'ended with 0'
	assert_equal "$(json .sessions list)" '[]'
}

@test "the question after a run leads to an apply, which asks about what is held" {
	make_repo
	open_terminal "GIT_EDITOR='sed -i 1iChosen' $COWL run touch file .envrc"
	shows '[a]pply'
	press a Enter
	shows '[y/N]'
	press y Enter
	shows 'ended with 0'
	assert_contains "$(git log -1 --format=%s)" Chosen
	assert_lines "$(git diff --name-only HEAD~)" .envrc file
	assert_equal "$(changes)" ''
}

@test "without a terminal it says what to use instead" {
	jail 'touch a'
	assert_status 1 cowl review
	assert_contains "$output" 'needs a terminal'
	assert_contains "$output" --html
}
