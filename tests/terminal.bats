#!/usr/bin/env bats
# The terminal, as a user at a shell in tmux has it.

load helpers
load jail
load terminal

@test "the command has a terminal of its own, of the right size, and follows a resize" {
	enter "cowl run -q sh -c 'tty; stty size; trap \"stty size; exit\" WINCH; echo via-\$((1+1)) >/dev/tty; read x'"
	see '^/dev/pts/0$'
	see '^40 100$'
	see '^via-2$'
	terminal resize-window -x 90 -y 30
	see '^30 90$'
}

@test "Ctrl-C interrupts the command, and Ctrl-D ends its input" {
	enter "cowl run -q sh -c 'echo up-\$((1+1)); sleep 600'"
	see up-2
	press C-c
	at_prompt 130
	enter "cowl run -q sh -c 'echo up-\$((1+2)); wc -l'"
	see up-3
	press a Enter b Enter C-d
	see '^2$'
}

@test "Ctrl-Z stops it, bg lets it wait for the keyboard, and fg gives that back" {
	enter "cowl run -q sh -c 'echo up-\$((1+1)); read x; echo got-\$x'"
	see up-2
	press C-z
	see Stopped
	at_prompt 148
	enter 'bg; wait %1; echo waited-$?'
	see waited-149
	enter fg
	eventually pane_is '#{pane_current_command}' cowl
	enter word
	see got-word
}

@test "a shell in the jail has job control" {
	enter 'cowl shell -q --env PS1'
	enter 'PS1=jail-$((1+1))\>'
	see jail-2
	enter "sh -c 'echo up-\$((1+1)); sleep 600'"
	see up-2
	press C-z
	see 'Stopped +sh'
	enter 'echo in-$COWL_SESSION-; exec sh -c "exit 5"'
	see 'in-[a-z]+-[a-z]+-'
	at_prompt 5
}

@test "a full-screen program works, and all is restored when it is killed" {
	enter "stty -g >before; cowl run -q python3 -c 'import curses as c, os; s = c.initscr(); c.raw(); c.curs_set(0)
c.mousemask(1); s.keypad(1); s.addstr(9, 9, \"FULL\" * 2); s.getch() == c.KEY_UP and os.kill(os.getpid(), 9)'; stty -g >after"
	see '^ {9}FULLFULL'
	assert_equal "$(terminal display -p '#{alternate_on} #{cursor_flag} #{mouse_any_flag}')" '1 0 1'
	press Up
	eventually test -s after
	assert_file after "$(<before)"
	eventually pane_is '#{alternate_on} #{cursor_flag} #{mouse_any_flag}' '0 1 0'
}

@test "the modes are restored when time is up" {
	enter "stty -g >before; cowl run -q --timeout 1s sh -c 'stty raw -echo; sleep 600'; echo \$? >status; stty -g >after"
	eventually test -s after
	assert_file status 124
	assert_file after "$(<before)"
}

@test "the modes are restored even when cowl itself is killed" {
	# Unlike bash at its prompt, a script puts nothing back.
	enter "sh -c 'stty -g >before; cowl run -q sh -c \"tput smcup; sleep 600\"; sleep 600'"
	eventually pane_is '#{alternate_on}' 1
	kill -KILL "$(pgrep -x cowl)"
	eventually pane_is '#{alternate_on}' 0
	assert_file before "$(stty -g -F "$(terminal display -p '#{pane_tty}')")"
}

@test "in a pipeline the keyboard stays with the others" {
	enter "cowl run -q yes | sh -c 'read y; echo up-\$y; read x </dev/tty; echo got-\$x'"
	see up-y
	enter word
	see got-word
	at_prompt 0
}

@test "in a pipeline a command that asks for the keyboard gets it" {
	enter "echo piped | cowl run -q sh -c 'read a; stty -echo </dev/tty; echo up-\$a >&2; read b </dev/tty; echo \$b' | rev"
	see up-piped
	enter hidden
	see '^neddih$'
	assert_lacks "$(terminal capture-pane -p)" hidden
}

@test "the question at the end has the keyboard, and Ctrl-C there keeps the work and the status" {
	enter "cowl run sh -c 'touch work; exit 7'"
	see '\[a\]pply'
	press C-c
	at_prompt 7
	assert_equal "$(changes)" 'added work'
}

@test "a closed terminal ends the run" {
	enter "cowl run -q sh -c 'touch work; echo up-\$((1+1)); sleep 86408'"
	see up-2
	terminal new-window
	terminal kill-window -t :0
	eventually no_process 'sleep 8640[8]|cowl-f[s]$'
	assert_equal "$(changes)" 'added work'
}

@test "a command that outlives its closed terminal finds it closed, and is not stopped for it" {
	echo 'trap "" HUP; echo up-2; read -r _; stty sane || echo failed >modes; read -r _ || echo ended >input' >agent
	enter 'cowl run -q sh agent'
	see up-2
	terminal new-window
	terminal kill-window -t :0
	eventually no_process 'cowl-f[s]$'
	assert_lines "$(changes)" 'added input' 'added modes'
}

@test "so does one that asks for the keyboard when no shell is left to give it" {
	echo 'trap "" HUP; until [ -e go ]; do sleep .05; done; read -r _ </dev/tty || touch ended' >agent
	enter '(cowl run -q sh agent &); touch go'
	eventually test -e go
	eventually eval '[[ $(changes 2>&1) == "added ended" ]]'
}

@test "one who joins has a terminal of their own" {
	enter "cowl run -q -s both sh -c 'tty; sleep 600'"
	see '^/dev/pts/0$'
	terminal new-window "$COWL run -q -s both sh -c 'tty; read x; echo got-\$x; sleep 600'"
	see '^/dev/pts/1$'
	enter word
	see got-word
	press C-c
	eventually pane_is '#{window_index}' 0
	assert_equal "$(jail -s both 'pgrep -cx sleep')" 1
}
