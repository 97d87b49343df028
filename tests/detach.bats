#!/usr/bin/env bats
# `cowl run --detach` and `cowl attach`, as a user at a shell in tmux has them.

load helpers
load jail
load terminal

teardown() {
	local name
	for name in $(json '.sessions[] | .name' list); do
		cowl stop -s "$name" 2>/dev/null
	done
	terminal kill-server
	clean_up
}

# detach [RUN_OPTION...] SCRIPT
detach() { jail --detach "$@"; }
has_ended() { compgen -G "$(session_folder)/detached/*.ended" >/dev/null; }
send() { press -l "$(printf '%b' "$1")"; }
ECHO='echo up; while read -r word; do echo "got-$word"; done'

@test "a detached command goes on through a detach and a closed terminal, and ends with its status and summary" {
	assert_contains "$(cowl run --detach sh -c "$ECHO; touch work; exit 7" 2>&1)" "'sh' runs detached"
	enter 'stty -g >before; cowl attach; stty -g >after'
	see '^up$'
	enter one
	see got-one
	press "C-\\"
	see "detached; 'sh' goes on"
	at_prompt 0
	assert_file after "$(<before)"

	terminal new-window "$COWL attach"
	see got-one
	enter two
	see got-two
	terminal kill-window
	enter 'clear; cowl attach'
	see got-two
	cowl rename renamed
	press C-d
	see 'renamed holds your changes'
	see '\[a\]pply'
	press Enter
	at_prompt 7
	assert_equal "$(changes)" 'added work'
	assert_status 1 cowl attach
	assert_contains "$output" 'no detached run'
}

@test "the end of a detached command waits for the next attach, however much it has printed" {
	cowl run --detach sh -c 'seq 100000; printf "\033]52;c;eA==\a\033[6nlast"; touch work; exit 3'
	eventually has_ended
	assert_status 3 cowl attach
	assert_contains "$output" $'100000\r\nlast\n'
	assert_contains "$output" 'ended with status 3'
	assert_contains "$output" 'holds your changes'
	assert_status 1 cowl attach
}

@test "a command that cannot start fails the run at once, also one that joins" {
	assert_status 127 cowl run --detach no-such-program
	assert_contains "$output" 'command not found'
	detach -s work 'sleep 600'
	assert_status 127 cowl run --detach -s work no-such-program
	assert_contains "$(cowl run --detach -s work true 2>&1 <<<input)" 'does not reach it'
	assert_status 125 cowl run --detach -s work --net none true
	assert_status 1 cowl attach
	assert_contains "$output" 'needs a terminal'
}

@test "a full-screen program gets its modes back and draws again, at a new size and at the same" {
	cat >draw.py <<-'END'
		import os, signal, tty
		tty.setraw(0)
		drawn = os.get_terminal_size()
		def draw(*_):
		    global drawn
		    if drawn != (drawn := os.get_terminal_size()):
		        os.write(1, b"\033[H\033[2Jsize %d %d" % drawn)
		signal.signal(signal.SIGWINCH, draw)
		os.write(1, b"\033[?1049h\033[?25l\033[?1000h")
		open("up", "w").close()
		while True: signal.pause()
	END
	detach 'exec python3 draw.py'
	eventually cowl exec test -e up
	for _ in new same; do
		enter 'cowl attach'
		see '^size 100 40$'
		pane_is '#{alternate_on} #{cursor_flag} #{mouse_any_flag}' '1 0 1'
		press "C-\\"
		at_prompt 0
		pane_is '#{alternate_on} #{cursor_flag} #{mouse_any_flag}' '0 1 0'
	done
	enter 'cowl attach'
	see '^size 100 40$'
	terminal resize-window -x 90 -y 30
	see '^size 90 30$'
}

@test "the key detaches in every keyboard protocol, and not from within a paste" {
	detach 'stty raw -echo; echo up; cat -v'
	enter 'cowl attach'
	see '^up'
	send '\e[200~a\x1cb\e[201~\e[92;5:3u'
	see '200~a\^\\b.*92;5:3u'
	for key in '\e[92;5u' '\e[92:124;133:1u' '\e[27;5;92~'; do
		send "kept-$((++sent))$key"
		at_prompt 0
		enter 'cowl attach'
		see "3u(kept-.)*kept-$sent\$"
	done
}

@test "the escape filter holds for an attached terminal" {
	detach 'echo up; read -r _; printf "\033]52;c;eA==\a\033]2;title\adone\n"; sleep 600'
	terminal pipe-pane "cat >$OUTSIDE/seen"
	enter 'cowl attach'
	see '^up$'
	press Enter
	eventually grep -q 'title.done' "$OUTSIDE/seen"
	assert_lacks "$(<"$OUTSIDE/seen")" ']52'
}

@test "a second terminal takes over, and Ctrl-Z detaches without stopping the command" {
	detach "$ECHO"
	enter 'cowl attach'
	see '^up$'
	terminal new-window -d "$COWL attach; echo left-\$?; sleep 600"
	see 'another terminal has attached'
	terminal next-window
	see '^up$'
	press C-z
	see left-0
	terminal next-window
	enter 'clear; cowl attach'
	see '^up$'
	enter word
	see got-word
}

@test "a run is picked by its session or its command" {
	detach -s one 'echo first; sleep 600'
	cowl run -q --detach -s one cat
	detach -s two 'echo second; sleep 600'
	jail -s three true
	cowl switch three
	assert_status 2 cowl attach
	assert_contains "$output" 'cowl attach -s two sh'
	enter 'cowl attach one'
	see '^first$'
	see "cowl attach -s one cat' is for another run"
	press "C-\\"
	at_prompt 0
	enter 'cowl attach cat'
	eventually pane_is '#{pane_current_command}' cowl
	press C-d
	at_prompt 0
	cowl stop -s two
	eventually test -e "$(session_folder two)/detached/sh.ended"
	assert_status 143 cowl attach two
}

@test "the jail can neither attach nor reach the socket" {
	detach --home full -s work 'sleep 600'
	local socket
	socket=$(session_folder)/detached/sh.sock
	test -S "$socket"
	assert_fails cowl exec test -e "$socket"
	assert_fails cowl exec cowl attach
	assert_contains "$output" 'cannot be used inside the jail'
}

@test "a question of cowl's own appears on the desktop, though the run was started with no terminal" {
	mkdir "$OUTSIDE/bin"
	printf '#!/bin/sh\necho "$*" >%s\necho For this session\n' "$OUTSIDE/notice" >"$OUTSIDE/bin/notify-send"
	chmod +x "$OUTSIDE/bin/notify-send"
	DISPLAY=:99 PATH=$OUTSIDE/bin:$PATH detach 'cowl request mock.test why; touch allowed; sleep 600' </dev/null
	eventually cowl exec test -e allowed
	assert_contains "$(<"$OUTSIDE/notice")" 'asks for access to mock.test'
}

@test "the desktop hears of a detached agent's question, turn and end, and of nothing while it is attached" {
	mkdir "$OUTSIDE/bin"
	printf '#!/bin/sh\necho "$3: $4" >>%s\n' "$OUTSIDE/notices" >"$OUTSIDE/bin/notify-send"
	chmod +x "$OUTSIDE/bin/notify-send"
	tell() { echo "{\"hook_event_name\": \"$1\"}" | cowl exec cowl hook; }
	heard() { eventually grep -qs "$1" "$OUTSIDE/notices"; }

	PATH=$OUTSIDE/bin:$PATH detach -s work "$ECHO; exit 4"
	enter 'cowl attach'
	see '^up$'
	tell Stop
	enter word
	see got-word
	press "C-\\"
	at_prompt 0
	tell PermissionRequest
	heard question
	tell Stop
	heard turn
	cowl stop
	heard ended
	assert_lines "$(<"$OUTSIDE/notices")" 'sh in project has a question: cowl attach -s work' \
		'sh in project has finished a turn: cowl attach -s work' \
		'sh in project has ended with status 143: cowl attach -s work'
}
