# A working day in tmux: Claude Code and Codex at once on one repository, each on a branch of its own.

load common
load ../review

export PATIENCE_SECONDS=90

# The helpers of review.bash act on the window that $window names.
terminal() {
	case $1 in send-keys | capture-pane) set -- "$1" -t "$window" "${@:2}" ;; esac
	tmux -u -f /dev/null -S "$WORLD/tmux" "$@" 3>&-
}

# open_window NAME COMMAND_LINE
open_window() {
	window=$1
	terminal new-session -d -s "$1" -x 140 -y 50 "$2; echo ended with \$?; exec cat"
}

# choose QUESTION CHOICE [KEY]: presses the key until the cursor is on that choice, and takes it.
choose() {
	shows "$1"
	eventually points_at "$2" "${3-}" || fail "$(screen)"
	eventually leaves "$1" || fail "$(screen)"
}

# An agent ignores keys for a moment after it has drawn a question.
points_at() { screen | grep -q "[❯›].*$1" || { press "$2" && pause_for "$(screen)" && false; }; }
leaves() { ! screen_has "$1" || { press Enter && pause_for "$(screen)" && false; }; }
pause_for() { PATIENCE_SECONDS=2 eventually differs_from "$1" 2>/dev/null || true; }
differs_from() { ! screen_is "$1"; }

has_turns() { [[ $(json '.turns | length' turns -s "$1") == "$2" ]]; }
is_in_state() { cowl | grep -q "$1.*$2"; }

type_line() {
	press -l "$1"
	shows "${1//\`*/}"
	pause_for "$(screen)"
	press Enter
}

# prompt SESSION NUMBER COMMAND: types it into the window, and waits until that turn has begun.
prompt() {
	type_line "Run \`$3\`."
	eventually has_begun "$1" "$2" || fail "$(screen)"
}

# On a busy machine, Codex takes an Enter that follows fast typing for a part of a paste.
has_begun() { PATIENCE_SECONDS=5 eventually has_turns "$1" "$2" 2>/dev/null || { press Enter && false; }; }

finishes() { eventually is_in_state "$1" idle || fail "$(screen)" "$(cowl)"; }

# leave COMMAND: ends the agent, and leaves its summary in $output.
leave() {
	type_line "$1"
	shows '[k]eep for later'
	output=$(screen | sed -n '/holds your changes/,/\[k\]eep/p')
	press k Enter
	shows 'ended with 0'
}

@test "a day with two agents" {
	use_claude
	use_codex
	open_window cart "$COWL run --branch cart --detach claude --dangerously-skip-permissions && $COWL attach"
	choose 'Choose the text style' Auto
	choose 'use this API key' Yes Up
	eventually screen_has 'Security notes'
	eventually leaves 'Security notes'
	choose 'Trust this folder' Yes Down
	choose 'Bypass Permissions mode' Yes Down
	shows 'bypass permissions on'
	open_window docs "$COWL run --branch docs codex --dangerously-bypass-approvals-and-sandbox"
	choose 'Trust this folder' 'Trust and continue'
	shows 'Ask Codex'

	# Both work at once. Claude Code's terminal closes in the middle of a command, and a note is left meanwhile.
	window=cart prompt cart 1 'echo 1 >cart; until test -e /tmp/go; do sleep 0.2; done'
	window=docs prompt docs 1 'echo words >manual'
	finishes docs
	eventually cowl exec -s cart -- test -e cart
	is_in_state cart working
	terminal kill-session -t cart
	cowl note -s cart cart:1 'Count in words'
	: >"$OUTSIDE/model.log"
	cowl exec -s cart -- touch /tmp/go
	finishes cart
	assert_contains "$(jq -sc 'map(select(.results != [])) | first.told' "$OUTSIDE/model.log")" 'Count in words'
	open_window again "$COWL attach cart"
	shows 'The script is done.'

	prompt cart 2 'echo wrong >>numbers.txt'
	finishes cart
	prompt cart 3 'echo one >cart'
	finishes cart
	cowl revert -s cart turn-2
	cowl apply -s cart -m 'Add the cart'
	cowl apply -s docs -m 'Add the manual'

	prompt cart 4 'echo two >>cart'
	window=docs prompt docs 2 'echo more >>manual'
	finishes cart
	finishes docs
	assert_contains "$(jq -c .told "$OUTSIDE/model.log")" 'reverted turn-2, so read these again: numbers.txt'
	assert_contains "$(jq -c .told "$OUTSIDE/model.log")" 'applied your work'
	leave /exit
	assert_only_project "$output"
	window=docs leave /quit
	assert_only_project "$output"
	cowl apply -s cart -m 'Count on'
	cowl apply -s docs -m 'Say more'

	assert_lines "$(git log --format=%s cart)" 'Count on' 'Add the cart' 'First commit'
	assert_lines "$(git show cart:cart docs:manual)" one two words more
	assert_lines "$(git diff --name-only main cart; git diff --name-only main docs; git status --porcelain)" cart manual
	assert_absent ~/.claude.json ~/.claude/settings.json

	# A new session asks none of the first questions again, and says when its agent needs the user.
	open_window later "$COWL run --branch later claude --permission-mode default"
	shows 'for shortcuts'
	prompt later 1 'touch asked'
	eventually is_in_state later waiting || fail "$(screen)" "$(cowl)"
}
