#!/usr/bin/env bats
# allow, deny, joining and --learn.
# shellcheck disable=SC2016,SC2088

load helpers
load policy

@test "allow and deny act on a running jail, are journaled, and hold at its next run" {
	plant secret .env
	plant note notes ~/Documents/a
	jail_open
	assert_fails in_jail 'cat .env || cat ~/Documents/a'
	assert_equal "$(in_jail 'cat notes')" note
	cowl allow ./.env ~/Documents
	cowl deny ./notes
	assert_lines "$(in_jail 'cat .env ~/Documents/a')" secret note
	assert_fails in_jail 'cat notes'
	jail_wait
	assert_lines "$(json 'select(.op == "policy") | .path' log)" .env '~/Documents' notes
	assert_equal "$(jail 'test ! -e notes; cat .env')" secret
	jail --hide ./.env 'test ! -e .env'
	jail --new 'test ! -e .env; test -e notes'
}

@test "a saved rule holds for new sessions, until the opposite is said" {
	assert_status 1 cowl allow mock.test
	assert_contains "$output" --save
	cowl deny --save mock.test
	cowl allow --save other.test ./.env
	assert_absent .cowl.json
	assert_lines "$(json '.allowed // .access' explain other.test ./.env)" true read-only
	jail true
	cowl allow mock.test
	jail true
	assert_equal "$(json .allowed explain mock.test)" true
	jail --new true
	assert_equal "$(json .source explain mock.test)" 'cowl deny --save'
}

@test "allow refuses what it cannot grant" {
	jail --deny '*.mock.test' true
	assert_status 1 cowl allow api.mock.test
	assert_contains "$output" "'deny *.mock.test' from command line wins"
	assert_status 1 cowl allow "$STATE"
	assert_status 2 cowl allow src/a.c
	assert_status 2 cowl allow
	assert_equal "$(json 'select(.op == "policy")' log)" ''
}

@test "joining takes the running policy and refuses another" {
	plant a a b
	jail_open -s one --hide a --env MARK=yes
	assert_equal "$(jail -s one ls)" b
	assert_equal "$(jail -s one --hide a --env MARK=yes 'echo $MARK')" yes
	assert_status 125 jail -s one --hide b true
	assert_contains "$output" "'--hide' cannot hold"
	jail_wait
}

@test "--learn prints a profile that covers the run, without its secrets" {
	plant a ~/data/a ~/.ssh/id_rsa ~/unused/a
	local script='cat ~/data/a || true; cat ~/.ssh/id_rsa || true; getent hosts mock.test || true'
	assert_status 0 jail --new --learn --read ~/unused "$script"
	assert_matches "$output" '"~/.ssh" holds a secret'
	sed -n '/^{/,/^}/p' <<<"$output" >"$OUTSIDE/learnt.json"
	assert_equal "$(grep -v '^ *//' "$OUTSIDE/learnt.json" | jq -c .)" '{"read":["~/data"],"allow":["mock.test"]}'
	assert_access outside ~/data
	jail --profile "$OUTSIDE/learnt.json" 'cat ~/data/a; getent hosts mock.test; test ! -e ~/.ssh'
}

@test "--learn narrows a wide run to what it used" {
	plant a ~/data/many/{1,2,3,4} ~/data/few/{a,b} ~/out/log
	assert_status 0 jail --learn --home full 'cat ~/data/many/* ~/data/few/a; echo b >>~/out/log; touch ~/.new a'
	assert_equal "$(sed -n '/^{/,/^}/p' <<<"$output" | jq -c .)" '{"write":["~/out/log"],"read":["~/data/few/a","~/data/many"]}'
}
