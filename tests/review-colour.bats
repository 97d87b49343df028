#!/usr/bin/env bats
# shellcheck disable=SC2016
# The review screen: syntax colour, context, white space, moved blocks, and what takes one line.

load helpers
load review

edited_program() {
	printf 'int kept;\nreturn old + 1;\n' >a.c
	make_repo
	jail 'sed -i s/old/new/ a.c'
	export COWL_SYNTAX=on
}

@test "bat colours the code, on shades that suit a dark or a light terminal" {
	edited_program
	BACKGROUND='#101010' open_review
	shows_styles '<48;5;22m>\+<38;5;[0-9]+m>return.*<48;5;28m>new'
	shows_styles '<48;5;52m>-<38;5;[0-9]+m>return.*<48;5;124m>old'
	shows '0 to apply  0 to discard'
	BACKGROUND='#fafafa' open_review
	shows_styles '<48;5;194m>\+<38;5;[0-9]+m>return.*<48;5;157m>new'
	open_review
	shows_styles '<35m>int.*<31m>return <7m>old'
	assert_lacks "$(styles)" '<48;'
	NO_COLOR=1 BACKGROUND='#101010' open_review
	shows_styles '<7m>new'
	assert_lacks "$(styles)" '<3'
}

@test "the terminal gets its palette back, also after SIGTERM" {
	edited_program
	BACKGROUND='#101010' open_terminal "sh -c 'echo \$\$ >~/pid; exec $COWL review'"
	shows_styles '<48;5;22m>'
	terminal pipe-pane "cat >$HOME/printed"
	kill "$(cat ~/pid)"
	shows 'ended with 143'
	eventually grep -qF $'\e]104;22\e' ~/printed
}

@test "of the user's diff filter, only colours are taken" {
	edited_program
	cat >~/filter <<-'END'
		sed -e 's/kept/\x1b]2;title\a\x1b[2J\x1b[38;5;208m&\x1b[m/' -e 's/new + 1/\x1b[38;5;99mharmless/'
	END
	git config interactive.diffFilter 'sh ~/filter'
	open_review
	shows_styles '<38;5;208m>kept'
	shows '+return new + 1;'
	assert_lacks "$(styles)" '38;5;99m'
	assert_lacks "$(terminal display -p '#{pane_title}')" title
}

@test "a highlighter that hangs holds up no key, and ends with the review" {
	edited_program
	git config interactive.diffFilter 'exec sleep 987'
	open_review
	eventually pgrep -xf 'sleep 987'
	press a
	shows '1 to apply'
	quit_review
	assert_fails pgrep -xf 'sleep 987'
}

@test "a highlighter reads its settings, but no secret, and can neither write nor connect" {
	edited_program
	mkdir -p ~/.ssh ~/.cache/bat
	echo 208 | tee ~/.ssh/id_ed25519 ~/.cache/bat/theme >.env
	printf '[delta]\ncolour = 99\n' >~/themes
	git config --global include.path themes
	cat >~/filter <<-END
		cat ~/.ssh/id_ed25519 || cat $PWD/.env || printenv MY_API_KEY || touch ~/made || echo >>~/.cache/bat/theme ||
			chmod 0 ~/themes || kill -0 \$PPID || perl -e 'exit !socket(S, 2, 1, 0)' || tmux -S $WORLD/tmux ls ||
			sed -e "s/kept/\x1b[38;5;\$(cat ~/.cache/bat/theme)m&/" -e "s/return/\x1b[38;5;\$(git config delta.colour)m&/"
	END
	git config interactive.diffFilter 'sh ~/filter'
	MY_API_KEY=canary open_review
	shows_styles '<38;5;208m>kept.*<38;5;99m>return'
}

@test "context grows and shrinks, and white space is ignored, around the same line" {
	make_repo
	jail -s work 'sed -i "s/^3$/  3/; s/^15$/fifteen/" numbers.txt'
	open_review
	resize 80 12
	press / fifteen Enter n Escape Tab + w - -
	shows '1 line of context'
	press k j
	shows_exactly <<-'END'
		 1 Changes  2 Timeline  3 Turns   work                  0 to apply  0 to discard
		 numbers.txt
		 modified by sed -i 's/^3$/  3/; s/^15$/fifteen/' numbers.txt

		 @@ -14,3 +14,3 @@
		 14 14  14
		 15    -15
		>   15 +fifteen
		 16 16  16

		1 file  +2 -2                                                white space ignored
		a apply  d discard  v lines  S split  i note  e edit  Tab list  ? help  q quit
	END
	press w + + g
	shows '@@ -1,20 +1,20 @@'
}

@test "a block that moved to another file is shown as moved, and a changed one is not" {
	{ echo stays; seq -f 'moving line %g' 3; seq -f 'other line %g' 3; } >from
	jail -s work '{ seq -f "moving line %g" 3; seq -f "other line %g!" 3; } >to; echo stays >from'
	open_review
	shows '3 lines moved to to:1'
	press j
	resize 80 15
	shows_exactly <<-'END'
		 1 Changes  2 Timeline  3 Turns   work                  0 to apply  0 to discard
		  Project                +6 -6│ to
		   * from                   -6│ added by seq -f 'other line %g!' 3
		   + to                     +6│
		                              │ @@ -0,0 +1,6 @@
		                              │    3 lines moved from from:2
		                              │  1 +moving line 1
		                              │  2 +moving line 2
		                              │  3 +moving line 3
		                              │  4 +other line 1!
		                              │  5 +other line 2!
		                              │  6 +other line 3!
		                              │
		2 files  +6 -6
		a apply  d discard  A apply all  x seen  Tab diff  c carry out  ? help  q quit
	END
	shows_styles '<36m>\+moving line 3.*<32m>\+other'
}

@test "a deleted folder, a lock file and generated code take one line that opens" {
	mkdir -p big/deep
	for n in {1..25}; do echo "$n" >"big/deep/$n"; done
	make_repo
	jail -s work 'rm -r big; echo locked >Cargo.lock; printf "%s\n" "// Code generated. DO NOT EDIT." hidden >z.go'
	open_review
	resize 80 11
	shows_exactly <<-'END'
		 1 Changes  2 Timeline  3 Turns   work                  0 to apply  0 to discard
		  Risky, worth a look      -25│ big/
		   - big/         25 files -25│ 25 files, deleted with their folder. Enter
		     is one of 25 deleted fi..│ opens it.
		  Project                   +3│
		   + Cargo.lock             +1│ deleted   big/deep/1  -1
		   + z.go                   +2│ deleted   big/deep/10  -1
		                              │ deleted   big/deep/11  -1
		                              │ deleted   big/deep/12  -1
		27 files  +3 -25                                                  26% of 30 rows
		a apply  d discard  A apply all  x seen  Tab diff  c carry out  ? help  q quit
	END
	press Enter
	shows '- 10 '
	press Enter j j
	shows 'A lock file. Press Enter to open it.'
	press Enter
	shows +locked
	press J
	shows 'Generated code'
	press / hidden Enter
	shows +hidden
	resize 80 24
	press 3
	shows 'big/  deleted, 25 files'
}
