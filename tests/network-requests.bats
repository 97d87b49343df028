# Rules by method and path, and the proxies and protocols around them.
# shellcheck disable=SC2016

load helpers
load network

setup() {
	fresh_home
	serve_tls 8443
}

docs() { jail --allow 'GET,HEAD mock.test:8443/docs/*' "${@:1:$#-1}" "$CODE ${!#}"; }

@test "only the named requests arrive, and the log has no query or header" {
	assert_lines "$(docs 'code -H "X-A: $(echo YRANAC | rev)" "$u/docs/a?$(echo YRANAC | rev)"; code -d x $u/docs/a
		code $u/docs/../admin; code $u//x/../docs/b')" 200 403 403 200
	assert_lines "$(served 8443 .request)" 'GET /docs/a?CANARY' 'GET /docs/b'
	assert_lines "$(json 'select(.op == "request") | "\(.method) \(.url_path) \(.status) \(.command[0])"' log --net)" \
		'GET /docs/a 200 curl' 'GET /docs/b 200 curl'
	assert_contains "$(cowl log --net)" 'POST /docs/a'
	assert_lacks "$(cowl log --net; cowl log --json)" CANARY
}

@test "what a server might take for another request is refused" {
	docs --allow other.test:8443 'code $u/docs/..%2fadmin; code -H "X_HTTP_Method_Override: PUT" $u/docs/a
		code "$u/docs/a?_method=PUT"; code -H "Host: other.test" $u/docs/a; code -X GET -d x $u/docs/a
		code -H "Upgrade: websocket" $u/docs/a; code -H "Host: mock.test" --connect-to ::other.test: $u/admin
		code --http2-prior-knowledge http://mock.test:8443/docs/a; code -X get $u/docs/a'
	assert_file "$OUTSIDE/served.8443" ''
	assert_lines "$(refusals | cut -d ' ' -f 2-)" 'ambiguous path' 'overridden method or path' 'overridden method or path' \
		'HTTP host not allowed' 'download with a body' 'change of protocol' 'TLS server name not allowed' 'HTTP/2 only' \
		'overridden method or path'
}

@test "deny wins, also without TLS, and other hosts stay end to end" {
	serve 8080
	assert_lines "$(jail --allow mock.test:8443 --allow mock.test:8080 --allow other.test:8443 --deny 'POST mock.test/upload*' \
		"$CODE"'code -d x $u/search; code -d x $u/UPLOADS/1; code -d x http://mock.test:8080/%75pload
		for name in mock other; do curl -sv https://$name.test:8443 2>&1 | grep -o "issuer: .*"; done')" \
		200 403 403 'issuer: CN=cowl authority for one run' 'issuer: O=Tests'
}

@test "a refusal, the summary, explain and --learn all name the rule that would allow it" {
	assert_status 0 cowl run --learn --allow 'GET mock.test:8443/docs/*' --env "ODD=it's*" -- \
		sh -c "$CODE"'curl -s -d x "$u/$ODD"; code $u/docs/a'
	assert_contains "$output" 'allowed by the rule: GET mock.test:8443/docs/*'
	assert_contains "$output" "cowl request 'POST mock.test:8443/it%27s%2A'"
	assert_contains "$output" "--allow 'POST mock.test:8443/it%27s%2A'"
	assert_contains "$output" '"GET mock.test:8443/docs/*"'
	assert_lacks "$output" '"mock.test:8443"'
	assert_equal "$(json .allowed explain --allow 'GET mock.test/docs/*' 'GET mock.test/docs/a')" true
	assert_equal "$(json .allowed explain --allow 'GET mock.test/docs/*' 'PUT mock.test/docs/a')" false
}

@test "a rule that is added while the jail runs holds at once" {
	jail_open
	cowl allow 'GET mock.test:8443'
	assert_lines "$(in_jail "$CODE"'code $u/a; code -d x $u/a')" 200 403
	cowl deny '* mock.test/a'
	assert_lines "$(in_jail 'code $u/a; code $u/b')" 403 200
	jail_wait
}

@test "the jail can ask for a request" {
	jail_open --allow 'GET mock.test:8443'
	background "$COWL" requests --watch --json >"$OUTSIDE/asked" {jail_in}>&-
	eventually compgen -G "$(session_folder)/questions/listener*"
	jail_send "$CODE"'cowl request "POST mock.test:8443/a" reason 2>/dev/null; code -d x $u/a'
	eventually test -s "$OUTSIDE/asked"
	cowl requests "$(jq .id "$OUTSIDE/asked")" session
	assert_equal "$(jail_receive)" 200
}

@test "a client that offers only HTTP/2 is told so" {
	docs 'echo | openssl s_client -alpn h2 -servername mock.test -connect mock.test:8443 2>&1 | grep -q "no application protocol"'
	assert_equal "$(refusals)" 'mock.test:8443 HTTP/2 only'
}

@test "a program whose settings name a certificate file trusts the gate, and the gate that file" {
	unset SSL_CERT_FILE
	echo "cacert = $CERTIFICATE" >~/.curlrc
	assert_equal "$(docs 'code $u/docs/a')" 200
}

@test "https and SOCKS proxies carry both kinds of connection" {
	serve_at "$MOCK_ADDRESS" 3129 "$CERTIFICATE" "$CERTIFICATE_KEY"
	background python3 "$AIDS/socks_proxy.py" "$MOCK_ADDRESS" 1080 "$OUTSIDE/socks"
	eventually test -e "$OUTSIDE/socks"
	for proxy in https://other.test:3129 socks5://me:p%40ss@other.test; do
		assert_lines "$(ALL_PROXY=$proxy docs --allow other.test:8443 \
			'code $u/docs/a; curl -s https://other.test:8443/zeros/3000000 | wc -c')" 200 3000000
	done
	assert_lines "$(served 3129 .request)" 'CONNECT mock.test:8443' 'CONNECT other.test:8443'
	assert_lines "$(<"$OUTSIDE/socks")" 'me:p@ss mock.test:8443' 'me:p@ss other.test:8443'

	ALL_PROXY=https://api.mock.test:3129 docs 'code $u/docs/a'
	assert_contains "$(cowl log --net)" 'proxy: certificate: hostname mismatch'
}

@test "a model's host takes the session's key and no other" {
	export ANTHROPIC_BASE_URL=https://mock.test:8443 OPENAI_BASE_URL=https://mock.test:8443 ANTHROPIC_API_KEY=CANARY
	for profile in claude aider; do
		assert_lines "$(jail --profile $profile "$CODE"'own="x-api-key: $ANTHROPIC_API_KEY"
			code -H "$own" -H "Cookie: a=b; __cf_bm=c" $u/own; code -H "x-api-key: other" $u
			code -H "$own" -H "Authorization: Bearer other" $u; code -H "$own, other" $u; code "$u/?api%5fkey=other"
			code -H "Cookie: sessionKey=other" $u')" 200 403 403 403 403 403
	done
	assert_equal "$(served 8443 '.request + " " + .["x-api-key"] + " " + .cookie' | uniq)" 'GET /own CANARY __cf_bm=c'
	assert_equal "$(jail --profile claude --env ANTHROPIC_API_KEY "$CODE"'code -H "x-api-key: $ANTHROPIC_API_KEY" $u')" 200
}

@test "a session that is past --disk can journal no connection, and so makes none" {
	jail 'head -c 2M /dev/urandom >large'
	assert_fails docs --disk 64K 'curl -sf $u/docs/a'
	assert_contains "$output" 'reached the limit of --disk'
	assert_file "$OUTSIDE/served.8443" ''
}

@test "plain HTTP on any port goes through http_proxy, and only to the host and port that are allowed" {
	serve 3128
	export http_proxy=http://$MOCK_ADDRESS:3128
	assert_lines "$(jail --allow mock.test:8081 --allow mock.test:8443 --allow mock.test "$CODE"'code mock.test:8081/a; code $u/b
		code --request-target http://mock.test:22/c mock.test; code -X SSH-2 --request-target http://other.test/d mock.test')" \
		200 200 200 403
	assert_lines "$(served 3128 .request)" 'GET http://mock.test:8081/a' 'GET http://mock.test/c'
}
