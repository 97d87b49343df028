#!/usr/bin/env bats
# Configuration files, their layers, trust and profiles.
# shellcheck disable=SC2016,SC2030,SC2031,SC2088

load helpers
load policy

@test "lists add up and the later layer wins" {
	user_profile mine '{"home": "empty", "pids": 1, "memory": "1G", "disk": "1G", "hide": ["a"]}'
	user_config '{"profile": "mine", "pids": 2, "memory": "2G", "disk": "2G", "hide": "b"}'
	echo '{"memory": "3G", "disk": "3G", "hide": ["c"]}' >.cowl.json
	cowl trust
	assert_lines "$(json '.rules[] | select(.layer != "built-in") | "\(.key) \(.value) \(.layer)"' explain --disk 4G --hide d)" \
		'profile mine user' 'home empty profile' 'hide a profile' 'hide b user' 'hide c project' 'hide d command-line' \
		'memory 3G project' 'pids 2 user' 'disk 4G command-line'
}

@test "a file reads the same however it was saved" {
	local clean='{"hide": ["a//b", "/*é*/", "x,]"], "pids": 7}' config=$HOME/.config/cowl/config.json expected
	user_config "$clean"
	expected=$(cowl explain)
	assert_contains "$expected" '/*é*/'
	printf '\357\273\277// "one\r\n{ /* two\r\n*/ "hide": ["a//b", "/*é*/", "x,]", // ]\r\n],\r\n"pids": 7,}\r\n' >"$config"
	assert_equal "$(cowl explain)" "$expected"
	iconv -f UTF-8 -t UTF-16 <<<"$clean" >"$config"
	assert_equal "$(cowl explain)" "$expected"
}

# assert_refused CONFIG PART: the command does not run, and the message holds PART.
assert_refused() {
	user_config "$1"
	assert_status 125 jail 'echo started'
	assert_contains "$output" "$2"
	assert_lacks "$output" started
}

@test "a broken file gives its name, the line and the cause" {
	assert_refused $'{\n// note\n"hide": ["a" "b"]}' "~/.config/cowl/config.json:3: ']' expected"
	assert_refused $'{\n"protcet": []}' "config.json:2: unknown key 'protcet'; did you mean 'protect'?"
	assert_refused $'{"hide": [],\n"hide": []}' 'config.json:2: duplicate'
	assert_refused $'{}\n/* open' 'config.json:2: this comment never ends'
	assert_refused '[]' 'config.json:1: expected an object'
	assert_refused '{"hide": [,]}' 'config.json:1:'
	assert_refused '{"hide": [1]}' "'hide' takes a list"
	assert_refused '{"hide": ["*.db "]}' 'ends with a space'
	assert_refused '{"read-only": "no"}' 'true or false'
	assert_refused '{"home": "ful"}' 'dotfiles|full|empty'
	assert_refused '{"memory": "4 gallons"}' 'a size such as'
	assert_refused '{"publish": [70000]}' 'a port from'
	assert_refused '{"allow": ["a b"]}' 'a b'
	assert_refused '{"hide": ["$NOT_SET/a"]}' 'NOT_SET is not set'
	assert_refused '{"profile": "claud"}' "did you mean 'claude'?"
	assert_refused "{\"hide\": $(printf '[%.0s' {1..40})" 'limit of 32 levels'
	assert_refused "$(head -c 1048577 /dev/zero | tr '\0' ' ')" 'larger than the limit'
}

@test "a project only tightens until it is trusted, and again once it changes" {
	plant CANARY ~/notes/a private
	echo '{"read": ["~/notes"], "hide": ["private"]}' >.cowl.json
	assert_status 0 jail 'test ! -e ~/notes/a; test ! -e private'
	assert_contains "$output" "skipping 'read' in .cowl.json"
	cowl trust
	assert_equal "$(jail 'cat ~/notes/a' 2>&1)" CANARY
	echo '// more' >>.cowl.json
	assert_status 0 jail 'test ! -e ~/notes/a'
	assert_contains "$output" 'has changed since'
	cowl trust
	cowl trust --revoke
	assert_access outside ~/notes
}

@test "a project that is not trusted cannot have a variable read" {
	plant '{"hide": ["/${KEY}", "./a\\$b"]}' .cowl.json
	KEY=CANARY assert_status 0 jail true
	assert_contains "$output" "skipping '/\${KEY}'"
	assert_fails grep -r CANARY "$STATE"
	assert_access hidden './a$b'
}

@test "trust covers the srt file, is for one project, and is refused to a broken file" {
	plant a ~/notes/a
	echo '{"settings": "srt.json"}' >.cowl.json
	echo '{"filesystem": {"allowRead": ["~/notes"]}}' >srt.json
	cowl trust
	assert_access read-only ~/notes
	cp -r . ../copy
	assert_access outside --folder=../copy ~/notes
	echo ' ' >>srt.json
	assert_access outside ~/notes
	echo '{"home": "big"}' >.cowl.json
	assert_status 1 cowl trust
}

@test "the jail cannot write the trust record" {
	echo '{"home": "full"}' >.cowl.json
	assert_fails jail --home full --write "$STATE" 'mkdir -p ~/.local/state/cowl/projects'
	assert_fails jail 'mkdir -p ~/.new/cowl; rm -rf ~/.local/state; mkdir -p ~/.local; mv -T ~/.new ~/.local/state'
}

@test "an ignore file hides what git would ignore" {
	local files=(a.log keep.log d/b.log d/keep.log top d/top out/a out/keep.log d/out 'sp ace' '#x' gen/a/b gen/c)
	plant a "${files[@]}"
	printf '%s\r\n' '# note' '*.log' '!keep.log' /top out/ 'sp ace  ' '\#x' 'gen/*' '!gen/c' >.aiignore
	git init -q
	tr -d '\r' <.aiignore >.git/info/exclude
	assert_equal "$(json 'select(.access == "hidden") | .path' explain "${files[@]}")" "$(git check-ignore "${files[@]}")"
	echo '!a.log' >.geminiignore
	echo '.*' >.cursorignore
	assert_access hidden ./a.log ./.aiignore
	assert_access staged ./.git/HEAD
}

@test "profiles extend one another, and a user's can build on the one it replaces" {
	user_profile base '{"extends": ["top"], "allow": ["base.test"], "pids": 5}'
	user_profile top '{"extends": "base", "allow": ["top.test"], "pids": 6}'
	user_profile npm '{"extends": ["npm"], "allow": ["mine.test"]}'
	assert_lines "$(rules allow --profile top,npm)" base.test top.test @npm mine.test
	assert_equal "$(rules pids --profile top)" 6
}

@test "the command's name chooses the profile" {
	user_profile tool '{"env": ["MARK=yes"], "arguments": ["--first"]}'
	fake_command tool 'echo "${MARK-no}" "$@"'
	fake_command tool3.1 'echo "${MARK-no}"'
	assert_equal "$(cowl run -q tool last)" 'yes --first last'
	assert_equal "$(cowl run -q ~/.local/bin/tool3.1)" yes
	assert_equal "$(cowl run -q --profile none tool last)" 'no last'
	assert_equal "$(cowl run -q --profile tool echo alone)" alone
}

@test "every profile loads, and the schema is that of the program" {
	local data=$BATS_TEST_DIRNAME/../data file
	for file in "$data"/profiles/*.json; do
		assert_status 0 cowl explain --profile "$(basename "$file" .json)"
		assert_lacks "$output" warning
	done
	assert_equal "$(cowl explain --schema)" "$(cat "$data/config.schema.json")"
}

@test "every option of run is a key of the schema" {
	local options
	options=$(cowl run --help | grep -oE '^ +(-., )?--[a-z-]+' | sed 's/.*--//' | grep -vxE 'session|folder|help' | sort)
	assert_contains "$options" host-port
	assert_equal "$(comm -23 - <(cowl explain --schema | jq -r '.properties | keys[]' | sort) <<<"$options")" ''
}

@test "the environment keeps tools' settings and paths, and no token" {
	export RUSTFLAGS=-g MY_TOOL=$PROJECT MY_OTHER=/absent VENDOR=CANARY NPM_CONFIG__AUTH=CANARY NODE_AUTH_TOKEN=CANARY \
		CARGO_REGISTRIES_MINE_TOKEN=CANARY PIP_INDEX_URL=https://me:CANARY@mirror.test/simple TMPDIR=$OUTSIDE \
		HTTPS_PROXY=http://CANARY.test
	assert_equal "$(jail 'echo $RUSTFLAGS $MY_TOOL $PIP_INDEX_URL $MY_OTHER $TMPDIR; env | grep CANARY || true')" \
		"-g $PROJECT https://mirror.test/simple"
	assert_equal "$(jail --env 'VEND*' --env A=b=c --env ABSENT 'echo $VENDOR $A ${ABSENT-unset}')" 'CANARY b=c unset'
}

@test "no value of a variable is saved or explained" {
	export PASSED=CANARY KEY=CANARY
	user_config '{"env": ["FILED=CANARY"]}'
	jail --env PASSED --env GIVEN=CANARY --secret KEY=mock.test -s one true
	assert_fails grep CANARY "$(session_folder one)/policy.json"
	assert_status 0 cowl explain -s one
	assert_contains "$output" FILED
	assert_lacks "$output" CANARY
}

@test "git commits in the jail though the user signs" {
	make_repo
	git config --global commit.gpgSign true
	git config --global gpg.program false
	jail --env GIT_CONFIG_COUNT=1 --env GIT_CONFIG_KEY_0=user.name --env GIT_CONFIG_VALUE_0=Other \
		'git commit -q --allow-empty -m signed; test "$(git log -1 --format=%an)" = Other'
}
