# Real builds with no option of cowl's. Each tool lies where its usual installer puts it, and has filled its cache
# outside from a local server. The jail reaches no host, so a build works only if it finds tool, settings and cache.
# scripts/clients --homes installs the tools and runs this.
# shellcheck disable=SC2016

load ../helpers
load ../network
load common

SERVER=http://mock.test:8080

setup() {
	fresh_home
	PROGRAMS=${COWL_CLIENTS:?start this with scripts/clients --homes}
	FILES=$OUTSIDE/files
	mkdir "$FILES"
	background python3 -m http.server -d "$FILES" -b "$MOCK_ADDRESS" 8080 2>/dev/null >&2
	eventually curl -sfo /dev/null "$SERVER"
}

# installed LINE...: what an installer appends to ~/.bashrc, which then takes effect.
installed() {
	printf '%s\n' "$@" >>~/.bashrc
	# shellcheck source=/dev/null
	source ~/.bashrc
}

# builds SCRIPT: it prints "built", also in a new shell, and misses nothing that the host has but secrets.
builds() {
	assert_equal "$(jail "$1")" built
	assert_equal "$(jail --new "env -i HOME=\$HOME PATH=/usr/bin:/bin bash -ec '. ~/.bashrc; $1'")" built
	assert_equal "$(json 'select(.op == "denied" and .path and (.rule | startswith("secret") | not)) | .path' log)" ''
}

install_nvm() {
	local prefix=~/.nvm/versions/node/v0.0.0
	mkdir -p $prefix/{bin,lib/node_modules}
	cp "$(realpath "$(type -P node)")" $prefix/bin
	cp -rL "$(dirname "$(realpath "$(type -P npm)")")/.." $prefix/lib/node_modules/npm
	ln -s ../lib/node_modules/npm/bin/npm-cli.js $prefix/bin/npm
	put ~/.nvm/nvm.sh "export NVM_BIN=$prefix/bin PATH=$prefix/bin:\$PATH"
	installed 'export NVM_DIR="$HOME/.nvm"' '[ -s "$NVM_DIR/nvm.sh" ] && \. "$NVM_DIR/nvm.sh"'

	put ~/.npmrc "registry=$SERVER/" audit=false update-notifier=false
	put "$OUTSIDE/package/package.json" '{"name": "lib", "version": "1.0.0"}'
	put "$OUTSIDE/package/index.js" 'console.log("built")'
	tar -C "$OUTSIDE" -czf "$FILES/lib.tgz" package
	jq -n --arg url "$SERVER/lib.tgz" --arg sum "sha512-$(openssl sha512 -binary "$FILES/lib.tgz" | base64 -w 0)" \
		'{name: "lib", "dist-tags": {latest: "1.0.0"},
		  versions: {"1.0.0": {name: "lib", version: "1.0.0", dist: {tarball: $url, integrity: $sum}}}}' >"$FILES/lib"
	put package.json '{"name": "mine", "dependencies": {"lib": "1"}, "scripts": {"build": "node -r lib -e 0"}}'
}

@test "npm, from nvm" {
	install_nvm
	npm install
	rm -r node_modules
	builds 'npm ci --offline >&2; npm run -s build'
}

@test "pnpm, from its script" {
	install_nvm
	mkdir -p ~/.local/share/pnpm/.tools
	cp -r "$PROGRAMS/pnpm/node_modules/pnpm" ~/.local/share/pnpm/.tools
	ln -s .tools/pnpm/bin/pnpm.cjs ~/.local/share/pnpm/pnpm
	installed "export PNPM_HOME=$HOME/.local/share/pnpm" 'export PATH="$PNPM_HOME:$PATH"'
	pnpm install
	rm -r node_modules
	builds 'pnpm install --offline >&2; pnpm run -s build'
}

@test "uv, from its script, and a tool that it has installed" {
	put ~/.local/bin/env 'export PATH="$HOME/.local/bin:$PATH"'
	ln "$PROGRAMS/bin/uv" ~/.local/bin
	installed '. "$HOME/.local/bin/env"'
	put ~/.config/uv/uv.toml '[[index]]' "url = \"$SERVER/simple\"" 'default = true'
	put "$OUTSIDE/wheel/lib.py" 'def main(): print("built")'
	put "$OUTSIDE/wheel/lib-1.0.dist-info/METADATA" 'Metadata-Version: 2.1' 'Name: lib' 'Version: 1.0'
	put "$OUTSIDE/wheel/lib-1.0.dist-info/WHEEL" 'Wheel-Version: 1.0' 'Root-Is-Purelib: true' 'Tag: py3-none-any'
	put "$OUTSIDE/wheel/lib-1.0.dist-info/entry_points.txt" '[console_scripts]' 'say = lib:main'
	put "$OUTSIDE/wheel/lib-1.0.dist-info/RECORD" 'lib.py,,'
	mkdir -p "$FILES/simple/lib"
	python3 -m zipfile -c "$FILES/simple/lib/lib-1.0-py3-none-any.whl" "$OUTSIDE"/wheel/*
	put pyproject.toml '[project]' 'name = "mine"' 'version = "1"' 'requires-python = ">=3.8"' 'dependencies = ["lib"]'
	uv sync
	uv tool install lib
	rm -r .venv
	builds 'say >&2; uv sync --offline; .venv/bin/say'
}

@test "cargo, from rustup" {
	local toolchain name
	toolchain=$("$PROGRAMS/bin/rustc" --print host-tuple)
	mkdir -p ~/.cargo/bin ~/.rustup/toolchains
	cp -al "$PROGRAMS" ~/.rustup/toolchains/"stable-$toolchain"
	put ~/.rustup/settings.toml 'version = "12"' "default_toolchain = \"stable-$toolchain\""
	ln "$PROGRAMS/rustup" ~/.cargo/bin
	for name in cargo rustc; do
		ln -s rustup ~/.cargo/bin/$name
	done
	put ~/.cargo/env 'export PATH="$HOME/.cargo/bin:$PATH"'
	installed '. "$HOME/.cargo/env"'

	put ~/.cargo/config.toml '[registries.mine]' "index = \"sparse+$SERVER/index/\"" "[target.$toolchain]" 'linker = "cc"'
	put "$OUTSIDE/libx-1.0.0/Cargo.toml" '[package]' 'name = "libx"' 'version = "1.0.0"'
	put "$OUTSIDE/libx-1.0.0/src/lib.rs" 'pub fn say() { println!("built") }'
	tar -C "$OUTSIDE" -czf "$FILES/libx.crate" libx-1.0.0
	put "$FILES/index/config.json" "{\"dl\": \"$SERVER/{crate}.crate\"}"
	put "$FILES/index/li/bx/libx" "$(jq -cn --arg sum "$(sha256sum <"$FILES/libx.crate" | cut -c -64)" \
		'{name: "libx", vers: "1.0.0", deps: [], features: {}, cksum: $sum}')"
	put Cargo.toml '[package]' 'name = "mine"' 'version = "1.0.0"' 'edition = "2021"' '[dependencies]' \
		'libx = { version = "1", registry = "mine" }'
	put src/main.rs 'fn main() { libx::say() }'
	cargo fetch
	builds 'cargo run --offline'
}

@test "go, from its archive" {
	mkdir ~/.local
	cp -al "$PROGRAMS/go" ~/.local/go
	installed 'export PATH=$PATH:$HOME/.local/go/bin:$HOME/go/bin'
	go env -w "GOPROXY=$SERVER" GOSUMDB=off
	put "$FILES/a.test/lib/@v/v1.0.0.info" '{"Version": "v1.0.0"}'
	put "$FILES/a.test/lib/@v/v1.0.0.mod" 'module a.test/lib'
	python3 -c 'import sys, zipfile; zipfile.ZipFile(sys.argv[1], "w").writestr("a.test/lib@v1.0.0/lib.go", sys.argv[2])' \
		"$FILES/a.test/lib/@v/v1.0.0.zip" 'package lib; func Say() { println("built") }'
	put go.mod 'module mine'
	put main.go 'package main; import "a.test/lib"; func main() { lib.Say() }'
	go get a.test/lib@v1.0.0
	go vet
	builds 'go build; ./mine 2>&1'
}

@test "Maven, from SDKMAN" {
	local plugins=(/usr/share/maven-repo/org/apache/maven/plugins/maven-compiler-plugin/[0-9]*) version
	version=$(printf '%s\n' "${plugins[@]##*/}" | sort -V | tail -n 1)
	mkdir -p ~/.sdkman/candidates/maven ~/.m2
	cp -rL /usr/share/maven ~/.sdkman/candidates/maven/3
	ln -s 3 ~/.sdkman/candidates/maven/current
	cp -rL /usr/share/maven-repo ~/.m2/repository
	put ~/.m2/settings.xml '<settings><offline>true</offline></settings>'
	put ~/.sdkman/bin/sdkman-init.sh 'export MAVEN_HOME=$SDKMAN_DIR/candidates/maven/current' 'export PATH=$MAVEN_HOME/bin:$PATH'
	# Java takes the home from the account, not from HOME.
	put ~/.mavenrc "MAVEN_OPTS=-Duser.home=$HOME"
	installed 'export SDKMAN_DIR="$HOME/.sdkman"' 'source "$HOME/.sdkman/bin/sdkman-init.sh"'
	put pom.xml '<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>b</artifactId>' \
		'<version>1</version><properties><maven.compiler.release>11</maven.compiler.release></properties></project>'
	put src/main/java/Main.java 'class Main { public static void main(String[] words) { System.out.println("built"); } }'
	builds "mvn -B -q org.apache.maven.plugins:maven-compiler-plugin:$version:compile >&2; java -cp target/classes Main"
}
