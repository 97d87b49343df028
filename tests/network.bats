# The gate: what gets through, what is refused, and what the journal says about both.

load helpers
load network

# raw HOST PORT TEXT: a Python program that sends TEXT and prints all that comes back.
raw() {
	echo "import socket
server = socket.create_connection(('$1', $2)); server.sendall(b'$3')
try:
    while data := server.recv(65536): print(data.decode(), end='')
except ConnectionResetError: print('reset')"
}

gate_pid() { pgrep --oldest --full "cowl-gate serve $PROJECT "; }

@test "a name, an address and the host's localhost are all refused and journaled by default" {
	serve_at 0.0.0.0 8080
	assert_lines "$(jail "$GET get mock.test:8080; get $MOCK_ADDRESS:8080; get localhost:8080")" refused refused refused
	assert_lines "$(refusals)" 'mock.test:0 not allowed' "$MOCK_ADDRESS:8080 not allowed"
	assert_equal "$(json 'select(.host == "mock.test") | .command[0]' log)" curl
	assert_file "$OUTSIDE/served.8080" ''
}

@test "an allowed name opens only its port, and the journal has its command and bytes" {
	serve 8080
	serve 8081
	local sizes
	sizes=$(jail --allow MOCK.test.:8080 "$GET get mock.test:8081 >&2
		curl -s -o /dev/null -w '%{size_request} %{size_header}' http://Mock.Test.:8080/zeros/300000")
	assert_equal "$(json 'select(.op == "connect") | "\(.host) \(.command[0]) \(.bytes) \(.bytes_received - 300000)"' log)" \
		"mock.test curl $sizes"
	assert_equal "$(refusals)" 'mock.test:8081 not allowed'
	assert_file "$OUTSIDE/served.8081" ''
}

@test "each of many quick connections gets its bytes" {
	serve 8080
	jail --allow mock.test:8080 'curl -sf -H "Connection: close" "http://mock.test:8080/?[1-70]" >/dev/null'
	assert_equal "$(json 'select(.op == "connect" and .bytes > 0 and .bytes_received > 0) | .seq' log | wc -l)" 70
}

@test "a wildcard covers subdomains only, and deny wins" {
	serve 8080
	local both="$GET get api.mock.test:8080; get mock.test:8080"
	assert_lines "$(jail --allow '*.mock.test:8080' "$both")" hello refused
	assert_lines "$(jail --new --allow '*.test:8080' --deny api.mock.test "$both")" refused hello
	assert_equal "$(refusals)" 'api.mock.test:0 deny api.mock.test'
}

@test "an address can be allowed by itself" {
	serve 8080
	assert_lines "$(jail --allow "$MOCK_ADDRESS:8080" "$GET get $MOCK_ADDRESS:8080; get mock.test:8080")" hello refused
}

@test "the ports of allowed addresses are open when the command starts, and when allow returns" {
	serve 8080
	serve 8081
	# So many that the gate takes longer to open them than a shell takes to start.
	local many
	mapfile -t many < <(seq -f '--allow=203.0.113.%g' 250)
	jail "${many[@]}" --allow "$MOCK_ADDRESS:8080" "bash -c ': </dev/tcp/$MOCK_ADDRESS/8080'"
	jail_open
	cowl allow "${many[@]#*=}" "$MOCK_ADDRESS:8081"
	assert_equal "$(in_jail "$GET get $MOCK_ADDRESS:8081")" hello
	jail_wait
	assert_equal "$(refusals)" ''
}

@test "lookups and connections that fail leave no descriptor open in the gate" {
	jail_open --allow mock.test:8080 --allow gone.test:8080
	# No such name, a closed port, a closed address, no server, and a name that the host cannot look up.
	local tries="$GET for to in no\$n.test mock.test:81\$n 203.0.113.\$n mock.test:8080 gone.test:8080; do get \$to; done" before
	in_jail "n=10; $tries"
	descriptors() { find "/proc/$(gate_pid)/fd" -mindepth 1 | wc -l; }
	before=$(descriptors)
	((before > 0))
	assert_equal "$(in_jail "for n in 11 12 13 14; do $tries; done" | grep -c refused)" 20
	no_more() { (($(descriptors) <= before)); }
	eventually no_more
	jail_wait
}

@test "UDP does not leave the jail" {
	background python3 -c "import socket
server = socket.socket(type=socket.SOCK_DGRAM); server.bind(('$MOCK_ADDRESS', 8080)); open('$OUTSIDE/ready', 'w')
open('$OUTSIDE/first', 'wb').write(server.recv(99))"
	local listener=$!
	eventually test -e "$OUTSIDE/ready"
	jail --allow mock.test:8080 "bash -c 'echo name >/dev/udp/mock.test/8080; echo address >/dev/udp/$MOCK_ADDRESS/8080'"
	echo host >"/dev/udp/$MOCK_ADDRESS/8080"
	wait "$listener"
	assert_file "$OUTSIDE/first" host
}

@test "the Host of every request on a connection must be allowed" {
	serve 8080
	local first='GET /first HTTP/1.1\r\nHost: mock.test\r\n\r\n' second='GET /second HTTP/1.1\r\nHost: other.test\r\n\r\n'
	assert_contains "$(jail_python --allow mock.test:8080 "$(raw mock.test 8080 "$second")")" '403 Forbidden'
	jail_python --allow mock.test:8080 "$(raw mock.test 8080 "$first$second")"
	assert_lacks "$(served 8080 .request)" /second
	assert_lines "$(refusals)" 'other.test:8080 HTTP host not allowed' 'other.test:8080 HTTP host not allowed'
}

@test "TLS stays end to end, with the user's certificates, and its server name must be allowed" {
	serve_tls 8443
	assert_lines "$(jail --allow mock.test:8443 "$GET get https://mock.test:8443
		get --connect-to ::mock.test: https://other.test:8443
		openssl s_client -connect mock.test:8443 </dev/null 2>/dev/null | grep ^issuer= | tr -d ' '")" \
		hello refused issuer=O=Tests
	assert_equal "$(refusals)" 'other.test:8443 TLS server name not allowed'
}

@test "another protocol passes as it is, with the server first and one side closed early" {
	background python3 -c "import socket
listener = socket.create_server(('$MOCK_ADDRESS', 2525)); open('$OUTSIDE/ready', 'w')
client = listener.accept()[0]; client.sendall(b'ready\n'); client.sendall(client.recv(3) + b'\n')
client.sendall(b'%d' % len(client.makefile('rb').read()))"
	eventually test -e "$OUTSIDE/ready"
	assert_lines "$(jail_python --allow mock.test:2525 "import socket
server = socket.create_connection(('mock.test', 2525)); lines = server.makefile()
print(lines.readline(), end=''); server.sendall(b'GET'); print(lines.readline(), end='')
server.sendall(bytes(5000000)); server.shutdown(socket.SHUT_WR); print(lines.read())")" ready GET 5000000
}

@test "a large body arrives whole in both directions" {
	serve 8080
	head -c 8M /dev/urandom >data
	jail --allow mock.test:8080 'curl -s -T - mock.test:8080/chunked <data | cmp - data
		curl -s --data-binary @data mock.test:8080/counted | cmp - data'
}

@test "the jail's own server can take a port that is allowed outside" {
	serve 8080
	assert_equal "$(jail --allow mock.test:8080 "curl -s mock.test:8080
		python3 -c 'import socket; socket.create_server((\"0.0.0.0\", 8080))'")" hello
}

@test "the gate works where it cannot make a second network namespace" {
	serve 8080
	# shellcheck disable=SC2016
	assert_lines "$(unshare --map-current-user --keep-caps sh -ec 'echo 1 >/proc/sys/user/max_net_namespaces
		exec setpriv --inh-caps=-all --ambient-caps=-all "$@"' - "$COWL" run -q --allow mock.test:8080 -- \
		sh -c 'curl -s mock.test:8080; grep -c : /proc/net/dev' 3>&-)" hello 1
}

@test "a server that is down is a failed connection, not a refusal" {
	assert_equal "$(jail --allow mock.test:8089 "$GET get mock.test:8089")" refused
	assert_equal "$(json 'select(.host) | .op + " " + .detail' log)" 'connect failed: Connection refused'
}

@test "allow opens a port while the jail runs, and deny cuts what is open" {
	serve 8080
	serve 8081
	jail_open --allow mock.test:8080
	local address
	address=$(in_jail 'getent ahostsv4 mock.test | cut -d " " -f 1 | head -n 1')
	cowl allow mock.test:8081
	assert_equal "$(in_jail "curl -s --resolve mock.test:8081:$address mock.test:8081")" hello

	jail_send 'curl -sN mock.test:8080/stream; echo "curl $?"'
	assert_equal "$(jail_receive)" first
	cowl deny mock.test
	assert_contains "$(jail_receive)" 'curl 56'
	jail_wait
}

@test "a joined command shares the network, and a first rule can come while the jail runs" {
	serve 8080
	jail_open -s shared
	cowl allow "$MOCK_ADDRESS:8080"
	assert_equal "$(jail -s shared "curl -s $MOCK_ADDRESS:8080")" hello
	jail_wait
	assert_equal "$(json 'select(.op == "connect") | .command[0]' log)" curl
}

@test "what a command sends as it ends is delivered and counted" {
	serve 8080
	jail --allow mock.test:8080 "bash -c 'printf \"GET /last HTTP/1.0\r\n\r\n\" >/dev/tcp/mock.test/8080'"
	assert_equal "$(json 'select(.op == "connect") | .bytes' log)" 22
	eventually grep -q /last "$OUTSIDE/served.8080"
}

@test "when the gate dies the network is closed, and the run goes on" {
	serve 8080
	jail_open --allow mock.test:8080
	assert_equal "$(in_jail 'curl -s mock.test:8080')" hello
	kill -KILL "$(gate_pid)"
	eventually grep -q 'the network is closed' "$jail_errors"
	assert_equal "$(in_jail "$GET get mock.test:8080")" refused
	jail_wait
}

@test "the gate starts only when the jail uses the network" {
	jail_open --allow mock.test
	assert_status 1 gate_pid
	in_jail 'getent hosts mock.test'
	gate_pid
	jail_wait
}

@test "a flood of refusals is counted, not listed" {
	jail_python 'import socket
for n in range(3000):
    try: socket.gethostbyname(f"n{n}.test")
    except OSError: pass'
	local listed counted
	listed=$(refusals | grep -c '^n[0-9]')
	counted=$(refusals | sed -n 's/ more refusals.*//p')
	assert_equal "$((listed + counted))" 3000
	((counted > 0))
}
