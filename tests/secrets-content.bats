#!/usr/bin/env bats
# What the jail is shown is checked by content. tests/unit/scrub.c has the syntaxes.
# shellcheck disable=SC2016,SC2088,SC2155

load helpers
load policy
load secrets

@test "a file on PATH loses its tokens, whatever its name, and gets them back in an apply" {
	fake_command hello "FROB=$(token a)"$'\necho hello'
	plant "{\"zq\": {\"client_secret\": \"$(token b)\"}}" ~/.local/bin/zq.json
	plant "$(token c)" ~/.local/bin/bare
	ssh-keygen -qt ed25519 -N '' -f ~/.local/bin/deploy
	before=$(cat ~/.local/bin/hello)

	seen=$(jail 'cd ~/.local/bin; hello; jq -c . zq.json; cat hello bare deploy; echo "echo bye" >>hello')
	assert_contains "$seen" $'hello\n{"zq":{"client_secret":""}}'
	assert_lacks "$seen" CANARY
	assert_lacks "$seen" PRIVATE
	cowl apply --allow-risky ~/.local/bin/hello
	assert_file ~/.local/bin/hello "$before"$'\necho bye'
}

@test "the full home and granted folders are checked, and a grant of the file itself is not" {
	plant "api_key: $(token a)" ~/Documents/frob.yml ~/.config/frob/config.yml "$OUTSIDE/frob.yml"
	assert_lines "$(jail --home full --read "$OUTSIDE" "cat ~/Documents/frob.yml ~/.config/frob/config.yml $OUTSIDE/frob.yml")" \
		'api_key: ' 'api_key: ' 'api_key: '
	assert_contains "$(jail --read ~/Documents/frob.yml 'cat ~/Documents/frob.yml')" CANARY
}

@test "a backup, a swap file and a UTF-16 copy of a start-up file are hidden" {
	fake_command hello true
	cd ~/.local/bin
	plant "export A_TOKEN=$(token a)" work.sh work.sh~
	printf 'b0VIM\0%s' "$(token a)" >.work.sh.swp
	plant 'export A=1' plain.sh plain.sh~
	echo "\$env:A_TOKEN = '$(token a)'" | iconv -t UTF-16 >wide.ps1
	cd "$PROJECT"
	assert_lines "$(jail 'LC_ALL=C ls -A ~/.local/bin')" hello plain.sh plain.sh~ work.sh
}

@test "a token that arrives while the jail has the file open is not read" {
	plant 'nothing yet, in a line that is long enough to cover what is to come' notes
	jail_open
	in_jail 'exec 7<notes'
	echo "A_TOKEN=$(token a)" >notes
	eventually in_jail 'test ! -e notes'
	assert_lacks "$(in_jail 'cat <&7' || true)" CANARY
	jail_wait
}

@test "an edit after which a token would no longer be found is not applied" {
	fake_command hello true
	plant "frob login $(token a)" ~/.local/bin/work.sh
	before=$(cat ~/.local/bin/work.sh)
	jail 'sed -i "1i #!/bin/sh" ~/.local/bin/work.sh'
	assert_fails cowl apply --allow-risky ~/.local/bin/work.sh
	assert_contains "$output" 'later runs would see the tokens'
	assert_file ~/.local/bin/work.sh "$before"
}

@test "an agent sees its own login, and not its servers' tokens" {
	plant "{\"primaryApiKey\": \"$(token a)\", \"mcpServers\": {\"a\": {\"args\": [\"-k\", \"$(token b)\"]}}}" ~/.claude.json
	assert_lines "$(jail --profile claude 'jq -c ".primaryApiKey, .mcpServers.a.args" ~/.claude.json | tee seen
		jq ".theme = 1" ~/.claude.json >new; cat new >~/.claude.json')" "\"$(token a)\"" '["-k",""]'
	cowl apply --allow-risky ~/.claude.json
	assert_equal "$(jq -r '[.theme, .primaryApiKey, .mcpServers.a.args[1]] | join(" ")' ~/.claude.json)" "1 $(token a) $(token b)"

	local allowed
	allowed="[\"Bash(PGPASSWORD=$(token c) psql:*)\"]"
	plant "{\"projects\": {\"/a\": {\"allowedTools\": $allowed}}}" ~/.claude.json
	plant "{\"permissions\": {\"allow\": $allowed}}" ~/.claude/settings.json
	assert_lines "$(jail --profile claude 'grep -ho "PG.*psql" ~/.claude.json ~/.claude/settings.json')" 'PGPASSWORD= psql'{,}
}

@test "variables lose their secrets and keep their settings" {
	NODE_FROB=$(token a)
	export NODE_FROB CARGO_REGISTRY_TOKEN='$fish' PIP_INDEX_URL="https://me:$(token b)/x@mock.test/simple" \
		MAVEN_OPTS="-Xmx1g -Dsonar.login=$(token c)" RUST_LOG=auth=debug npm_config_auth_type=web
	assert_lines "$(jail 'env | grep -E "^(NODE_F|CARGO_R|PIP_I|MAVEN_O|RUST_L|npm_config_a)" | LC_ALL=C sort')" \
		'MAVEN_OPTS=-Xmx1g -Dsonar.login=' PIP_INDEX_URL=https://mock.test/simple RUST_LOG=auth=debug npm_config_auth_type=web
}

@test "the report and an export mask credentials in command lines" {
	make_repo
	cowl run -q -- sh -c 'echo x >made' deploy --token "$(token a)" -H "Authorization: Bearer $(token b)"
	cowl review --html "$OUTSIDE/page.html"
	cowl export -o "$OUTSIDE/work.cowl"
	assert_contains "$(cat "$OUTSIDE/page.html")" 'deploy --token'
	assert_fails grep -a CANARY "$OUTSIDE/page.html" "$OUTSIDE/work.cowl"
	git clone -q . ~/clone
	cowl import -C ~/clone "$OUTSIDE/work.cowl"
	assert_contains "$(cowl log -C ~/clone --commands --json)" '"--token", "***"'
}

# copy_shipped FOLDER: every 8th start-up and configuration file of the packages that the tests need anyway.
copy_shipped() {
	find /etc/skel /usr/share/{base-files,bash-completion,fish,git-core,zsh} -type f -size -64k ! -name '*.zwc' 2>/dev/null | sort |
		awk 'NR % 8 == 0 || /skel|base-files|config/' | xargs -d '\n' cp --parents -t "$1"
}

@test "hundreds of real start-up files arrive unchanged, and parse when a token is cut from them" {
	mkdir ~/shipped ~/planted
	copy_shipped ~/shipped
	(($(find ~/shipped -type f | wc -l) >= 200))
	sums='cd ~/shipped; find . -type f | LC_ALL=C sort | xargs -d "\n" cksum'
	assert_equal "$(PATH=$PATH:~/shipped jail "$sums")" "$(sh -c "$sums")"

	secret=$(token a)
	while read -r file; do
		{ echo "export FROB=$secret"; cat "$file"; printf '\n%s\n' "alias a='curl -u me:$secret'"; } >~/planted/"${file##*/}"
	done < <(find ~/shipped -name '*.fish' | head -40; find ~/shipped -path '*/Completion/*' -type f | head -60)
	parse='cd ~/planted; for f in *; do case $f in *.fish) fish -N -n $f ;; *) zsh -fn $f ;; esac 2>/dev/null && echo $f; done; true'
	assert_equal "$(PATH=$PATH:~/planted jail "$parse; grep -l CANAR[Y] * || true")" "$(sh -c "$parse")"
}
