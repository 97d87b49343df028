#!/usr/bin/env bats
# shellcheck disable=SC2016
# The review screen: choosing lines, parts of commits, and different ways out of conflicts.

load helpers
load review

words() { grep '[a-z]' "$@" | xargs; }

carry_out() {
	press c Enter
	shows 'ended with 0'
}

@test "a hunk is split, and single lines are chosen" {
	make_repo
	jail -s work 'sed -i "s/^2$/two/; s/^5$/five/; s/^6$/six/" numbers.txt'
	open_review
	resize 80 21
	press Enter S d j j j v a j v a
	shows_exactly <<-'END'
		 1 Changes  2 Timeline  3 Turns   work                  1 to apply  1 to discard
		 numbers.txt
		 modified by sed -i 's/^2$/two/; s/^5$/five/; s/^6$/six/' numbers.txt

		|[discard] @@ -1,3 +1,3 @@
		| 1  1  1
		| 2    -2
		|    2 +two
		| 3  3  3

		 [in part] @@ -4,6 +4,6 @@
		  4  4  4
		  5    -5
		A 6    -6
		     5 +five
		A    6 +six
		> 7  7  7
		  8  8  8
		  9  9  9
		1 file  +3 -3
		a apply  d discard  v lines  S split  i note  e edit  Tab list  ? help  q quit
	END
	quit_review
	open_review
	carry_out
	assert_equal "$(git show HEAD:numbers.txt | head -n 7 | xargs)" '1 2 3 4 5 six 7'
	assert_equal "$(jail -s work 'head -n 7 numbers.txt' | xargs)" '1 2 3 4 five six 7'
}

@test "a folder reads as one diff, in which files are seen and marked, and hunks too" {
	mkdir src
	seq 20 | tee src/a src/b >src/c
	make_repo
	jail -s work 'sed -i "s/^1$/one/; s/^20$/twenty/" src/*'
	open_review
	press k Tab ']' x
	shows 'src/a  seen'
	press d ']' a - g
	resize 80 18
	shows_exactly <<-'END'
		 1 Changes  2 Timeline  3 Turns   work                  1 to apply  1 to discard
		>src/
		 3 files. Enter closes it.

		 src/a  seen  +2 -2  (Enter opens) ─────────────────────────────────────────────
		Dsrc/b  +2 -2 ──────────────────────────────────────────────────────────────────
		|[discard] @@ -1,2 +1,2 @@
		| 1    -1
		|    1 +one
		| 2  2  2

		|[discard] @@ -19,2 +19,2 @@
		|19 19  19
		|20    -20
		|   20 +twenty

		3 files  +6 -6  1 seen                                            60% of 25 rows
		a apply  d discard  x seen  i note  Tab list  c carry out  ? help  q quit
	END
	carry_out
	assert_equal "$(git show HEAD:src/c | words)" one
	assert_equal "$(git diff --name-only HEAD~)" src/c
	assert_lines "$(changes)" 'modified src/a' 'modified src/c'
	assert_equal "$(cowl diff --unseen | grep '^+' | xargs)" '+++ b/src/c +twenty'
}

@test "lines of a new file are chosen" {
	make_repo
	jail 'printf "%s\n" keep debug last >new'
	open_review
	press a Enter j j v d
	carry_out
	assert_equal "$(git show HEAD:new | xargs)" 'keep last'
	assert_equal "$(changes)" ''
}

@test "files and hunks are chosen inside commits, which keep their messages" {
	make_repo
	jail 'sed -i "s/^2$/two/; s/^19$/nineteen/" numbers.txt; echo x >junk; git add .; git commit -qm Spell -m Why
		sed -i s/^10$/ten/ numbers.txt; echo y >kept; git add .; git commit -qm More'
	open_review
	select_entry Spell
	shows 'junk  added  +1 ───'
	press a j a k / junk Enter u ']' ']' u Tab
	shows '~  '
	carry_out
	assert_equal "$(git log -2 --format=%B | xargs)" 'More Spell Why'
	assert_equal "$(git show HEAD~:numbers.txt | words)" two
	assert_equal "$(git show HEAD:numbers.txt | words)" 'two ten'
	assert_lines "$(git ls-files)" kept numbers.txt
	assert_equal "$(cowl diff | grep '^+[a-z]' | xargs)" '+x +nineteen'
}

@test "inside a commit, a rename is taken, a deletion discarded, and a hunk chosen in a file with CRLF" {
	seq 20 | sed 's/$/\r/' | head -c -2 >dos
	echo stays >gone
	make_repo
	jail 'git mv numbers.txt renamed; git rm -q gone; sed -i "s/^1\r/one\r/; s/^20$/twenty/" dos; git commit -qam Mixed'
	open_review
	select_entry Mixed
	press / twenty Enter a / 'gone  deleted' Enter d / '> renamed' Enter a
	shows '2 to apply  1 to discard'
	carry_out
	assert_equal "$(git log -1 --format=%s)" Mixed
	assert_lines "$(git ls-files)" dos gone renamed
	assert_equal "$(git show HEAD:dos | sed -n '1p; 19,$p')" $'1\r\n19\r\ntwenty'
	assert_equal "$(changes)" 'modified dos'
}

@test "a commit is applied without a later one that rewrites its line, but not the other way round" {
	make_repo
	jail 'sed -i s/^2$/two/ numbers.txt; git commit -qam Early; sed -i s/two/deux/ numbers.txt; git commit -qam Late'
	open_review
	select_entry Late
	press a c
	shows 'cannot be parted from earlier work'
	press u k a
	carry_out
	assert_equal "$(git log -1 --format=%s)" Early
	assert_equal "$(words numbers.txt)" two
	assert_equal "$(cowl diff | grep '^[-+][a-z]' | xargs)" '-two +deux'
}

@test "conflicts that are settled in three ways apply together, inside a commit too" {
	seq 9 | tee a b >c
	make_repo
	jail 'sed -i s/5/session/ a b c; git commit -qam Work'
	sed -i s/5/mine/ a b c
	git commit -qam Mine
	echo 'sed -i "/^<<</,/^>>>>/c both" "$1"' >~/editor
	EDITOR='sh ~/editor' open_review
	press m j t j e
	shows 'Settled in your editor'
	carry_out
	assert_equal "$(words -h a b c)" 'mine session both'
	assert_equal "$(git log -1 --format=%s HEAD~)" Work
	assert_equal "$(git status --porcelain)" ''
}

@test "conflicts with uncommitted work are settled in different ways, over a deletion and a binary file too" {
	seq 9 | tee edited gone >mine
	printf '\0base' >picture
	make_repo
	jail 'sed -i s/5/session/ edited mine; rm gone; printf "\0session" >picture'
	sed -i s/5/mine/ edited gone mine
	printf '\0mine' >picture
	echo 'sed -i "/^<<</,/^>>>>/c both" "$1"' >~/editor
	EDITOR='sh ~/editor' open_review
	press e
	shows 'Settled in your editor'
	press j m j m j t
	carry_out
	assert_equal "$(words -ah edited gone mine <(tr -d '\0' <picture))" 'both mine mine session'
	assert_equal "$(changes)" ''
}

@test "marks by hunk, as a session of format 1 has them, still hold" {
	make_repo
	jail 'sed -i "s/^2$/two/; s/^19$/nineteen/" numbers.txt'
	open_review
	press a
	quit_review
	marks=$(find ~ -name review.json)
	old=$(jq -c '.marks[0] |= (del(.lines) | .decisions = "-A")' "$marks")
	echo "$old" >"$marks"
	open_review
	carry_out
	assert_equal "$(words numbers.txt)" nineteen
}
