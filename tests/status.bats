#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2088
# status, list and the summary of a run.

load helpers
load network

ignored() { json '.changes | sort_by(.path)[] | select(.ignored) | .path' status; }
conflicts() { json '.changes | sort_by(.path)[] | select(.conflict) | .path' status; }

@test "status names each kind of change once, and nothing that came to nothing" {
	mkdir folder
	for name in edited gone moved tool same swapped folder/inner; do seq 5 >"$name"; done
	make_repo
	jail 'echo 6 >>edited; rm gone; mv moved arrived; echo 6 >>arrived; chmod +x tool; seq 5 >same
		rm swapped; ln -s edited swapped; mv folder renamed; mkdir -p empty full; touch full/new; touch t; rm t'
	assert_lines "$(changes)" 'renamed arrived' 'modified edited' 'added empty' 'added full/new' 'deleted gone' \
		'renamed renamed/inner' 'type swapped' 'mode tool'
	assert_equal "$(json '.changes[] | select(.path == "arrived") | .from' status)" moved
	assert_contains "$(cowl status)" 'tool  (mode 644 -> 755)'
}

@test "a move out of sight of git is a deletion" {
	echo '*.bak' >.gitignore
	make_repo
	jail 'mv numbers.txt numbers.bak'
	assert_lines "$(changes)" 'added numbers.bak' 'deleted numbers.txt'
}

@test "ignored files are those that git would ignore after the session" {
	mkdir -p ~/.config/git
	echo '*.global' >~/.config/git/ignore
	make_repo
	echo '*.private' >.git/info/exclude
	cat >script <<-'END'
		printf '%s\n' '*.log' '!keep.log' /top 'out/' 'a/**/z' '\#hash' 'space\ ' '[xy].o' '!out/back' >.gitignore
		mkdir -p sub/out a/b/c out deep; printf '!*.log\r\nlocal\r\n' >sub/.gitignore
		touch a.log keep.log sub/b.log top sub/top out/back sub/out/x deep/out a/z a/b/c/z '#hash' 'space ' x.o z.o
		touch local sub/local f.global f.private
	END
	jail 'sh script'
	assert_equal "$(ignored)" "$(jail 'git ls-files -oi --exclude-standard | LC_ALL=C sort')"
	assert_equal "$(ignored | wc -l)" 12
}

@test "a tracked file is never ignored, and nothing is outside a repository" {
	printf '*.txt\n' >.gitignore
	jail 'touch a.txt'
	assert_equal "$(ignored)" ''
	cowl discard
	git init -q
	echo 1 >tracked.txt
	git add -f . && git commit -qm first
	jail 'echo 2 >tracked.txt; touch a.txt forced.txt; git add -f forced.txt; git commit -qm forced'
	assert_equal "$(ignored)" a.txt
}

@test "dependency folders fold, but sources in a folder of such a name do not" {
	echo node_modules >.gitignore
	make_repo
	jail 'mkdir -p node_modules/a/.vscode __pycache__; seq 3 >node_modules/a/i.js; touch __pycache__/source
		touch node_modules/a/.vscode/tasks.json'
	assert_status 0 cowl status
	assert_contains "$output" 'node_modules/  2 files, 6 B'
	assert_contains "$output" __pycache__/source
	assert_lacks "$output" i.js
	assert_lacks "$output" Risky
	assert_contains "$(cowl status --all)" node_modules/a/i.js
	assert_lines "$(ignored)" node_modules/a/.vscode/tasks.json node_modules/a/i.js
}

@test "a conflict is a host edit that does not merge" {
	mkdir linked
	for name in apart clash deleted-here deleted-there same; do seq 20 >"$name"; done
	jail 'sed -i s/^2$/session/ apart clash deleted-there same; rm deleted-here; echo a >both; touch linked/new'
	sed -i 's/^19$/mine/' apart deleted-here
	sed -i 's/^2$/mine/' clash
	sed -i 's/^2$/session/' same
	rm deleted-there
	echo b >both
	rmdir linked
	ln -s "$OUTSIDE" linked
	assert_lines "$(conflicts)" both clash deleted-here deleted-there linked linked/new
	assert_contains "$(cowl status)" 'apart  (merges with your edit)'
}

@test "no output shows a hidden file or the token of a mixed one" {
	echo KEY=hidden-value >.env
	printf 'fund=false\n//example.test/:_authToken=token-value\n' >~/.npmrc
	jail 'echo KEY=test >.env; echo audit=false >>~/.npmrc'
	sed -i s/fund/save/ ~/.npmrc
	assert_contains "$(conflicts)" .env
	all=$(cowl status && cowl diff --all --binary && cowl diff --all --json && cowl review --html -)
	assert_contains "$all" +audit=false
	assert_lacks "$all" hidden-value
	assert_lacks "$all" token-value
}

@test "a name that is not UTF-8 keeps its bytes in JSON" {
	jail 'touch "$(printf "a\377b")"'
	assert_equal "$(json '.changes[0].path_base64' status)" "$(printf 'a\377b' | base64)"
	assert_contains "$(cowl status)" 'a\xffb'
}

@test "with no session there is nothing to show, but a wrong name is an error" {
	assert_equal "$(json '[.session, .changes]' status)" '[null,[]]'
	assert_status 0 cowl diff
	assert_status 0 cowl list
	assert_contains "$output" 'no sessions'
	assert_status 1 cowl status -s missing
	assert_contains "$output" missing
	assert_absent "$STATE"
}

@test "list gives each session's state and changes, for one project or all" {
	jail -s first 'touch a b ~/.c'
	jail_open -s second
	mkdir ../other
	(cd ../other && jail -s third 'touch d')
	assert_lines "$(json '.sessions[] | "\(.name) \(.state) \(.current) \(.changes) \(.other_changes)"' list)" \
		'first stopped false 2 1' 'second running true 0 0'
	assert_matches "$(cowl list)" 'first +stopped +just now +2 changes \(\+1\) +[0-9.]+ kB'
	assert_equal "$(json '[.sessions[].name] | sort' list --all)" '["first","second","third"]'
	jail_wait
}

@test "a run ends with what changed, what was refused and how to allow it" {
	echo node_modules >.gitignore
	make_repo
	echo KEY=1 >.env
	assert_status 0 cowl run -s work -- sh -c 'sed -i s/^2$/two/ numbers.txt; git commit -qam two; seq 3 >new
		mkdir node_modules; touch node_modules/a; tee ~/.bashrc <new; cat .env; getent hosts other.test; true'
	assert_contains "$output" 'work holds your changes; nothing on your disk has changed'
	assert_contains "$output" 'project  2 files  +4 -1   1 commit   (and 1 ignored file in node_modules/)'
	assert_contains "$output" "1 file   ! ~/.bashrc runs at every shell start; written by 'tee "
	assert_contains "$output" 'denied   .env, other.test'
	assert_contains "$output" 'to allow --allow other.test'
	assert_lacks "$output" '[r]eview'

	assert_status 0 cowl run -- true
	assert_contains "$output" 'project  2 files'
	assert_lacks "$output" denied
}

@test "a run ends with the hosts that it reached, each once" {
	serve 8080
	assert_status 0 cowl run --allow mock.test:8080 --allow other.test:8081 -- \
		sh -c "$GET get mock.test:8080; get mock.test:8080; get other.test:8081"
	assert_equal "$(grep reached <<<"$output")" '  reached  mock.test:8080'

	assert_status 0 cowl run -- true
	assert_lacks "$output" reached
}
