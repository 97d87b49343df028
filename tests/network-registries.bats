# Presets only download, and the gate adds the user's logins to that. scripts/clients runs the real programs.
# shellcheck disable=SC2016

load helpers
load network

setup() {
	fresh_home
	serve_tls 8443 github.com api.github.com
	REGISTRY=https://mock.test:8443
}

settings() {
	mkdir -p "$(dirname "$HOME/$1")"
	printf '%s\n' "${@:2}" >"$HOME/$1"
}

sent() { served "${1:-8443}" '.request + " " + (.authorization // "-")'; }
basic() { echo "Basic $(printf %s "$1" | base64)"; }

@test "a preset allows downloads and npm's audit, and a host named in full allows all" {
	settings .npmrc "registry=$REGISTRY/npm/"
	script="$CODE"'code $u/npm/@a%2fb; code -d x $u/npm/-/npm/v1/security/advisories/bulk; code -T /dev/null $u/npm/a'
	assert_lines "$(jail --allow @npm "$script")" 200 200 403
	assert_lines "$(jail --allow @npm --allow mock.test:8443 "$script")" 200 200 200
}

@test "a registry's redirect is followed to that path alone, unless the request chose the host" {
	settings .npmrc "registry=$REGISTRY" '//mock.test:8443/:_authToken=CANARY'
	echo 'https://other.test:8443/blob?signed' >"$OUTSIDE/served.8443.location"
	assert_lines "$(jail --allow @npm "$CODE"'o=https://other.test:8443; code -L "$u/redirect?$o/mine"; code $o/blob
		code -L $u/redirect; code $o/else; code -d x $o/blob')" 302 000 200 403 403
	assert_equal "$(sent | tail -n 1)" 'GET /blob?signed -'
}

@test "npm's default is found behind a version manager's shim" {
	settings .asdf/shims/npm '#!/bin/sh'
	settings .asdf/installs/nodejs/22.1.0/lib/node_modules/npm/node_modules/@npmcli/config/lib/definitions/definitions.js \
		"registry: new Definition('registry', {" "default: '$REGISTRY/',"
	chmod +x ~/.asdf/shims/npm
	assert_equal "$(PATH=~/.asdf/shims cowl explain --json --allow @npm 'GET mock.test:8443' | jq .allowed)" true
}

@test "npm's token goes to downloads from its own registry, and nowhere else" {
	settings .npmrc "registry=$REGISTRY/a/" '@b:registry=https://other.test:8443/' '//mock.test:8443/a/:_authToken=${MINE}'
	MINE=CANARY jail --allow @npm --allow mock.test:8443 "$CODE"'code $u/a/x; code $u/a/../b/x; code -T /dev/null $u/a/x
		code https://other.test:8443/a/x'
	assert_lines "$(sent)" 'GET /a/x Bearer CANARY' 'GET /a/../b/x -' 'PUT /a/x -' 'GET /a/x -'
	assert_status 1 grep -r CANARY "$STATE"
}

@test "so do the logins of pip, uv, cargo and Maven" {
	get() { jail --allow "$1" "$CODE"'code $u/m/x; ! grep -rs "CANAR[Y]" ~ /proc/self/environ'; }
	settings .config/pip/pip.conf '[global]' 'index-url = https://me:CANARY%401@mock.test:8443/simple'
	get @pypi
	rm -r ~/.config/pip
	settings .config/uv/uv.toml '[[index]]' 'name = "my-index"' "url = \"$REGISTRY/simple\""
	UV_INDEX_MY_INDEX_USERNAME=me UV_INDEX_MY_INDEX_PASSWORD=CANARY2 get @pypi
	settings .cargo/config.toml '[registries.mine]' "index = \"sparse+$REGISTRY/index/\""
	settings .cargo/credentials.toml '[registries.mine]' 'token = "CANARY3"'
	get @cargo
	settings .m2/settings.xml '<settings><servers><server><id>a</id><username>me</username>' \
		'<!-- <password>old</password> --><password>CANARY&amp;4</password></server></servers>' \
		"<mirrors><mirror><id>a</id><url>$REGISTRY/m</url></mirror></mirrors></settings>"
	get @maven
	assert_lines "$(served 8443 .authorization)" "$(basic me:CANARY@1)" "$(basic me:CANARY2)" CANARY3 "$(basic 'me:CANARY&4')"
}

GITHUB="$CODE"'api=https://api.github.com; graphql() { code -d "{\"query\": \"$1\"}" $api/graphql; };'

serve_github() {
	serve_at "$MOCK_ADDRESS" 443 "$CERTIFICATE" "$CERTIFICATE_KEY"
	git config --global credential.helper '!f() { echo username=me; echo "password=$(echo YRANAC | rev)"; }; f'
}

@test "@github reads with the user's login, and writes nothing with nobody to ask" {
	serve_github
	assert_lines "$(jail --allow @github "$GITHUB"'echo $GH_TOKEN; code $api/user; graphql "{ viewer { login } }"
		code -d x https://github.com/a/b/git-upload-pack; code https://github.com/settings
		graphql "mutation { addComment }"; code -d x $api/repos/a/b/pulls; code -d x https://github.com/a/b/git-receive-pack')" \
		cowl-placeholder 200 200 200 200 403 403 403
	assert_lines "$(sent 443)" 'GET /user Bearer CANARY' 'POST /graphql Bearer CANARY' \
		"POST /a/b/git-upload-pack $(basic x-access-token:CANARY)" 'GET /settings -'
	assert_equal "$(jail --allow @github-write "$GITHUB"'code -d x $api/repos/a/b/pulls')" 200
}

waiting() { cowl requests --list --json | jq -r '"\(.id) \(.subject) (\(.reason))"' >"$OUTSIDE/question" && [[ -s $OUTSIDE/question ]]; }

# answer ANSWER EXPECTED_QUESTION
answer() {
	eventually waiting
	assert_equal "$(cut -d ' ' -f 2- "$OUTSIDE/question")" "$2"
	cowl requests "$(cut -d ' ' -f 1 "$OUTSIDE/question")" "$1"
}

@test "a write to GitHub is a question that says what it is" {
	serve_github
	jail_start --allow @github "$GITHUB"'echo ready; read -r _
		for i in 1 2; do graphql "mutation { addComment }"; done; graphql "mutation { deleteRef }"
		for i in 1 2; do printf "0019a1 b2 refs/heads/main0000" | code --data-binary @- https://github.com/a/b/git-receive-pack; done'
	jail_receive
	background "$COWL" requests --watch --json >/dev/null
	eventually compgen -G "$(session_folder)/questions/*listener*"
	jail_send
	answer session 'POST api.github.com/graphql/addComment (the mutation addComment)'
	assert_lines "$(jail_receive; jail_receive)" 200 200
	answer no 'POST api.github.com/graphql/deleteRef (the mutation deleteRef)'
	assert_equal "$(jail_receive)" 403
	answer once 'POST github.com/a/b/git-receive-pack (a push to /a/b of main)'
	assert_equal "$(jail_receive)" 200
	answer no 'POST github.com/a/b/git-receive-pack (a push to /a/b of main)'
	assert_equal "$(jail_receive)" 403
	jail_wait
}

@test "a write that is denied while its question waits stays denied" {
	serve_github
	jail_open --allow @github
	background "$COWL" requests --watch --json >/dev/null {jail_in}>&-
	eventually compgen -G "$(session_folder)/questions/*listener*"
	jail_send "$GITHUB"'code -d x $api/gists'
	eventually waiting
	cowl deny 'POST api.github.com/gists'
	answer once 'POST api.github.com/gists (a new gist)'
	assert_equal "$(jail_receive)" 403
	assert_file "$OUTSIDE/served.443" ''
}

@test "a POST to GitHub's API is a write, even if its path ends as a fetch's does" {
	serve_github
	assert_equal "$(jail --allow @github "$GITHUB"'code -d x $api/repos/a/b/labels/git-upload-pack')" 403
}

@test "a GET that could upload gets no registry's login" {
	settings .npmrc "registry=$REGISTRY/" '//mock.test:8443/:_authToken=CANARY'
	jail --allow @npm --allow mock.test:8443 "$CODE"'code -H "X-HTTP-Method-Override: PUT" $u/a; code -X GET -d x $u/b; code $u/c'
	assert_lines "$(sent)" 'GET /a -' 'GET /b -' 'GET /c Bearer CANARY'
}

@test "an old address in a comment does not send npm's token without TLS" {
	serve 8080
	settings .npmrc '; registry=http://mock.test:8080/' 'registry=https://mock.test:8080/' '//mock.test:8080/:_authToken=CANARY'
	jail --allow @npm 'curl -s http://mock.test:8080/a'
	assert_equal "$(sent 8080)" 'GET /a -'
	settings .npmrc 'registry=http://mock.test:8080/' '//mock.test:8080/:_authToken=CANARY'
	jail --allow @npm 'curl -s http://mock.test:8080/b'
	assert_equal "$(sent 8080 | tail -n 1)" 'GET /b Bearer CANARY'
}

@test "a login in .netrc may name its password first, and never takes another machine's user" {
	settings .netrc 'machine other.test login else password no' 'machine mock.test password CANARY login me'
	PIP_INDEX_URL=$REGISTRY jail --allow @pypi "$CODE"'code $u/a'
	assert_equal "$(sent)" "GET /a $(basic me:CANARY)"
}

@test "a rule from a terminal that lacks the token's variable leaves the login as it was" {
	settings .npmrc "registry=$REGISTRY/" '//mock.test:8443/:_authToken=${MINE}'
	MINE=CANARY jail_open --allow @npm
	cowl allow other.test
	in_jail "$CODE"'code $u/a'
	assert_equal "$(sent)" 'GET /a Bearer CANARY'
}

@test "a token that is passed by name is not replaced by a placeholder" {
	settings .cargo/config.toml '[registries.mine]' "index = \"sparse+$REGISTRY/index/\""
	export CARGO_REGISTRIES_MINE_TOKEN=CANARY
	assert_equal "$(jail --allow @cargo 'echo $CARGO_REGISTRIES_MINE_TOKEN')" cowl-placeholder
	assert_equal "$(jail --allow @cargo --env CARGO_REGISTRIES_MINE_TOKEN 'echo $CARGO_REGISTRIES_MINE_TOKEN')" CANARY
}
