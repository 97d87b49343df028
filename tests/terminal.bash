# shellcheck shell=bash
# A user at a shell in tmux, after `load helpers`.

terminal() { tmux -S "$WORLD/tmux" -f /dev/null "$@" 3>&-; }
press() { terminal send-keys "$@"; }
enter() { press -l "$1" && press Enter; }
on_screen() { terminal capture-pane -p -J | sed "s, *$,," | grep -qE -- "$1"; }
see() { eventually on_screen "$1" || fail "$(terminal capture-pane -p)"; }
pane_is() { [[ $(terminal display -p "$1") == "$2" ]]; }

# at_prompt: the outer shell reads commands again, and $? was this.
at_prompt() {
	eventually pane_is '#{pane_current_command}' bash
	enter "echo status-$((++prompts))=\$?"
	see "status-$prompts=$1\$"
}

setup() {
	fresh_home
	PATH=${COWL%/*}:$PATH terminal new-session -d -x 100 -y 40 'PS1="host> " exec bash --norc'
	see 'host>'
}

teardown() {
	terminal kill-server
	clean_up
}
