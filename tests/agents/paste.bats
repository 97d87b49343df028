# Real agents in tmux, started detached: each takes the clipboard's image and a dropped file, and draws itself again.

load ../terminal
load common

check_paste() {
	local shot="$HOME/Pictures/my shot.png" second='Image.*Image'
	mkdir ~/Pictures "$OUTSIDE/bin"
	base64 -d >"$shot" <<<iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==
	printf '#!/bin/sh\ncase $* in *TARGETS*) echo image/png ;; *) cat "%s" ;; esac\n' "$shot" >"$OUTSIDE/bin/xclip"
	chmod +x "$OUTSIDE/bin/xclip"
	export TERM=tmux-256color LANG=C.UTF-8 PATIENCE_SECONDS=200
	DISPLAY=:99 PATH=${COWL%/*}:$OUTSIDE/bin:$PATH terminal new-session -d -x 100 -y 30 'exec bash --norc'

	cowl run --detach "$1"
	enter 'cowl attach'
	see "$2"
	# An agent may draw its prompt before it reads keys.
	eventually eval 'press z; on_screen zz'
	press Space C-v
	see '\[Image'
	terminal set-buffer "'$shot' "
	terminal paste-buffer -p
	see "$second"

	press "C-\\"
	see "detached; '$1' goes on"
	terminal resize-window -x 70 -y 24
	enter 'clear; cowl attach'
	eventually eval '! on_screen detached'
	see "$second"
	cowl stop
	assert_equal "$(changes home)" ''
}

@test "Claude Code takes pasted images" {
	export ANTHROPIC_AUTH_TOKEN=$KEY ANTHROPIC_BASE_URL=$MODEL
	jq -n '{hasCompletedOnboarding: true, projects: {(env.PROJECT): {hasTrustDialogAccepted: true}}}' >~/.claude.json
	check_paste claude 'shift\+tab|for shortcuts'
}

@test "Codex takes pasted images" {
	use_codex
	echo "projects.\"$PROJECT\".trust_level = \"trusted\"" >>~/.codex/config.toml
	check_paste codex 'scripted default'
}

@test "Gemini CLI takes pasted images" {
	use_gemini
	check_paste gemini 'Type your message'
}

@test "opencode takes pasted images" {
	use_opencode
	# It starts only once its own npm install has given up.
	echo fetch-retries=0 >~/.npmrc
	check_paste opencode 'Ask anything'
}
