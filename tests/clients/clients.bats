# Real package managers and GitHub's clients, with no option of cowl's but the preset. Each reads from a private
# server whose token the jail never holds, and cannot publish. scripts/clients installs them and runs this.
# shellcheck disable=SC2016

load ../helpers
load ../network
load common

TOKEN=made-up-CANARY-0123456789abcdef
REGISTRY=https://mock.test

setup() {
	fresh_home
	cp -al "${COWL_CLIENTS:?start this with scripts/clients}" ~/.clients
	PATH=$PATH:~/.clients/bin
	FILES=$OUTSIDE/files
	mkdir "$FILES"
	make_certificate github.com api.github.com
	export SSL_CERT_FILE=$CERTIFICATE
	background python3 "$AIDS/registry_server.py" "$MOCK_ADDRESS" 443 "$CERTIFICATE" "$CERTIFICATE_KEY" "$FILES" \
		"$TOKEN" "$OUTSIDE/log"
	eventually test -e "$OUTSIDE/log"
}

# refused PRESET SCRIPT: it fails, for the gate has refused a request.
refused() {
	assert_fails jail --allow "$1" "$2"
	assert_matches "$(refusals | tail -n 1)" 'request not allowed|write without consent'
	assert_equal "$(grep -Ev '^(GET|HEAD) |^POST .*(upload-pack|graphql|advisories/bulk)$' "$OUTSIDE/log")" ''
}

token_stayed_outside() {
	jail --allow "$1" '! grep -rs "CANAR[Y]" --exclude-dir=.clients ~ /proc/self/environ'
	assert_status 1 grep -r CANARY "$STATE"
}

@test "npm, whose settings name a certificate file" {
	unset SSL_CERT_FILE
	put ~/.npmrc "registry=$REGISTRY/" "//mock.test/:_authToken=$TOKEN" "cafile=$CERTIFICATE"
	put "$OUTSIDE/package/package.json" '{"name": "lib", "version": "1.0.0"}'
	tar -C "$OUTSIDE" -czf "$FILES/lib.tgz" package
	put "$FILES/lib" "{\"name\": \"lib\", \"dist-tags\": {\"latest\": \"1.0.0\"}, \"versions\": {\"1.0.0\":
		{\"name\": \"lib\", \"version\": \"1.0.0\", \"dist\": {\"tarball\": \"$REGISTRY/lib.tgz\"}}}}"
	put package.json '{"name": "mine", "version": "1.0.0"}'
	cowl run npm install lib
	jail 'test -e node_modules/lib/package.json'
	assert_contains "$(<"$OUTSIDE/log")" 'POST /-/npm/v1/security/advisories/bulk'
	refused @npm 'npm publish --//mock.test/:_authToken=any'
	token_stayed_outside @npm
}

make_wheel() {
	put "$OUTSIDE/wheel/lib.py" 'print("imported")'
	put "$OUTSIDE/wheel/lib-1.0.dist-info/METADATA" 'Metadata-Version: 2.1' 'Name: lib' 'Version: 1.0'
	put "$OUTSIDE/wheel/lib-1.0.dist-info/WHEEL" 'Wheel-Version: 1.0' 'Root-Is-Purelib: true' 'Tag: py3-none-any'
	put "$OUTSIDE/wheel/lib-1.0.dist-info/RECORD" 'lib.py,,'
	python3 -m zipfile -c "$FILES/lib-1.0-py3-none-any.whl" "$OUTSIDE"/wheel/*
	put "$FILES/simple/lib/index.html" '<a href="/lib-1.0-py3-none-any.whl">lib-1.0-py3-none-any.whl</a>'
}

@test "pip" {
	make_wheel
	put ~/.config/pip/pip.conf '[global]' "index-url = https://me:$TOKEN@mock.test/simple"
	cowl run pip3 install --target deps lib
	assert_equal "$(jail 'python3 deps/lib.py')" imported
	token_stayed_outside @pypi
}

@test "uv" {
	make_wheel
	put ~/.config/uv/uv.toml '[[index]]' "url = \"https://me:$TOKEN@mock.test/simple\"" 'default = true'
	cowl run uv pip install --target deps lib
	assert_equal "$(jail 'python3 deps/lib.py')" imported
	cp "$FILES"/*.whl .
	refused @pypi "uv publish --publish-url $REGISTRY/upload --token any ./*.whl"
	token_stayed_outside @pypi
}

@test "cargo" {
	put ~/.cargo/config.toml '[registries.mine]' "index = \"sparse+$REGISTRY/index/\"" 'credential-provider = "cargo:token"'
	put ~/.cargo/credentials.toml '[registries.mine]' "token = \"$TOKEN\""
	put "$OUTSIDE/libx-1.0.0/Cargo.toml" '[package]' 'name = "libx"' 'version = "1.0.0"'
	put "$OUTSIDE/libx-1.0.0/src/lib.rs" ''
	tar -C "$OUTSIDE" -czf "$FILES/libx.crate" libx-1.0.0
	put "$FILES/index/config.json" "{\"dl\": \"$REGISTRY/{crate}.crate\", \"api\": \"$REGISTRY\", \"auth-required\": true}"
	put "$FILES/index/li/bx/libx" "$(jq -cn --arg sum "$(sha256sum <"$FILES/libx.crate" | cut -c -64)" \
		'{name: "libx", vers: "1.0.0", deps: [], features: {}, cksum: $sum}')"
	put Cargo.toml '[package]' 'name = "mine"' 'version = "1.0.0"' '[dependencies]' 'libx = { version = "1", registry = "mine" }'
	put src/lib.rs ''
	cowl run cargo fetch
	assert_contains "$(<"$OUTSIDE/log")" 'GET /libx.crate'
	refused @cargo 'cargo publish --registry mine --no-verify --allow-dirty'
	token_stayed_outside @cargo
}

@test "go" {
	put ~/.config/go/env "GOPROXY=$REGISTRY" GOSUMDB=off
	put ~/.netrc "machine mock.test login me password $TOKEN"
	put "$FILES/a.test/lib/@v/v1.0.0.info" '{"Version": "v1.0.0"}'
	put "$FILES/a.test/lib/@v/v1.0.0.mod" 'module a.test/lib'
	python3 -c 'import sys, zipfile; zipfile.ZipFile(sys.argv[1], "w").writestr("a.test/lib@v1.0.0/lib.go", "package lib")' \
		"$FILES/a.test/lib/@v/v1.0.0.zip"
	put go.mod 'module mine'
	cowl run go get a.test/lib@v1.0.0
	jail 'grep -q a.test/lib go.sum'
	token_stayed_outside @go
}

@test "Maven" {
	ln -s /usr/share/maven-repo "$FILES/maven"
	put ~/.m2/settings.xml "<settings><servers><server><id>mine</id><username>me</username><password>$TOKEN</password>" \
		"</server></servers><mirrors><mirror><id>mine</id><mirrorOf>*</mirrorOf><url>$REGISTRY/maven</url></mirror>" \
		'</mirrors></settings>'
	put mine.jar ''
	plugins=(/usr/share/maven-repo/org/apache/maven/plugins/maven-deploy-plugin/[0-9]*)
	# Java takes the home from the account, not from HOME.
	deploy="MAVEN_OPTS=-Duser.home=$HOME mvn -B org.apache.maven.plugins:maven-deploy-plugin:${plugins[-1]##*/}"
	jail --allow @maven "$deploy:help"
	refused @maven "$deploy:deploy-file -Dfile=mine.jar -DgroupId=a -DartifactId=b -Dversion=1 -Durl=$REGISTRY/maven"
	token_stayed_outside @maven
}

@test "git and gh" {
	put ~/.config/gh/hosts.yml 'github.com:' "    oauth_token: $TOKEN" '    user: me' '    users:' '        me:' \
		"            oauth_token: $TOKEN"
	put "$FILES/user" '{"login": "me"}'
	put "$FILES/graphql" '{"data": {"repository": {"name": "lib"}}}'
	make_repo
	git clone -q --bare . "$FILES/git/me/lib.git"
	git remote add origin https://github.com/me/lib.git
	assert_lines "$(jail --allow @github 'git fetch -q; git log --format=%s origin/main
		gh api user | jq -r .login; gh repo view --json name | jq -r .name')" 'First commit' me lib
	refused @github 'git push origin HEAD:other'
	refused @github 'gh api repos/me/lib/issues/1/comments -f body=hello'
	refused @github 'gh api graphql -f query="mutation { addStar }"'
	token_stayed_outside @github
	jail --allow @github-write 'git push origin HEAD:other'
	git -C "$FILES/git/me/lib.git" rev-parse --verify other
}

@test "Ruby, Python, Node and micromamba trust the gate" {
	put ~/.condarc "channel_alias: https://me:$TOKEN@mock.test"
	put "$FILES/hello" hello
	put "$FILES/mine/noarch/repodata.json" '{"packages": {"lib-1-0.tar.bz2": {"name": "lib", "version": "1", "build": "0"}}}'
	assert_lines "$(jail --allow @conda 'export url='$REGISTRY'/hello
		ruby -ropen-uri -e "puts URI.open(ENV[%q(url)]).read"
		python3 -c "import os, urllib.request; print(urllib.request.urlopen(os.environ[\"url\"]).read().decode(), end=\"\")"
		node -e "fetch(process.env.url).then(r => r.text()).then(t => process.stdout.write(t))"')" hello hello hello
	jail --allow @conda 'micromamba search --override-channels -c mine lib'
	token_stayed_outside @conda
}
