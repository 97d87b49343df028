# --secret: the jail holds a placeholder, and only the right server gets the value.
# shellcheck disable=SC2016

load helpers
load network

setup() {
	fresh_home
	serve_tls 8443
	export TOKEN=real-value-CANARY
}

with_secret() { jail --secret TOKEN=mock.test --allow mock.test:8443 --allow other.test:8443 "$@"; }

@test "the value goes to its own host only, and nowhere in the jail or the store" {
	assert_lines "$(with_secret 'grep -rs CANAR[Y] /proc/[0-9]*/environ /run/cowl-gate || true
		grep -rs "PRIVATE KEY" /run/cowl-gate || true
		curl -s -H "Authorization: Bearer $TOKEN" https://mock.test:8443 https://other.test:8443')" hello hello
	assert_matches "$(served 8443 '.host + " " + .authorization')" \
		$'^mock.test:8443 Bearer real-value-CANARY\nother.test:8443 Bearer cowl-placeholder-[0-9a-f]+$'
	assert_status 1 grep -r CANARY "$STATE"
}

@test "it is put into Basic logins and named headers, on every request of a connection" {
	mkdir -p ~/.config/cowl
	echo '{"secret-headers": ["X-Key"]}' >~/.config/cowl/config.json
	with_secret 'curl -s -u "me:$TOKEN" -H "x-key: $TOKEN" https://mock.test:8443/1 https://mock.test:8443/2'
	assert_equal "$(served 8443 '.authorization + " " + .["x-key"]' | uniq -c | xargs)" \
		"2 Basic $(printf 'me:%s' "$TOKEN" | base64) $TOKEN"
	assert_equal "$(connections)" mock.test:8443
}

@test "it is kept out of paths, bodies, other headers, other Hosts and plain HTTP" {
	serve 8080
	with_secret --allow mock.test:8080 'header="Authorization: $TOKEN"
		curl -s -H "X-Other: $TOKEN" -d "$header" "https://mock.test:8443/$TOKEN"
		curl -s -H "$header" -H "Host: other.test" https://mock.test:8443
		curl -s -H "$header" http://mock.test:8080'
	assert_equal "$(cat "$OUTSIDE"/served.* | grep -c cowl-placeholder)" 3
	assert_status 1 grep CANARY "$OUTSIDE"/served.*
}

@test "a server that echoes the value does not hand it to the jail" {
	assert_equal "$(with_secret 'curl -s -H "Authorization: $TOKEN" https://mock.test:8443/reflect')" '*****************'
}

@test "a server that cannot be verified gets nothing" {
	unset SSL_CERT_FILE
	assert_equal "$(with_secret "$GET"' get -k -H "Authorization: $TOKEN" https://mock.test:8443')" refused
	assert_file "$OUTSIDE/served.8443" ''
	assert_matches "$(refusals)" "^mock.test:8443 server's certificate: self.signed"
}

@test "nor does one whose certificate is for another name" {
	assert_equal "$(jail --secret 'TOKEN=*.mock.test' --allow api.mock.test:8443 \
		"$GET get -k https://api.mock.test:8443")" refused
	assert_equal "$(refusals)" "api.mock.test:8443 server's certificate: hostname mismatch"
}

@test "an answer streams, and a large one arrives whole" {
	head -c 4M /dev/urandom >data
	assert_lines "$(with_secret 'curl -s -T - https://mock.test:8443/chunked <data | cmp - data
		curl -sN https://mock.test:8443/stream | { head -n 1; curl -s https://mock.test:8443/release; cat; }')" \
		first hello second
}

@test "a WebSocket works, and a strict client accepts the gate's certificate" {
	cat >client.py <<-'END'
		import os, socket, ssl
		context = ssl.create_default_context()
		context.verify_flags |= ssl.VERIFY_X509_STRICT
		server = context.wrap_socket(socket.create_connection(("mock.test", 8443)), server_hostname="mock.test")
		server.sendall(b"GET /socket HTTP/1.1\r\nHost: mock.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
		               b"Authorization: " + os.environb[b"TOKEN"] + b"\r\n\r\nearly\n")
		lines = server.makefile()
		while lines.readline().strip(): pass
		server.sendall(b"late\n")
		print(lines.readline() + lines.readline(), end="")
	END
	assert_lines "$(with_secret 'python3 client.py')" EARLY LATE
	assert_equal "$(served 8443 .authorization)" "$TOKEN"
}

@test "a value that no header can carry stops the run, without being shown" {
	TOKEN=$'CANARY\r\nX: y' assert_status 125 with_secret true
	assert_contains "$output" 'TOKEN holds a control character'
	assert_lacks "$output" CANARY
}
