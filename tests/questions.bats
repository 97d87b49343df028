# Questions from the jail: hosts, paths and signatures, in `cowl requests` and as prompts.
# shellcheck disable=SC2016

load helpers
load network

# After jail_open: starts a listener, whose questions `next_question` reads.
listen() {
	mkfifo "$OUTSIDE/questions"
	background sh -c 'exec "$COWL" requests --watch --json >"$OUTSIDE/questions" 2>&1' {jail_in}>&-
	listener=$!
	exec {questions}<"$OUTSIDE/questions"
	read -r -t "$PATIENCE_SECONDS" -u "$questions" _
}

# Leaves it in $question.
next_question() { read -r -t "$PATIENCE_SECONDS" -u "$questions" question; }
field() { jq -r "$1" <<<"$question"; }

# answer SCRIPT WORD: SCRIPT raises one question, which gets WORD. Leaves its first line of output in $output.
answer() {
	jail_send "$1"
	next_question
	cowl requests "$(field .id)" "$2"
	output=$(jail_receive)
	until [[ $(jail_receive) == @end* ]]; do :; done
}

start_agent() {
	export SSH_AUTH_SOCK=$OUTSIDE/agent
	background ssh-agent -D -a "$SSH_AUTH_SOCK" >/dev/null
	ssh-keygen -q -t ed25519 -N '' -C 'work key' -f "$OUTSIDE/key"
	eventually ssh-add -q "$OUTSIDE/key" 2>/dev/null
	cp "$OUTSIDE/key.pub" .
	SIGN='ssh-add -T key.pub 2>/dev/null && echo signed || echo refused'
}

@test "an unknown host is asked about while someone listens: no, once, for the session" {
	serve 8080
	jail_open
	listen
	answer "$GET get mock.test:8080" no
	assert_equal "$output $(field '[.kind, .subject, .command] | join(",")')" 'refused host,mock.test:8080,curl -sf mock.test:8080'
	answer 'get mock.test:8080' once
	assert_equal "$output" hello
	answer 'get mock.test:8080' session
	assert_equal "$output $(in_jail 'get mock.test:8080')" 'hello hello'
	jail_wait
	assert_equal "$(refusals)" 'mock.test:8080 not allowed'
	assert_equal "$(jail --new "$GET get mock.test:8080")" refused
}

@test "a saved answer holds for the project's next session, and a denied host is never asked about" {
	serve 8081
	jail_open --deny other.test
	listen
	assert_lines "$(in_jail "$GET get other.test:8081; get mock.test:8081")" refused refused
	answer 'get mock.test:8081' save
	assert_equal "$output $(field .subject)" 'hello mock.test:8081'
	jail_wait
	assert_equal "$(jail --new 'curl -s mock.test:8081')" hello
}

@test "a question is listed while it waits, and is a no when its listener leaves" {
	echo content >asked
	jail_open --ask asked
	listen
	jail_send 'cat asked 2>/dev/null || echo refused'
	next_question
	assert_equal "$(cowl requests)" "$(field .id)  'cat asked' wants to read $PROJECT/asked"
	assert_status 2 cowl requests "$(field .id)" perhaps
	kill_tree "$listener"
	assert_equal "$(jail_receive)" refused
	assert_status 1 cowl requests "$(field .id)" once
	assert_contains "$(cowl requests)" 'No questions'
	jail_wait
}

@test "the ssh agent lists keys, and with nobody to ask does nothing else" {
	start_agent
	assert_equal "$(jail --ssh-agent 'ssh-add -l')" "$(ssh-add -l)"
	assert_equal "$(jail --ssh-agent --net none "$SIGN")" refused
	assert_fails jail --ssh-agent 'ssh-add -D'
	assert_contains "$(ssh-add -l)" 'work key'
	assert_equal "$(refusals)" 'ssh-agent:0 signature not granted'
	assert_fails jail 'ssh-add -l'
	SSH_AUTH_SOCK='' assert_status 125 jail --ssh-agent true
}

@test "each signature is asked for, naming the key and the command, until the answer lasts" {
	start_agent
	jail_open --ssh-agent
	listen
	answer "$SIGN" once
	assert_equal "$output" signed
	assert_equal "$(field '"256 \(.subject) \(.reason) (ED25519), \(.command)"')" "$(ssh-add -l), ssh-add -T key.pub"
	answer "$SIGN" no
	assert_equal "$output" refused
	answer "$SIGN" session
	assert_equal "$output $(in_jail "$SIGN")" 'signed signed'
	jail_wait
	kill_tree "$listener"
	assert_equal "$(jail --ssh-agent "$SIGN") $(jail --new --ssh-agent "$SIGN")" 'signed refused'
}

@test "on a desktop the question is a notification, whose text is not markup" {
	echo content >'<b>'
	mkdir "$OUTSIDE/bin"
	printf '#!/bin/sh\necho "$@" >"%s"; echo Once\n' "$OUTSIDE/shown" >"$OUTSIDE/bin/notify-send"
	chmod +x "$OUTSIDE/bin/notify-send"
	assert_contains "$(DISPLAY=:none PATH=$OUTSIDE/bin:$PATH \
		script -qec '"$COWL" run -q --ask "<b>" cat "<b>"' /dev/null </dev/null 3>&-)" content
	assert_contains "$(cat "$OUTSIDE/shown")" "wants to read $PROJECT/&#60;b&#62;"
}

screen_shows() { [[ $(tmux -S "$OUTSIDE/outer" capture-pane -p) == *"$1"* ]]; }

@test "in tmux the question is a popup" {
	echo content >asked
	# A popup needs an attached client, and only a tmux around that client can see it.
	background tmux -S "$OUTSIDE/outer" -f /dev/null -D
	background tmux -S "$OUTSIDE/inner" -f /dev/null -D
	eventually test -S "$OUTSIDE/outer" -a -S "$OUTSIDE/inner"
	tmux -S "$OUTSIDE/outer" new-session -d -x 160 env -u TMUX tmux -S "$OUTSIDE/inner" new-session \
		'"$COWL" run -q --ask asked cat asked; read -r _'
	eventually screen_shows '[o]nce'
	screen_shows "'cat asked' wants to read"
	tmux -S "$OUTSIDE/outer" send-keys o Enter
	eventually screen_shows content
}
