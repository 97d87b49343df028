#!/usr/bin/env bats
# The agents' profiles, with scripts in the agents' place.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
load policy

@test "claude: the login and the conversation survive a discard, settings and memory do not" {
	local own=~/.claude/projects/${PROJECT//[^a-zA-Z0-9]/-}
	plant old ~/.claude/{.credentials.json,settings.json,CLAUDE.md}
	plant CANARY ~/.claude/projects/-other/a.jsonl ~/.claude/history.jsonl ~/.codex/auth.json
	fake_command claude "grep -rl CAN[A]RY ~ || true; cd ~/.claude; echo new >tmp; mv tmp .credentials.json
		mkdir -p $own/memory; echo new | tee settings.json CLAUDE.md $own/a.jsonl $own/memory/a >/dev/null"
	assert_equal "$(cowl run -q claude)" ''
	cowl discard
	assert_lines "$(cat ~/.claude/{.credentials.json,settings.json,CLAUDE.md} "$own/a.jsonl")" new old old new
	assert_absent "$own/memory"
	jail 'test ! -e ~/.claude/.credentials.json; test ! -e ~/.claude/projects'
}

@test "claude: a first login reaches the host, also where a variable has moved it" {
	export CLAUDE_CONFIG_DIR=~/.config/claude
	fake_command claude 'mkdir -p "$CLAUDE_CONFIG_DIR"; echo new >"$CLAUDE_CONFIG_DIR/.credentials.json"'
	cowl run -q --rm claude
	assert_file "$CLAUDE_CONFIG_DIR/.credentials.json" new
}

@test "claude: bookkeeping is folded away, self-update is off and the turn hook can be" {
	fake_command claude 'mkdir -p ~/.claude/todos; echo a | tee ~/.claude/todos/list ~/.claude/CLAUDE.md >/dev/null
		echo "$DISABLE_AUTOUPDATER" "$@"'
	assert_equal "$(cowl run -q claude -p)" '1 --plugin-dir=/run/cowl/hooks -p'
	assert_status 0 cowl status
	assert_contains "$output" CLAUDE.md
	assert_lacks "$output" todos/list
	user_config '{"turn-hooks": false}'
	assert_equal "$(cowl run -q claude -p)" '1 -p'
}

@test "a blanked login can be restored, even after a discard" {
	plant good ~/.claude/.credentials.json
	fake_command claude 'echo {} >~/.claude/.credentials.json'
	cowl run -q claude
	cowl discard
	assert_file ~/.claude/.credentials.json {}
	cowl restore ~/.claude/.credentials.json
	assert_file ~/.claude/.credentials.json good
	assert_status 1 cowl restore ~/.gitconfig
}

@test "codex and copilot: a transcript belongs to the folder that it names" {
	local day=~/.codex/sessions/2026/01/02 state=~/.copilot/session-state
	plant "{\"payload\":{\"cwd\":\"$PROJECT/src\"}}" "$day/rollout-own.jsonl"
	plant "{\"payload\":{\"cwd\":\"$PROJECT-2\"}}" "$day/rollout-other.jsonl"
	plant $'id: 1\ncwd: '"$PROJECT" "$state/1/workspace.yaml"
	plant $'id: 2\ncwd: /other' "$state/2/workspace.yaml"
	assert_access shared --profile=codex,copilot "$day"/rollout-{own,new}.jsonl "$state/1/workspace.yaml"
	assert_access hidden --profile=codex,copilot "$day/rollout-other.jsonl" "$state/2/workspace.yaml"
	jail --rm --profile codex 'mkdir ~/.codex/sessions/2026/02 && cd ~/.codex/sessions/2026/02 && mkdir 03 &&
		echo "{\"cwd\":\"$OLDPWD\"}" >03/rollout-new.jsonl && echo more >>03/rollout-new.jsonl'
	assert_equal "$(tail -n 1 ~/.codex/sessions/2026/02/03/rollout-new.jsonl)" more
}

@test "copilot: a first transcript reaches the host" {
	jail --rm --profile copilot 'mkdir -p ~/.copilot/session-state/1; cd ~/.copilot/session-state/1
		echo "cwd: $OLDPWD" >tmp; mv tmp workspace.yaml; cat workspace.yaml'
	assert_file ~/.copilot/session-state/1/workspace.yaml "cwd: $PROJECT"
}

@test "gemini, cursor-agent and opencode: conversations are found by the name that each gives them" {
	local md5
	md5=$(printf %s "$PROJECT" | md5sum | cut -c -32)
	plant /other/project ~/.gemini/tmp/project/.project_root
	assert_access shared --profile=gemini,cursor-agent ~/.gemini/tmp/project-1/chats/a ~/.cursor/chats/"$md5"/a
	assert_access hidden --profile=gemini,cursor-agent ~/.gemini/tmp/project/chats/a ~/.cursor/chats/0/a
	assert_access staged --profile=gemini ~/.gemini/tmp/project-1/memory/a ~/.gemini/settings.json
	assert_access shared --profile=opencode ~/.local/share/opencode/"$(jail --profile opencode 'echo $OPENCODE_DB')"
}

@test "a key stays outside and follows the endpoint, unless there is no gate or the user passes it" {
	export ANTHROPIC_API_KEY=CANARY ANTHROPIC_BASE_URL=https://mock.test:8443/v1
	assert_equal "$(rules secret --profile claude)" 'ANTHROPIC_API_KEY=api.anthropic.com,mock.test'
	assert_equal "$(json .allowed explain --profile claude mock.test:8443)" true
	assert_lacks "$(jail --profile claude 'echo ${ANTHROPIC_API_KEY:?}')" CANARY
	assert_equal "$(jail --profile claude --env ANTHROPIC_API_KEY 'echo $ANTHROPIC_API_KEY')" CANARY
	assert_equal "$(jail --profile claude --net host 'echo $ANTHROPIC_API_KEY' 2>/dev/null)" CANARY
	assert_equal "$(jail --profile claude --net none 'echo ${ANTHROPIC_API_KEY-unset}')" unset
	assert_equal "$(ANTHROPIC_BASE_URL=http://localhost:4000 rules host-port --profile claude)" 4000
}
