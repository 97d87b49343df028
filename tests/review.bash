# shellcheck shell=bash
# Drives cowl in a tmux of the test's own.

teardown() {
	terminal kill-server 2>/dev/null || true
	clean_up
}

# Tests of syntax colour turn it on.
export COWL_SYNTAX=off

terminal() { tmux -u -f /dev/null -S "$WORLD/tmux" "$@" 3>&-; }

# open_terminal COMMAND_LINE: at 80x24. The screen stays when the command has ended. With BACKGROUND, the
# terminal says that it has that colour.
open_terminal() {
	terminal kill-server 2>/dev/null || true
	rm -f "$WORLD/tmux"
	terminal start-server \; set -g default-terminal tmux-256color \; set -g window-style "bg=${BACKGROUND:-default}" \; \
		new-session -d -x 80 -y 24 "$1; echo ended with \$?; exec cat"
}

open_review() {
	open_terminal "$COWL review $*"
	shows '? help'
}

press() { terminal send-keys "$@"; }

# mouse BUTTON COLUMN ROW: both count from 1.
mouse() {
	local place
	read -ra place < <(printf '%x %x\n' $((32 + $2)) $((32 + $3)))
	press -H 1b 5b 4d "$(printf %x $((32 + $1)))" "${place[@]}" 1b 5b 4d 23 "${place[@]}"
}

screen() { terminal capture-pane -p; }

screen_with_styles() { terminal capture-pane -pe; }

screen_has() { [[ $(screen) == *"$1"* ]]; }

screen_is() { [[ $(screen) == "$1" ]]; }

shows() { eventually screen_has "$1" || fail "$(screen)"; }

lacks_on_screen() { ! screen_has "$1"; }

stops_showing() { eventually lacks_on_screen "$1" || fail "$(screen)"; }

# Escapes are spelled <32m>, without those that only reset a colour.
styles() { screen_with_styles | sed -E $'s/\e\\[[34]9m//g; s/\e\\[([0-9;]*m)/<\\1>/g'; }

has_styles() { [[ $(styles) =~ $1 ]]; }

shows_styles() { eventually has_styles "$1" || fail "$(styles)"; }

resize() { terminal resize-window -x "$1" -y "$2"; }

quit_review() {
	press q "$@"
	shows 'ended with 0'
}

# shows_exactly <SCREEN
shows_exactly() {
	local expected
	expected=$(cat)
	eventually screen_is "$expected" 2>/dev/null || diff <(echo "$expected") <(screen) >&2
}

# select_entry TEXT: clicks on the line of the list that holds it.
select_entry() {
	shows "$1"
	mouse 0 10 "$(screen | sed 's/│.*//' | grep -nF -m1 -- "$1" | cut -d: -f1)"
}
