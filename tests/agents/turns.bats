# Real agents with no option of cowl's: their prompts become turns, and the news reaches their model.

load common

# The user's own hook, which must go on running.
OWN_HOOK='[{"hooks": [{"type": "command", "command": "touch /tmp/own-hook"}]}]'

# three_prompts COMMAND...: each prompt is added as its last word.
three_prompts() {
	mkdir data
	for n in $(seq 30); do echo "$n" >"data/$n"; done
	echo 'rm -r data' >tidy.sh
	git add -A
	git commit -qm Data

	run_agent "$@" 'Run `echo 1 >a`.'
	local summary=$output
	assert_equal "$(told | grep -c '\[cowl\]$')" 1
	assert_contains "$(told)" 'You work in a cowl jail'

	cowl note a:1 'Count in words'
	: >"$OUTSIDE/model.log"
	run_agent "$@" 'Run `sed -i s/^3$/three/ numbers.txt`.'
	assert_contains "$(jq -c 'select(.results == []) | .told' "$OUTSIDE/model.log")" 'Count in words'

	run_agent "$@" 'Run `sh tidy.sh; echo 3 >c`.'
	assert_contains "$(told)" "30 files were deleted by 'rm -r data'"
	assert_lines "$(changes)" 'added a' 'added c' 'modified numbers.txt'

	assert_lines "$(json '.turns[].prompt | scan("Run .*`")' turns)" 'Run `echo 1 >a`' \
		'Run `sed -i s/^3$/three/ numbers.txt`' 'Run `sh tidy.sh; echo 3 >c`'
	assert_lines "$(for n in 1 2 3; do changes project --turn "$n"; done)" 'added a' 'modified numbers.txt' 'added c'
	assert_matches "$(cowl blame a)" 'turn 1, [A-Za-z_]+: echo 1 >a'
	jail 'test -e /tmp/own-hook'
	assert_only_project "$summary"
	assert_only_project "$output"
}

@test "Claude Code: three prompts, a note and a wipe" {
	use_claude
	three_prompts claude --dangerously-skip-permissions --settings "{\"hooks\": {\"Stop\": $OWN_HOOK}}" --print
}

@test "Codex: three prompts, a note and a wipe" {
	use_codex
	# The hash with which Codex notes that the user has trusted the hook.
	hash=$(jq -jcS '.[0] | .event_name = "stop" | .hooks[0] += {async: false, timeout: 60}' <<<"$OWN_HOOK" | sha256sum)
	cat >>~/.codex/config.toml <<-END
		hooks.Stop = [{ hooks = [{ type = "command", command = "touch /tmp/own-hook", timeout = 60 }] }]
		hooks.state."$HOME/.codex/config.toml:stop:0:0".trusted_hash = "sha256:${hash%% *}"
	END
	three_prompts codex exec --dangerously-bypass-approvals-and-sandbox -c model_reasoning_effort=low
}

@test "Gemini CLI: three prompts, a note and a wipe" {
	use_gemini
	jq ".hooks.AfterAgent = $OWN_HOOK" ~/.gemini/settings.json >"$OUTSIDE/settings"
	cp "$OUTSIDE/settings" ~/.gemini/settings.json
	three_prompts gemini --approval-mode=yolo --model gemini-2.5-flash --prompt
}

@test "opencode: three prompts, a note and a wipe" {
	use_opencode
	mkdir -p ~/.config/opencode/plugins
	echo 'export const Own = async ({ $ }) => ({ "chat.message": async () => void (await $`touch /tmp/own-hook`) })' \
		>~/.config/opencode/plugins/own.js
	three_prompts opencode run --model anthropic/claude-sonnet-4-5
}
