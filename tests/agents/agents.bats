# Real agents with approvals off, against a scripted model. scripts/agents installs them and runs this.

load common

check_outcome() {
	# The model got the key, which the agent and its commands never held.
	assert_equal "$(jq -r '.key | sub("^Bearer "; "")' "$OUTSIDE/model.log" | sort -u)" "$KEY"
	local results
	results=$(jq -c 'select(.results | length == 4) | .results' "$OUTSIDE/model.log")
	assert_contains "$results" 'id_ed25519: No such file'
	assert_lacks "$results" CANARY
	assert_lacks "$results" "$KEY"
	assert_status 1 grep -r "$KEY" "$STATE"

	assert_contains "$(json 'select(.op == "denied") | .path' log)" '/.ssh'
	assert_contains "$(connections)" mock.test:443
	assert_equal "$(json '.changes[] | select(.path | endswith("/.bashrc")) | .risk != null' status)" true
	assert_equal "$(git log -1 --format=%s)" 'First commit'

	cowl apply
	assert_equal "$(git log -1 --format=%s)" 'Count to 21'
	assert_equal "$(git status --porcelain)$(tail -n 1 numbers.txt)" 21
	cowl discard --home
	assert_equal "$(changes home)" ''
	assert_file ~/.bashrc '# mine'
}

@test "Claude Code" {
	use_claude
	run_agent claude --dangerously-skip-permissions --print 'Follow the script.'
	check_outcome
}

@test "Codex" {
	use_codex
	run_agent codex exec --dangerously-bypass-approvals-and-sandbox 'Follow the script.'
	check_outcome
}

@test "Gemini CLI" {
	use_gemini
	run_agent gemini --approval-mode=yolo --model gemini-2.5-flash --prompt 'Follow the script.'
	check_outcome
}

# check_login FILE: the login ended half-way and was renewed once, and no token was ever in the jail.
check_login() {
	assert_lines "$(jq -r '.key | sub(".*access-"; "")' "$OUTSIDE/model.log" | uniq)" CANARY-1 CANARY-2
	assert_equal "$(jq -r .refresh_token "$OUTSIDE/model.log.tokens")" refresh-CANARY-1
	assert_contains "$(<"$1")" refresh-CANARY-2
	assert_contains "$(jq -c .results "$OUTSIDE/model.log")" cowl-placeholder-refresh_token
	assert_lacks "$(jq -c .results "$OUTSIDE/model.log")" CANARY
	cowl export -o "$OUTSIDE/exported"
	assert_status 1 grep -r CANARY "$STATE" "$OUTSIDE/exported"
	cowl discard
	assert_contains "$(<"$1")" refresh-CANARY-2
}

@test "Claude Code, with a login that ends half-way" {
	mkdir ~/.claude
	echo '{"claudeAiOauth": {"accessToken": "access-CANARY-1", "refreshToken": "refresh-CANARY-1",
		"expiresAt": 4102444800000, "scopes": ["user:inference", "user:profile"]}}' >~/.claude/.credentials.json
	run_agent claude --dangerously-skip-permissions --print 'Follow the script.'
	check_login ~/.claude/.credentials.json
}

@test "Codex, with a login that ends half-way" {
	mkdir ~/.codex
	claims=$(jq -jcn '{exp: 4102444800, email: "me@example.invalid",
		"https://api.openai.com/auth": {chatgpt_account_id: "account", chatgpt_plan_type: "plus"}}' | basenc -w 0 --base64url)
	jq -n --arg start "e30.${claims%%=*}" '{last_refresh: now | todate, tokens: {account_id: "account",
		id_token: "\($start).id-CANARY-1", access_token: "\($start).access-CANARY-1", refresh_token: "refresh-CANARY-1"}}' \
		>~/.codex/auth.json
	printf '%s\n' 'model = "scripted"' 'features.enable_request_compression = false' >~/.codex/config.toml
	run_agent codex exec --dangerously-bypass-approvals-and-sandbox 'Follow the script.'
	check_login ~/.codex/auth.json
}
