#!/usr/bin/env bats
# Several sessions in one project: which one a run takes, which is current, and what each remembers.
# shellcheck disable=SC2016

load helpers

# Such as "a:running* b:stopped", where the star marks the current one.
sessions() { json '[.sessions[] | "\(.name):\(.state)\(if .current then "*" else "" end)"] | join(" ")' list; }

@test "a run beside a running session leaves that current, and says how to join it" {
	jail_open -s agent
	in_jail 'echo a >a'
	assert_status 0 cowl run -- touch side
	assert_contains "$output" 'to join it instead: cowl exec -s agent'
	assert_matches "$output" "'cowl discard -s [a-z-]+' drops them"
	assert_status 0 cowl run -s other -- true
	assert_contains "$output" "'-s other' picks this one"
	cowl export -s other -o "$OUTSIDE/exported"
	assert_contains "$(cowl import "$OUTSIDE/exported" 2>&1)" "'cowl status -s other-2'"
	cowl discard -s other
	assert_contains "$(cowl undo 2>&1)" "'agent' is running"
	assert_equal "$(changes)" 'added a'
	jail_wait
	jail -s other true
	assert_contains "$(sessions)" 'other:stopped*'
}

@test "the commands that cowl suggests name a session that is not the current one" {
	make_repo
	jail -s other "echo \"'cowl status'\" >a; echo h >~/.toolrc"
	jail -s main true
	assert_contains "$(cowl status -s other)" "'cowl apply --home -s other'"
	assert_contains "$(cowl diff -s other --color always)" "'cowl status'"
	assert_lacks "$(cowl exec -s other cowl rollback nowhere 2>&1)" ' -s '
	assert_matches "$(cowl rollback -s other start 2>&1)" "'cowl rollback [0-9]+ -s other' undoes this"
	assert_lacks "$(cowl rollback -s main start 2>&1)" ' -s '
}

@test "agents on branches get sessions of those names, and the first stays current" {
	make_repo
	jail_open --branch parser
	jail_open --branch lexer
	assert_equal "$(sessions)" 'lexer:running parser:running*'
	jail --branch topic/x true
}

@test "work after an apply makes a session pending again, also through an open file and after a kill" {
	make_repo
	jail_open -s w
	in_jail 'echo a >a'
	cowl apply -m one
	jail_wait
	assert_equal "$(sessions)" 'w:applied*'
	jail -s w 'cat a'
	assert_equal "$(sessions)" 'w:applied*'

	jail_open -s w
	in_jail 'exec 7>b; echo b >&7'
	cowl apply -m two
	in_jail 'echo more >&7; sync b'
	kill_tree "$jail_pid"
	assert_lines "$(jail 'cat b')" b more
	assert_equal "$(sessions)" 'w:stopped*'
}

@test "a --write root lasts until it is withdrawn" {
	mkdir "$OUTSIDE/lib"
	echo l >"$OUTSIDE/lib/l"
	jail --write "$OUTSIDE/lib" "echo n >$OUTSIDE/lib/n"
	jail "echo m >$OUTSIDE/lib/m"
	assert_lines "$(jail "cat $OUTSIDE/lib/*")" l m n
	assert_absent "$OUTSIDE/lib/m"
	jail --read "$OUTSIDE/lib" true
	assert_fails jail "cat $OUTSIDE/lib/l"

	jail --write "$OUTSIDE/lib" true
	cowl deny "$OUTSIDE/lib"
	assert_fails jail "cat $OUTSIDE/lib/l"
	assert_fails jail --new "cat $OUTSIDE/lib/l"

	jail --write "$OUTSIDE/lib" true
	rm -r "${OUTSIDE:?}/lib"
	jail true
}

@test "an option that names one thing is refused if it names two" {
	jail -s a true
	jail -s b true
	assert_status 2 cowl discard -s a --session=b
	assert_contains "$output" "got 'a' and 'b'"
	assert_status 125 jail --branch a --branch b true
	cowl status -s a -s a
	assert_equal "$(sessions)" 'a:stopped b:stopped*'
}

@test "switch chooses the session, also for apply" {
	make_repo
	jail -s one 'echo 1 >a'
	jail -s two 'echo 2 >b'
	assert_status 2 cowl apply -m x
	assert_status 1 cowl switch three
	cowl switch one
	cowl apply -m x
	assert_equal "$(sessions)" 'one:applied* two:stopped'
}

@test "a renamed session keeps its undo, and frees its name" {
	make_repo
	jail -s one 'echo 1 >a'
	cowl apply -m x
	cowl fork one-more
	assert_status 1 cowl rename one-more
	assert_status 2 cowl rename ../x
	cowl rename best
	assert_fails cowl status -s one
	assert_contains "$(cowl undo)" "'best'"
	assert_equal "$(changes)" 'added a'
	jail -s one 'test ! -e a'
	assert_equal "$(sessions)" 'best:stopped one:stopped* one-more:stopped'
}

@test "a running session can be renamed, and goes on whole" {
	make_repo
	jail_open -s one
	in_jail 'echo 1 >a'
	cowl rename two
	cowl rename three
	assert_equal "$(sessions)" 'three:running*'
	assert_contains "$(in_jail 'echo 2 >b; cowl status')" 'Session three'
	cowl allow mock.test
	in_jail 'getent hosts mock.test'
	assert_status 1 cowl fork one
	assert_contains "$output" 'until the run'
	cowl rename two
	assert_equal "$(cowl exec -- cat b)" 2
	jail_wait
	jail_open
	assert_fails cowl status -s one
	assert_lines "$(changes)" 'added a' 'added b'
}

@test "a run that is renamed ends with its summary, and with --rm is thrown away" {
	mkfifo "$OUTSIDE/go"
	cowl run --rm -s one -- sh -c 'touch a; read -r _' 0<>"$OUTSIDE/go" 2>"$OUTSIDE/said" &
	eventually cowl exec -s one -- test -e a
	cowl rename -s one two
	echo >"$OUTSIDE/go"
	wait $!
	assert_contains "$(cat "$OUTSIDE/said")" 'two is thrown away'
	assert_equal "$(sessions)" ''
	cowl undo
	assert_equal "$(changes)" 'added a'
}

@test "explain and allow tell a variable from a host" {
	export SOME_SETTING=made-up
	assert_status 0 cowl explain SOME_SETTING '$TOKEN'
	assert_contains "$output" '--env SOME_SETTING '
	assert_contains "$output" 'TOKEN is not set'
	assert_lacks "$output" made-up
	assert_equal "$(json .passed explain --env 'SOME_*' SOME_SETTING; json .passed explain PATH)" $'true\ntrue'
	assert_contains "$(cowl explain --secret SOME_SETTING=mock.test SOME_SETTING)" placeholder
	assert_equal "$(json .host explain intranet)" intranet
	assert_contains "$(Editor=1 cowl explain Editor)" '--env Editor '
	assert_status 2 cowl allow --save SOME_SETTING
}

@test "no advice opens a folder of keys, whatever was refused in it" {
	mkdir -p ~/.ssh ~/.aws ~/.config/gh
	touch ~/.ssh/{id_ed25519,config} ~/.aws/credentials ~/.config/gh/hosts.yml
	assert_status 0 cowl run -- sh -c 'cat ~/.ssh/id_ed25519 ~/.ssh/config ~/.aws/credentials ~/.config/gh/hosts.yml; ls ~/.ssh; true'
	assert_matches "$output" 'denied .*\.ssh'
	assert_lacks "$output" --read
	assert_lacks "$output" 'cowl allow'
	assert_contains "$(jail 'cowl news')" "cowl request $HOME/.ssh/FILE "
	assert_matches "$(cowl explain ~/.ssh)" "'cowl allow ~/.ssh/FILE'.*--read ~/.ssh/FILE"
}

@test "diff --against leads from one session's files to the other's" {
	echo gone >gone
	make_repo
	jail -s one 'echo first >a; echo same >b; rm gone; sed -i s/^3$/three/ numbers.txt; git add -A; git commit -qm x'
	cowl fork two
	jail -s one 'echo AAAA >c; echo h >~/h'
	jail_open -s two
	in_jail 'echo BBBB >c; echo second >a; git checkout -q HEAD~ gone; chmod +x b; printf "\0" >bin'
	assert_lines "$(json '.changes[] | "\(.change) \(.path)"' diff --against one)" \
		'modified a' 'mode b' 'added bin' 'modified c' 'added gone'
	assert_matches "$(cowl diff --against one c)" $'-AAAA\n\\+BBBB$'
	assert_contains "$(cowl diff --against one --home)" -h
	assert_status 2 cowl diff --against two
	assert_status 1 cowl diff --against none

	cowl diff --against one --binary >"$OUTSIDE/patch"
	jail -s one 'git apply' <"$OUTSIDE/patch"
	assert_equal "$(cowl diff --against one)" ''
	jail -s three true
	assert_contains "$(cowl diff --against three numbers.txt)" +three
}

@test "paths that are printed in a subfolder can be pasted, and those in JSON start at the root" {
	mkdir -p src/deep lib
	touch lib/old
	make_repo
	cd src
	assert_status 0 cowl run -- sh -c 'echo one >./-n; echo two >deep/b; echo 21 >>../numbers.txt; mv ../lib/old ../lib/new; touch ../.envrc'
	assert_contains "$output" '! ../.envrc'
	assert_status 0 cowl status
	assert_contains "$output" ' ../lib/old -> ../lib/new'
	for path in ./-n deep/b ../numbers.txt; do
		assert_contains "$output" " $path"
		assert_contains "$(cowl log)" " $path"
		assert_contains "$(cowl diff "$path")" @@
	done
	cowl note ../numbers.txt:1 Why
	assert_equal "$(cowl note --list)" '../numbers.txt:1  Why'
	assert_contains "$(cowl diff deep/b)" 'b/src/deep/b'
	assert_contains "$(changes; json .path log)" 'added src/deep/b'
	assert_matches "$(jail 'cd deep; cowl status; cowl diff ../../numbers.txt')" ' \.\./\.\./numbers.txt.* b.*\+21'
	assert_contains "$(cowl apply -m x deep/b)" ../numbers.txt
}
