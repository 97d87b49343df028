#!/usr/bin/env bats
# shellcheck disable=SC2016
# The review screen from round to round: what was seen, turns, notes and the user's own fixes.

load helpers
load review

changed_lines() { cowl diff "$@" | { grep '^[-+][^-+]' || true; } | xargs; }

three_turns() {
	make_repo
	jail -s work 'cowl turn begin "Spell out two"; sed -i s/^2$/two/ numbers.txt
		cowl turn begin "Add a file"; echo new >fresh
		cowl turn begin "Spell out nineteen"; sed -i s/^19$/nineteen/ numbers.txt; cowl turn end'
}

# An editor that notes its arguments and runs ~/fix on the last.
editor() {
	printf '%s\n' '#!/bin/bash' 'echo "$*" >~/arguments; set -- "${@: -1}"; . ~/fix "${1%:*}"' >~/"$1"
	chmod +x ~/"$1"
	export EDITOR=~/$1
	echo "$2" >~/fix
}

@test "a second round opens on what is new, from the version that was seen" {
	make_repo
	jail -s work 'echo a >a; echo b >b; echo c >c; sed -i s/^2$/two/ numbers.txt'
	open_review
	press x x x x
	shows 'You have seen all files'
	quit_review
	assert_equal "$(cowl diff --unseen)" ''
	jail -s work 'echo a >a; rm c; sed -i s/^19$/nineteen/ numbers.txt; echo z >z'
	assert_equal "$(changed_lines --unseen)" '-c -19 +nineteen +z'
	assert_equal "$(changed_lines --unseen z)" +z
	open_review
	resize 80 16
	shows_exactly <<-'END'
		 1 Changes  2 Timeline  3 Turns   work                  0 to apply  0 to discard
		  Project                +5 -2│ numbers.txt
		 x + a                      +1│ modified by sed -i 's/^19$/nineteen/'
		 x + b                      +1│ numbers.txt
		 o * numbers.txt         +2 -2│ Only what is new since you saw it; o shows all.
		   + z                      +1│
		                              │ @@ -16,5 +16,5 @@ two
		                              │ 16  16
		                              │ 17  17
		                              │ 18  18
		                              │ 19 -19
		                              │ 19 +nineteen
		                              │ 20  20
		                              │
		Since your last review: 1 file changed, 1 file not seen yet, c taken back
		a apply  d discard  A apply all  x seen  Tab diff  c carry out  ? help  q quit
	END
	press o
	shows +two
	press o Enter d
	shows 'nothing is marked'
	shows '0 to discard'
	press x x
	quit_review
	assert_equal "$(cowl diff --unseen)" ''
}

@test "what was seen follows renames, folded folders, rollbacks and forks" {
	echo node_modules >.gitignore
	make_repo
	jail -s work 'mkdir node_modules; echo 1 >node_modules/a; sed -i s/^2$/two/ numbers.txt; cowl checkpoint seen'
	open_review
	press x x
	quit_review
	assert_equal "$(cowl diff --unseen --all)" ''
	jail -s work 'mv numbers.txt moved; echo last >>moved; echo 2 >node_modules/b'
	assert_contains "$(cowl diff --unseen)" 'rename from numbers.txt'
	assert_equal "$(changed_lines --unseen)" +last
	assert_equal "$(changed_lines --unseen --ignored)" '+1 +2'
	cowl fork other
	assert_equal "$(changed_lines --unseen -s other)" +last
	cowl rollback -s work seen
	assert_equal "$(cowl diff --unseen -s work)" ''
	assert_status 2 cowl diff --unseen --from seen
}

@test "turns are listed with their prompts, and each opens as a diff" {
	three_turns
	open_review
	resize 80 14
	press 3
	shows +nineteen
	press k
	shows +new
	screen_with_time() { screen | sed -E 's/[0-9]{2}:[0-9]{2}:[0-9]{2}/TIME/'; }
	shows '3 Spell out nineteen             +1 -1'
	diff - <(screen_with_time | head -n 7) <<-'END'
		 1 Changes  2 Timeline  3 Turns   work                  0 to apply  0 to discard
		  1 Spell out two                  +1 -1│ Add a file
		  2 Add a file                        +1│ turn 2 at TIME
		  3 Spell out nineteen             +1 -1│
		                                        │ fresh  added  +1 ─────────────────────
		                                        │ @@ -0,0 +1 @@
		                                        │  1 +new
	END
}

@test "a turn is reverted, applied up to, and rolled back to" {
	three_turns
	open_review
	press 3 k v y
	shows Reverted
	assert_equal "$(changed_lines)" '-2 +two -19 +nineteen'
	press k a y
	shows 'Applied up to turn-1'
	assert_equal "$(git show HEAD:numbers.txt | grep '[a-z]')" two
	assert_equal "$(changed_lines)" '-19 +nineteen'
	press j r y
	shows 'Rolled back'
	assert_equal "$(jail -s work 'grep "[a-z]" numbers.txt; cat fresh' | xargs)" 'two new'
}

@test "notes show in place, follow their lines, and reach the agent together" {
	make_repo
	jail -s work 'sed -i "s/^2$/two/; s/^3$/three/" numbers.txt'
	open_review
	resize 80 18
	press i 'Split this file' Enter Enter j j i 'Keep this' Enter
	press j j j j v j i Whye BSpace '?' Enter G i Wrong Enter i C-u Enter
	shows_exactly <<-'END'
		 1 Changes  2 Timeline  3 Turns   work                  0 to apply  0 to discard
		 numbers.txt
		 modified by sed -i 's/^2$/two/; s/^3$/three/' numbers.txt
		   Note: Split this file

		 @@ -1,6 +1,6 @@
		  1  1  1
		  2    -2
		  3    -3
		     2 +two
		   Note, line 2: Keep this
		     3 +three
		  4  4  4
		   Note, lines 3-4: Why?
		  5  5  5
		> 6  6  6
		1 file  +2 -2                                                    I sends 3 notes
		a apply  d discard  v lines  S split  i note  e edit  Tab list  ? help  q quit
	END
	quit_review n
	assert_equal "$(jail -s work 'sed -i 1itop numbers.txt; cowl news')" ''
	open_review
	shows 'Note, lines 4-5: Why?'
	press I Enter
	shows 'Sent, lines 4-5: Why?'
	assert_matches "$(jail -s work 'cowl news')" 'Split this file.*Keep this.*\(removed\) 2.*numbers.txt:4-5.*Why\?.*three'
	stops_showing 'Why?'
}

@test "a pasted note is text, and quitting offers to send it" {
	jail 'echo a >a'
	open_review
	press i
	shows 'Note on a:'
	terminal set-buffer $'first\nAc\nlast'
	terminal paste-buffer -p
	press Enter
	shows '0 to apply'
	quit_review y
	assert_contains "$(cowl note --list)" 'first Ac last'
}

@test "the editor opens at the line, and the edit is the user's own in the session" {
	make_repo
	jail -s work 'sed -i s/^12$/twelve/ numbers.txt; chmod +x numbers.txt'
	editor vim 'sed -i s/twelve/dozen/ "$1"'
	open_review
	press x e
	shows +dozen
	shows 'You have seen it'
	assert_matches "$(cat ~/arguments)" '^\+12 /.*numbers.txt$'
	assert_equal "$(git status --porcelain)" ''
	assert_matches "$(jail -s work 'test -x numbers.txt && cowl news')" 'edited.*numbers.txt'
	editor code 'exit 1'
	open_review
	press Enter G e
	shows 'failed'
	assert_matches "$(cat ~/arguments)" '^--goto /.*numbers.txt:15$'
	assert_equal "$(changed_lines)" '-12 +dozen'
}

@test "a running agent reads the user's edit at once, and hears of it" {
	jail_open -s work
	in_jail 'echo wrong >a; cat a'
	editor vi 'echo right >"$1"'
	open_review
	press e
	shows +right
	assert_matches "$(in_jail 'cat a; cowl news')" '^right.*edited.* a'
	assert_absent a
	terminal kill-server
	jail_wait
}

@test "notes reach the agent even if all its work is discarded with them" {
	make_repo
	jail -s work 'echo wrong >a'
	open_review
	press i 'Not like this' Enter d c Enter
	shows 'ended with 0'
	assert_equal "$(changes)" ''
	assert_contains "$(jail -s work 'cowl news')" 'Not like this'
}

@test "an edit is joined with what the agent wrote meanwhile, or kept aside" {
	make_repo
	jail -s work 'sed -i s/^12$/twelve/ numbers.txt'
	editor vi "sed -i s/twelve/dozen/ \"\$1\"; $COWL run -q -s work sed -i s/^2$/two/ numbers.txt </dev/null"
	open_review
	press e
	shows +dozen
	assert_equal "$(changed_lines)" '-2 +two -12 +dozen'
	echo "sed -i s/dozen/mine/ \"\$1\"; $COWL run -q -s work sed -i s/dozen/theirs/ numbers.txt </dev/null" >~/fix
	resize 160 24
	press e
	shows 'changed the same lines'
	press n
	shows 'Your edit is only in'
	assert_contains "$(cat "$(screen | sed -n 's/Your edit is only in \([^:]*\):.*/\1/p')")" mine
	assert_equal "$(changed_lines)" '-2 +two -12 +theirs'
}

@test "the reader keeps their line while the agent writes above it and beside it" {
	jail_open -s work
	in_jail 'seq -f "line %g" 100 >m'
	open_review
	resize 110 12
	press / 'line 50' Enter Escape Tab j
	shows '>     51 +line 51'
	in_jail '{ seq 30; cat m; } >n; mv n m; touch a b c'
	shows '>     81 +line 51'
	assert_equal "$(screen | sed -n '2s/.*+//p')" 'line 49'
	shows '+ c'
	press Tab g / 'line 50' Enter j
	shows '>     81 +line 51'
	in_jail 'seq 40 >a; sed -i 1d m'
	shows '>     80 +line 51'
	terminal kill-server
	jail_wait
}
