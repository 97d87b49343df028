#!/usr/bin/env bats
# Ports that are opened and closed while a session runs, and kept for its later runs.

load helpers
load network

# listen PORT [ADDRESS]: a server in the open jail, which serves the project.
listen() {
	in_jail "python3 -m http.server -b ${2:-127.0.0.1} $1 >/dev/null 2>&1 &"
	eventually in_jail "curl -sg -o /dev/null localhost:$1"
}

ports() { json '.ports[] | "\(.port) \(.host_port) \(.listening)"' ports "$@"; }

@test "allow brings in a port of the host at once and for later runs, and deny takes it out" {
	serve_at 127.0.0.1 5432
	jail_open
	assert_equal "$(in_jail "$GET get localhost:5432")" refused
	assert_contains "$(cowl explain localhost:5432)" 'cowl allow localhost:5432'
	cowl allow 127.0.0.1:5432 localhost:80
	assert_lines "$(in_jail "$GET get localhost:5432; get '[::1]:5432'")" hello hello
	assert_equal "$(json '.ports, .host_ports' ports)" $'[]\n[80,5432]'
	assert_equal "$(json .allowed explain localhost:5432)" true
	jail_wait

	jail_open
	assert_equal "$(in_jail "$GET get localhost:5432")" hello
	cowl deny localhost:5432
	assert_equal "$(in_jail "$GET get localhost:5432")" refused
	listen 5432
	assert_status 1 cowl allow localhost:5432
	assert_contains "$output" 'listens on port 5432 itself'
	jail_wait
	assert_equal "$(jail "$GET get localhost:5432")" refused

	cowl allow --save localhost:5432
	assert_equal "$(jail --new "$GET get localhost:5432")" hello
}

@test "what cannot be opened is refused with the cause" {
	jail_open --net none
	for word in localhost db.localhost:80 'GET localhost:3000/a'; do
		assert_status 2 cowl allow "$word"
		assert_contains "$output" 'one whole port'
	done
	assert_status 1 cowl allow localhost:5432
	assert_contains "$output" '--net none'
	assert_status 1 cowl publish 3000
	assert_contains "$output" '--net none'
	assert_status 2 cowl publish 3000:70000
	jail_wait
	cowl publish 3000
	assert_status 1 cowl allow localhost:3000
	assert_contains "$output" 'publish --remove 3000'
	assert_status 1 cowl publish --remove 3001
}

@test "publish acts at once and for later runs, until it is removed" {
	echo page >index.html
	serve_at 127.0.0.1 3901
	jail_open
	listen 3000 ::
	assert_equal "$(ports)" '3000 null true'
	assert_contains "$(cowl ports)" "'cowl publish 3000'"
	assert_status 1 cowl publish 3000:3901
	cowl publish 3000:3900 4000
	assert_equal "$(curl -s localhost:3900)" page
	assert_lines "$(ports)" '3000 3900 true' '4000 4000 false'
	cowl publish 3000:3902
	assert_fails curl -s localhost:3900
	jail_wait
	assert_equal "$(ports)" ''

	jail_open
	listen 3000
	assert_equal "$(curl -s localhost:3902)" page
	cowl publish --remove 3000
	assert_fails curl -s localhost:3902
	jail_wait
	jail_open
	assert_equal "$(ports)" '4000 4000 false'
}

@test "sessions that publish the same port each get one, and are told which" {
	jail_open -s a --publish 3000
	jail_open -s b --publish 3000
	assert_contains "$(cat "$jail_errors")" 'port 3000 is at http://localhost:3001'
	in_jail 'echo b >index.html'
	listen 3000
	assert_equal "$(curl -s localhost:3001)" b
	jail_open -s c
	assert_contains "$(cowl publish -s c 3000)" http://localhost:3002
	assert_contains "$(cowl publish -s c 3000)" http://localhost:3002
	assert_lines "$(ports -s a; ports -s b; ports -s c)" '3000 3000 false' '3000 3001 true' '3000 3002 false'
	assert_status 125 jail --new --publish 3000:3000 true
}
