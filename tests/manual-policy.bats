#!/usr/bin/env bats
# The examples of the pages on what a jail may see and reach. manual.bash says how they are run.
# shellcheck disable=SC2016,SC2154

load helpers
load jail
load manual
load network

@test "policy: the sample file holds, and explain names it" {
	user_config "$(settings docs/policy.md 'Files')"
	plant text notes.sqlite ~/reference/a ~/work/shop/customer-data
	examples docs/policy.md 'Policy and configuration'
	follow
	assert_access hidden ~/work/shop/customer-data
	assert_access read-only ~/reference/a
	assert_lines "$(rules env | grep -E 'DATABASE|MYTOOL' | cut -d= -f1)" DATABASE_URL 'MYTOOL_*'
}

@test "home: the summary offers what was missed, and a tool's own file replaces the user's by name" {
	plant mine ~/.config/mytool/state.json ~/datasets/a ~/.ssh/id_rsa
	examples docs/home.md 'The home'
	expect_output "$(cowl run -- sh -c 'cat ~/.config/mytool/state.json ~/datasets/a ~/.ssh/id_rsa; exit 1' 2>&1)"
	jail 'mkdir -p ~/.config/mytool; echo new >~/.config/mytool/state.json'
	examples docs/home.md 'What a tool makes in place of an absent file'
	follow
	assert_file ~/.config/mytool/state.json new
}

@test "secrets: explain names the content" {
	plant "password = $(head -c 18 /dev/urandom | base64)" deploy/staging.ini
	examples docs/secrets.md 'Secrets'
	follow
}

@test "srt: its settings hold" {
	plant '{"filesystem": {"denyRead": ["./private"], "allowWrite": ["."]}}' ~/.srt-settings.json
	plant text private
	fake_command npm 'test ! -e private; touch tested'
	examples docs/srt.md 'Coming from srt'
	follow
	assert_equal "$(changes)" 'added tested'
}

@test "network: hosts and requests are allowed and denied" {
	serve_tls 443 api.mock.test
	fake_command npm "$CODE"' code https://api.mock.test/; code -d x https://api.mock.test/upload'
	examples docs/network.md 'The network'
	follow
	assert_matches "$output" $'200\n200\n.*api.mock.test:443'
	assert_contains "$(cowl explain -s "$(json .session status)" db.mock.test:5432)" 'is allowed'

	examples docs/network.md 'By method and path'
	follow 1
	assert_contains "$(served 443 .)" /docs/a
	follow 1
	assert_contains "$output" $'200\n403\n'
	follow
	assert_contains "$output" 'is denied'
}

@test "network: the key goes to its host, and the jail has a placeholder" {
	serve_tls 443 api.github.com
	fake_command gh 'echo "$GH_TOKEN"; curl -so /dev/null -H "Authorization: Bearer $GH_TOKEN" https://api.github.com/'
	examples docs/network.md 'Keeping a key outside'
	GH_TOKEN=made-up-value follow
	assert_lacks "$output" made-up-value
	assert_contains "$(served 443 .)" 'Bearer made-up-value'
}

@test "network: a question is listed, watched and answered" {
	jail_start 'echo ready; read -r _; cowl request mock.test "For the docs" >&2; echo allowed'
	jail_receive
	examples docs/network.md 'Questions'
	follow 1
	follow_in_background
	eventually compgen -G "$(session_folder)/questions/listener.*"
	jail_send go
	eventually grep -q 'For the docs' "$OUTSIDE/background"
	follow 1
	assert_contains "$output" mock.test
	follow
	assert_equal "$(jail_receive)" allowed
	jail_wait
}

@test "troubleshooting: doctor prints a remedy under what fails" {
	examples docs/troubleshooting.md 'Troubleshooting'
	next_command
	PATH=${COWL%/*}:$PATH assert_status 1 on_machine --bind /usr/bin/true /dev/fuse sh -c "$command"
	expect_output "$output"
}
