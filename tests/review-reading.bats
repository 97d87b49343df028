#!/usr/bin/env bats
# shellcheck disable=SC2016
# The review screen: reading diffs and the timeline, and following a running session.

load helpers
load review

@test "changed words are marked, in one column or two, with colour or without" {
	printf 'keep\nint total = old_name + 1;\n' >a.c
	jail -s work 'sed -i s/old_name/new_name/ a.c'
	open_review
	shows new_name
	assert_matches "$(screen_with_styles)" $'\e\\[32m[^+]*\\+int total = \e\\[7mnew_name\e'
	press s Enter
	terminal resize-window -x 80 -y 10
	shows_exactly <<-'END'
		 1 Changes  2 Timeline  3 Turns   work                  0 to apply  0 to discard
		 a.c
		 modified by sed -i s/old_name/new_name/ a.c

		>@@ -1,2 +1,2 @@
		  1  keep                               │ 1  keep
		  2 -int total = old_name + 1;          │ 2 +int total = new_name + 1;

		1 file  +1 -1
		a apply  d discard  v lines  S split  i note  e edit  Tab list  ? help  q quit
	END
	NO_COLOR=1 open_review
	shows new_name
	assert_contains "$(screen_with_styles)" $'\e[7mnew_name'
	assert_lacks "$(screen_with_styles)" $'\e[32m'
}

@test "side by side, a line stands beside the one that is most like it" {
	echo 'total = price * count' >a
	jail 'printf "%s\n" "check()" "total = price * count + tax" >a'
	open_review --side-by-side
	press Enter
	shows_styles '│[^│]*\+check\(\).*-total = price \* count .*│.*count<7m> \+ tax'
}

@test "control and bidirectional characters are shown, and wide ones wrap whole" {
	jail 'printf "\033[2J\342\200\256x\r\n%s|\ne\314\201\n" "$(printf "語%.0s" $(seq 25))" >"$(printf "n\033[1m")"'
	open_review
	shows '1 +\x1b[2J\u202ex\r'
	shows 'n\x1b[1m'
	shows "2 +$(printf '語%.0s' {1..21})"$'\n'
	shows '  +語語語語|'
	shows $'3 +e\xcc\x81'
}

@test "renames, modes, links, binaries and CRLF each say what they are" {
	seq 3 | tee old >tool
	printf 'a\r\n' >dos
	jail 'mv old new; chmod +x tool; ln -s new link; head -c 2000 /dev/zero >binary; printf "b\r\n" >dos'
	open_review
	shows 'Binary: 2.0 kB.'
	press j
	shows 'Lines end in CRLF.'
	press Down
	shows 'link to new'
	press j
	shows 'old -> new'
	shows 'Its content is the same.'
	press j
	shows 'mode 644 -> 755'
}

@test "search goes through all files, to the end of a huge one and of a very long line" {
	printf %s 'echo first >a; { seq 400000; echo Needle one; } >b; printf "%0300000dxneedle\n" 0 >c' >~/.shrc
	jail 'sh ~/.shrc'
	open_review
	press j
	shows 'Press Enter to load it'
	press k / needle Enter
	shows '400001 +Needle one'
	press n
	shows 0xneedle
	press N
	shows '400001 +Needle one'
	press / absent Enter
	shows "'absent' is nowhere"
	press '['
	shows '@@ -0,0 +1,400001 @@'
	press '['
	shows +first
}

@test "the mouse selects, marks, scrolls and changes tabs; help and tiny sizes work" {
	jail 'echo a >a; seq 100 >b'
	open_review
	mouse 0 10 4
	shows '@@ -0,0 +1,100 @@'
	mouse 0 1 4
	shows '1 to apply'
	mouse 65 60 10
	shows '20 +20'
	press -l $'\e[<0;15;1M\e[<0;15;1m'
	shows 'r roll back'
	press '?'
	shows 'side by side'
	press q 1
	for size in 1 5 40; do
		terminal resize-window -x $size -y $size
		press Tab s
	done
	terminal resize-window -x 120 -y 40
	press Escape
	shows "$(printf '%20s' '')1 to apply  0 to discard"
}

@test "the timeline shows what each command did, and reverts or rolls back after asking" {
	echo KEY=1 >.env
	jail 'touch first; cowl checkpoint good; touch second; touch third; cat .env || true'
	open_review
	press 2
	shows 'denied   .env'
	select_entry 'touch second'
	shows 'create   second'
	press v n v
	shows 'Revert touch second'
	assert_lines "$(changes)" 'added first' 'added second' 'added third'
	press y
	shows Reverted
	assert_lines "$(changes)" 'added first' 'added third'
	select_entry 'checkpoint good'
	press r y
	shows 'Rolled back'
	assert_equal "$(changes)" 'added first'
}

@test "a running session updates live, and its questions can be answered" {
	echo private-words >diary
	jail_open --ask diary
	open_review
	shows 'No pending changes'
	in_jail 'echo one >live'
	shows '+ live'
	press j a
	shows '1 to apply'
	in_jail 'echo two >>live'
	shows +two
	shows '0 to apply'

	press k
	jail_send 'cat diary'
	shows 'Press ! to answer'
	press '!' o
	assert_equal "$(jail_receive)" private-words
	press A c Enter
	shows 'the session goes on running'
	assert_file live $'one\ntwo'
	terminal kill-server
	jail_wait
}
