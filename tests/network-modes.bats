# Localhost in both directions, the other modes, and the user's own proxy and registries.

load helpers
load network

# jail_serving PORT SCRIPT [RUN_OPTION...]: starts a jail that answers one request with "inside", after SCRIPT.
jail_serving() {
	jail_start "${@:3}" "python3 -c 'import os, socket
listener = socket.create_server((\"127.0.0.1\", $1)); os.system(\"$2\"); print(\"up\", flush=True)
client = listener.accept()[0]; client.recv(999); client.sendall(b\"HTTP/1.0 200 OK\\r\\n\\r\\ninside\")'"
	assert_equal "$(jail_receive)" up
}

@test "--host-port brings in that port of the host and no other" {
	serve_at 127.0.0.1 5432
	serve_at 127.0.0.1 5433
	assert_lines "$(jail --host-port 5432 "$GET get localhost:5432; get localhost:5433")" hello refused
	assert_equal "$(connections)" localhost:5432
}

@test "--publish offers the jail's server on the host's localhost only" {
	jail_serving 3000 true --publish 3000
	assert_fails curl -s "$MOCK_ADDRESS:3000"
	assert_equal "$(curl -s localhost:3000)" inside
	jail_wait
	assert_fails curl -s localhost:3000
}

@test "a port that is taken, or given both ways, stops the run" {
	serve_at 127.0.0.1 3000
	assert_status 125 jail --publish 3000 'touch ran'
	assert_contains "$output" 'cannot publish port 3000: Address already in use'
	assert_status 125 jail --publish 3001 --host-port 3001 true
	assert_contains "$output" 'port 3001 cannot be both'
}

@test "a login's callback reaches the agent on its fixed port" {
	jail_serving 1455 true --profile codex
	assert_equal "$(curl -s localhost:1455/auth/callback)" inside
	jail_wait
}

@test "a login's callback reaches the agent on the port that its page names" {
	jail_serving 40123 "\$BROWSER https://mock.test/login?redirect_uri=http%3A%2F%2Flocalhost%3A40123%2Fback" \
		--profile claude --allow mock.test
	assert_equal "$(eventually curl -s localhost:40123/back)" inside
	jail_wait
}

@test "--net none lets nothing out, whatever is allowed" {
	serve 8080
	assert_lines "$(jail --net none --allow mock.test:8080 "$GET get mock.test:8080; get $MOCK_ADDRESS:8080")" \
		refused refused
}

@test "--net host reaches everything, and says so" {
	serve_at 0.0.0.0 8080
	assert_status 0 jail --net host 'curl -s mock.test:8080 localhost:8080'
	assert_matches "$output" $'exposes.*localhost.*\nhello\nhello$'
}

@test "the user's proxy carries the connection, with its login, unless NO_PROXY says otherwise" {
	serve_tls 8443
	serve 3128
	export HTTPS_PROXY=http://me:p%40ss@$MOCK_ADDRESS:3128 NO_PROXY=.other.test
	assert_lines "$(jail --allow mock.test:8443 --allow other.test:8443 \
		"curl -s https://mock.test:8443 https://other.test:8443; env | grep -i _proxy || true")" hello hello
	assert_equal "$(served 3128 '.request + " " + .["proxy-authorization"]')" \
		"CONNECT mock.test:8443 Basic $(printf me:p@ss | base64)"
}

@test "plain HTTP goes to the user's proxy as a request, and port 80 needs no root" {
	serve 3128
	assert_equal "$(http_proxy=$MOCK_ADDRESS:3128 jail --allow mock.test 'curl -s mock.test/page')" hello
	assert_equal "$(served 3128 .request)" 'GET http://mock.test/page'
}

@test "a proxy that the gate cannot use is not bypassed" {
	serve 8080
	assert_equal "$(HTTPS_PROXY=socks4://$MOCK_ADDRESS:1080 jail --allow mock.test:8080 "$GET get mock.test:8080")" refused
	assert_contains "$(json 'select(.host) | .detail' log)" 'or socks5:// proxy'
}

@test "@packages learns a registry from the user's configuration, never from the project's" {
	serve 8080
	echo 'registry=http://mock.test:8080/' >~/.npmrc
	echo 'registry=http://other.test:8080/' >.npmrc
	assert_lines "$(npm_execpath=npm npm_config_registry=http://other.test:8080/ \
		jail --allow @packages "$GET get mock.test:8080; get other.test:8080")" hello refused
}

@test "the summary names what was reached and what was refused" {
	serve 8080
	assert_status 0 cowl run --allow mock.test:8080 -- sh -c "$GET get mock.test:8080; get other.test"
	assert_matches "${output#*refused}" 'mock\.test'
	assert_matches "${output#*refused}" 'other\.test'
}
