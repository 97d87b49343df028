# An agent's login stays outside the jail. curl plays the agent; scripts/agents runs the real ones.
# shellcheck disable=SC2016

load helpers
load network

setup() {
	fresh_home
	make_certificate api.anthropic.com platform.claude.com oauth2.googleapis.com
	export SSL_CERT_FILE=$CERTIFICATE
	: >"$OUTSIDE/script"
	background python3 "$AIDS/model_server.py" "$MOCK_ADDRESS" 443 "$CERTIFICATE" "$CERTIFICATE_KEY" \
		"$OUTSIDE/script" "$OUTSIDE/log"
	eventually test -e "$OUTSIDE/log"
	LOGIN=~/.claude/.credentials.json
	mkdir ~/.claude
	echo '{"claudeAiOauth": {"accessToken": "access-CANARY-1", "refreshToken": "refresh-CANARY-1", "expiresAt": 1}}' >"$LOGIN"
}

# One line, for in_jail too. `ask [TOKEN]` uses the model; `grant JSON` asks for tokens and saves them as an agent does.
AGENT='f=~/.claude/.credentials.json; token() { jq -r .claudeAiOauth.$1Token $f; };'
AGENT+=' ask() { curl -s -o /dev/null -w "%{http_code}\n" -H "Authorization: Bearer ${1:-$(token access)}"'
AGENT+=' -d "{\"model\": \"m\", \"messages\": []}" https://api.anthropic.com/v1/messages; };'
AGENT+=' grant() { curl -s --json "$1" https://platform.claude.com/v1/oauth/token | tee /tmp/answer |'
AGENT+=' jq -e "select(.access_token) | {claudeAiOauth: {accessToken: .access_token, refreshToken: .refresh_token}}"'
AGENT+=' >$f.new 2>/dev/null && mv $f.new $f; };'
AGENT+=' renew() { grant "{\"grant_type\": \"refresh_token\", \"refresh_token\": \"${1:-$(token refresh)}\"}"; };'
AGENT+=' log_in() { grant "{\"grant_type\": \"authorization_code\", \"code\": \"c\"}"; };'

agent() { jail --profile "${PROFILE:-claude}" "${@:1:$#-1}" "$AGENT ${!#}"; }
keys_seen() { jq -r '.key | sub(".*access-"; "")' "$OUTSIDE/log"; }

@test "the gate adds the token, renews it and saves the new one, and the jail sees neither" {
	assert_lines "$(agent 'ask; renew; ask; ! grep -rs "CANAR[Y]" ~ /tmp')" 200 200
	assert_lines "$(keys_seen)" CANARY-1 CANARY-2
	cowl export -o "$OUTSIDE/exported"
	assert_status 1 grep -r CANARY "$STATE" "$OUTSIDE/exported"
	assert_equal "$(changes home)" ''
	cowl discard
	assert_equal "$(jq -r '.claudeAiOauth | [.refreshToken, .expiresAt > now * 1000] | join(" ")' "$LOGIN")" 'refresh-CANARY-2 true'
}

@test "of two sessions that renew, the second takes what the first got" {
	jail_open --profile claude -s first
	agent -s second 'renew'
	assert_equal "$(in_jail "$AGENT renew && ask")" 200
	jail_wait
	assert_equal "$(jq -r .refresh_token "$OUTSIDE/log.tokens")" refresh-CANARY-1
	assert_contains "$(<"$LOGIN")" refresh-CANARY-2
}

@test "a first login from inside survives a discard" {
	rm -r ~/.claude
	assert_equal "$(agent --rm 'mkdir -p ~/.claude; log_in; ask; ! grep -rs "CANAR[Y]" ~ /tmp')" 200
	assert_contains "$(<"$LOGIN")" refresh-CANARY-2
}

@test "nobody else's login is used, renewed, or put in the place of one that works" {
	assert_lines "$(agent 'ask other; renew other || log_in || echo refused
		echo "{\"claudeAiOauth\": {\"accessToken\": \"other\"}}" >$f; ask; ask cowl-placeholder-access_token000; rm $f')" \
		403 refused 403 200
	assert_equal "$(keys_seen)" CANARY-1
	assert_absent "$OUTSIDE/log.tokens"
	assert_contains "$(<"$LOGIN")" refresh-CANARY-1
}

@test "a token that the command writes over a login or a key is held, and a first one is saved" {
	local own='echo "{\"claudeAiOauth\": {\"accessToken\": \"other\"}}" >$f'
	assert_status 0 agent -s out 'echo {} >$f'
	assert_status 3 cowl apply -s out --home
	assert_status 0 agent -s swap "$own"
	assert_contains "$output" 'stays in the session'
	assert_status 3 cowl apply -s swap --home
	assert_contains "$output" 'decides which account your agent uses'
	assert_contains "$(<"$LOGIN")" access-CANARY-1
	cowl apply -s swap --home --allow-risky
	assert_equal "$(jq -r .claudeAiOauth.accessToken "$LOGIN")" other

	rm "$LOGIN"
	ANTHROPIC_API_KEY=mine agent --rm -s keyed "$own"
	assert_absent "$LOGIN"
	agent --rm -s first "$own"
	assert_contains "$(<"$LOGIN")" other
}

@test "a login that the server no longer renews can be replaced, and its token is not echoed" {
	sed -i s/refresh-CANARY-1/refresh-CANARY-0/ "$LOGIN"
	assert_equal "$(agent 'renew || grep -q invalid_grant /tmp/answer; ! grep "CANAR[Y]" /tmp/answer || exit; log_in; ask')" 200
	assert_contains "$(<"$LOGIN")" refresh-CANARY-2
}

@test "what the jail and the host each add to the file is kept, with the tokens" {
	jail_open --profile claude
	in_jail "$AGENT"' text=$(jq ".inside = 1" $f); echo "$text" >$f'
	jq '.outside = 2' "$LOGIN" >"$OUTSIDE/new"
	mv "$OUTSIDE/new" "$LOGIN"
	jail_wait
	assert_equal "$(jq -r '[.inside, .outside, .claudeAiOauth.refreshToken] | join(" ")' "$LOGIN")" '1 2 refresh-CANARY-1'
	assert_status 1 grep -r CANARY "$STATE"
}

@test "a damaged login, or one behind a link, shows no token; --share shows the real file" {
	assert_contains "$(agent --rm --share "$LOGIN" 'cat $f; ask')" $'"refresh-CANARY-1", "expiresAt": 1}}\n200'
	mv "$LOGIN" ~/.claude/mine
	ln -s mine "$LOGIN"
	assert_equal "$(agent --rm '! grep -s "CANAR[Y]" $f || exit; ask')" 200
	head -c -4 ~/.claude/mine >"$OUTSIDE/cut"
	mv "$OUTSIDE/cut" "$LOGIN"
	assert_equal "$(agent --rm 'cat $f')" ''
}

@test "a key in the agent's own settings is the session's own" {
	key=$(printf 'sk-%s-api03-%s' ant "$(openssl rand -hex 40)")
	echo "{\"primaryApiKey\": \"$key\"}" >~/.claude.json
	assert_equal "$(agent 'ask "$(jq -r .primaryApiKey ~/.claude.json)"')" 200
}

@test "Gemini CLI's login is renewed with a form" {
	mkdir ~/.gemini
	echo '{"access_token": "access-CANARY-1", "refresh_token": "refresh-CANARY-1"}' >~/.gemini/oauth_creds.json
	assert_lacks "$(jail --profile gemini 'f=~/.gemini/oauth_creds.json; cat $f
		curl -sf -d "grant_type=refresh_token&refresh_token=$(jq -r .refresh_token $f)" https://oauth2.googleapis.com/token')" CANARY
	assert_contains "$(<~/.gemini/oauth_creds.json)" refresh-CANARY-2
}

@test "a token goes to no other agent's host, and a refresh token only to its issuer" {
	ANTHROPIC_BASE_URL=https://mock.test OPENAI_BASE_URL=https://other.test PROFILE=claude,codex agent '
		curl -s -H "Authorization: Bearer $(token access)" -d "{\"model\": \"m\", \"messages\": []}" https://other.test/v1/messages
		curl -s --json "{\"grant_type\": \"refresh_token\", \"refresh_token\": \"$(token refresh)\"}" https://mock.test/v1/oauth/token
		ask'
	assert_equal "$(keys_seen | grep CANARY)" CANARY-1
	assert_absent "$OUTSIDE/log.tokens"
	assert_equal "$(refusals)" 'mock.test:443 unknown request for tokens'
}

@test "a project's own model-hosts get no token, and bring none into the jail" {
	echo '{"model-hosts": ["other.test"]}' >.cowl.json
	agent --allow other.test '
		curl -s -H "Authorization: Bearer $(token access)" -d "{\"model\": \"m\", \"messages\": []}" https://other.test/v1/messages'
	assert_contains "$(keys_seen)" cowl-placeholder
	echo '{"model-hosts": ["localhost"]}' >.cowl.json
	assert_equal "$(agent --rm -s second 'grep "CANAR[Y]" $f || ask')" 200
}
