#!/usr/bin/env bats
# Settings files of srt. scripts/compare-srt runs such files under the real srt too.
# shellcheck disable=SC2016,SC2088

load helpers
load network
load policy

settings() {
	echo "$1" >"$OUTSIDE/srt.json"
	srt=--settings=$OUTSIDE/srt.json
}

@test "allowRead beats denyRead unless the deny is more specific" {
	plant a ~/notes/{a,private/a} ~/.vimrc same code
	settings '{"filesystem": {"denyRead": ["~", "~/notes/private", "same"], "allowRead": ["~/notes", ".", "same"]}}'
	assert_access read-only "$srt" ~/notes/a same code
	assert_access hidden "$srt" ~/notes/private/a ~/.vimrc
	settings '{"filesystem": {"denyRead": ["~"]}}'
	assert_equal "$(jail "$srt" 'ls -A; echo end')" end
}

@test "only allowWrite can be written, it is staged, and denyWrite wins" {
	plant old src/{a,lock/a} top
	settings '{"filesystem": {"allowWrite": ["src/**", "src/lock/a", "/tmp"], "denyWrite": ["src/lock"]}}'
	user_config '{"write": ["~/.cache"]}'
	assert_lines "$(jail "$srt" 'for f in src/a src/lock/a top ~/.new ~/.cache /tmp/a; do
		(echo new >$f) 2>/dev/null && echo $f; done; true')" src/a /tmp/a
	assert_file src/a old
	assert_equal "$(changes)" 'modified src/a'
}

@test "a relative path starts at the current folder, and stars span folders" {
	plant a key d/key d/e/a.crt a.crt
	settings '{"filesystem": {"denyRead": ["key", "**.crt"]}}'
	assert_access hidden "$srt" key d/e/a.crt a.crt
	assert_access read-only "$srt" d/key
}

@test "a system file can be denied" {
	settings '{"filesystem": {"denyRead": ["/etc/os-release"]}}'
	assert_contains "$(jail 'cat /etc/os-release')" NAME=
	assert_lacks "$(jail "$srt" 'cat /etc/os-release || true')" NAME=
}

@test "deniedDomains wins, a wildcard leaves out its domain, and no other layer adds a host" {
	settings '{"network": {"allowedDomains": ["*.example.org", "bad.example.org", "a.test:22"],
		"deniedDomains": ["bad.example.org"]}}'
	user_config '{"allow": ["mine.test"], "net": "host"}'
	assert_lines "$(json 'select(.allowed) | .host' explain "$srt" --profile claude a.example.org a.example.org:8080 a.example.org:9 \
		example.org bad.example.org a.test:22 a.test:443 mine.test api.anthropic.com)" \
		a.example.org a.example.org:8080 a.test:22
}

@test "what cannot be honoured is named, and leaves the jail tighter" {
	settings '{"network": {"allowedDomains": ["a.test"], "httpProxyPort": 8080, "allowLocalBinding": false},
		"enableWeakerNestedSandbox": true, "novelty": 1}'
	assert_status 0 cowl explain "$srt" a.test
	assert_contains "$output" 'a.test is denied'
	assert_matches "$output" "'httpProxyPort'.*'enableWeakerNestedSandbox'.*'novelty'"
	assert_lacks "$output" allowLocalBinding
	settings $'{"filesystem":\n{"denyReed": ["a"]}}'
	assert_status 125 jail "$srt" true
	assert_contains "$output" "srt.json:2: unknown key 'denyReed'; did you mean 'denyRead'?"
}

@test "denied credentials are absent" {
	plant a token
	settings '{"credentials": {"files": [{"path": "token", "mode": "deny"}], "envVars": [{"name": "CC", "mode": "deny"}]}}'
	CC=cc jail "$srt" 'test ! -e token; test -z "${CC-}"'
}

# answers NETWORK REQUEST...: whether each "METHOD HOST/PATH" passes the gate under these settings of the network.
answers() {
	settings "{\"network\": $1}"
	printf '%s\n' "${@:2}" | jail "$srt" "$CODE"'while read -r method place; do
		case $(code -X "$method" "http://${place%%/*}:8080/${place#*/}") in 403 | 000) echo no ;; *) echo yes ;; esac
	done' | paste -sd ' '
}

@test "the network's lists of requests hold, and a deny beats an allow" {
	serve 8080
	assert_equal "$(answers '{"allowedDomains": ["mock.test"], "allowRead": ["mock.test/v1"], "allowWrite": ["other.test/*/a"]}' \
		'GET mock.test/v1' 'GET mock.test/v1/a' 'POST mock.test/v1' 'GET mock.test/v12' 'GET other.test/x/y/a')" 'yes yes no no no'
	assert_equal "$(answers '{"allowWrite": ["mock.test"], "denyWrite": [{"path": ["mock.test/**/push"]}], "askRead": ["mock.test/own"]}' \
		'POST mock.test/pull' 'GET mock.test/push' 'POST mock.test/push' 'PUT mock.test/a/b/push/c' 'GET mock.test/own/a')" \
		'yes yes no no no'
	assert_equal "$(answers '{"allowedDomains": ["mock.test", "*.mock.test", "other.test"], "denyRead": ["a*.mock.test"],
		"askWrite": ["other.test"]}' 'GET mock.test/' 'GET api.mock.test/' 'GET other.test/' 'POST other.test/' 'BREW other.test/')" \
		'yes no yes no no'
}

@test "a literal path is no glob" {
	plant a 'a*' ab '[x]/f'
	settings '{"default": "deny", "filesystem": {"denyRead": [{"path": "a*", "literal": true}],
		"allowWrite": [{"path": "[x]", "literal": true}]}}'
	assert_lines "$(jail "$srt" 'touch "[x]/new"; ls' 2>&1)" '[x]' ab
}

@test "an unknown key that seems to restrict is an error" {
	for text in '{"network": {"blockedPorts": [22]}}' '{"network": {"allowedMethods": []}}' '{"denyRead": ["a"]}' \
		'{"filesystem": {"denyExecute": ["a"]}}' '{"sandbox": {"filesystem": {"denyRead": ["a"]}}}' '{"allowFork": false}'; do
		settings "$text"
		assert_status 125 jail "$srt" true
		assert_contains "$output" 'srt.json:1: unknown key'
	done
	settings '{"comment": "ours", "network": {"denyLater": []}, "allowFork": true}'
	jail "$srt" true
}
