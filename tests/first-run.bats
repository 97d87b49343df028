#!/usr/bin/env bats
# What agents do at their first start and in every session: answers are kept, and raise no alarm.

load helpers
load policy

@test "claude: answers reach the next session but not the host, and the summary has only the code" {
	fake_command claude 'mkdir -p ~/.claude/projects/"$(pwd | tr -c "a-zA-Z0-9\n" -)" ~/.config
		echo {} >~/.claude/projects/"$(pwd | tr -c "a-zA-Z0-9\n" -)"/talk.jsonl
		jq -c "[.theme, .model]" ~/.claude/settings.json; jq -c ".projects | map(.hasTrustDialogAccepted)" ~/.claude.json
		jq ".theme = \"dark\"" ~/.claude/settings.json >/tmp/new; cp /tmp/new ~/.claude/settings.json
		jq ".projects[\"$PWD\", \"/other\"].hasTrustDialogAccepted = true" ~/.claude.json >/tmp/new; cp /tmp/new ~/.claude.json
		printf "%s\n" "[Default Applications]" x-scheme-handler/claude-cli=claude.desktop >~/.config/mimeapps.list
		curl -s https://downloads.claude.ai || echo code >a'
	mkdir ~/.claude
	token=ghp_$(printf 'aB3%.0s' {1..12})
	echo '{"model": "mine"}' >~/.claude/settings.json
	jq -n "{mcpServers: {a: {env: {TOKEN: \"$token\"}}}, projects: {\"$PROJECT\": {hasTrustDialogAccepted: false}}}" >~/.claude.json

	assert_status 0 cowl run claude
	assert_contains "$output" $'[null,"mine"]\n[false]'
	assert_contains "$output" "but the agent's conversations"
	assert_equal "$(grep '^  ' <<<"$output")" '  project  1 file  +1 -0'
	cowl discard
	assert_lines "$(cowl run -q claude)" '["dark","mine"]' '[true]'
	cowl apply --home
	assert_file ~/.claude/settings.json '{"model": "mine"}'
	echo '{"theme": "light"}' >~/.claude/settings.json
	cowl run -q --new claude
	assert_equal "$(changes home)" 'modified ~/.claude/settings.json'
	assert_absent ~/.config/mimeapps.list
	assert_equal "$(jq -r .mcpServers.a.env.TOKEN ~/.claude.json)" "$token"
}

@test "codex: trust in the project is kept, and any other setting is still held" {
	fake_command codex 'if grep -q trusted ~/.codex/config.toml; then cat ~/.codex/config.toml
		else printf "\n[projects.\"%s\"]\ntrust_level = \"trusted\"\n" "$PWD" >>~/.codex/config.toml; fi'
	plant '# mine' ~/.codex/config.toml
	cowl run -q codex
	assert_equal "$(changes home)" ''
	assert_lines "$(cowl run -q --new codex)" '# mine' '' "[projects.\"$PROJECT\"]" 'trust_level = "trusted"'
	for line in 'notify = ["x"]' '[projects."/"]\ntrust_level = "trusted"' 'odd'; do
		jail "cowl checkpoint before; printf '$line\n' >>~/.codex/config.toml"
		assert_equal "$(json '.changes[] | select(.held) | .path' status)" '~/.codex/config.toml'
		cowl rollback before
	done
}

@test "a refusal that is not the agent's routine is in the summary" {
	fake_command codex 'set +e; curl -s https://ab.chatgpt.com; curl -s https://github.com/openai/plugins; curl -s https://api.github.com; true'
	assert_status 0 cowl run codex
	assert_equal "$(grep denied <<<"$output")" '  denied   api.github.com'
}

@test "Cursor's command gets its profile, and its arguments only if it is Cursor" {
	fake_command agent 'echo "$@"'
	assert_status 0 cowl run agent word
	assert_contains "$output" 'profile cursor-agent'
	assert_contains "$output" $'\nword'
	fake_command cursor-agent 'echo "$@"'
	ln -sf cursor-agent "$(command -v agent)"
	assert_equal "$(cowl run -q agent word)" '--disable-auto-update word'
}
