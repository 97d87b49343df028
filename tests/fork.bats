# Forks, inherited caches and gc.
# shellcheck disable=SC2016

load helpers

sessions() { find "$STATE" -mindepth 2 -path '*/sessions/*' -prune -printf '%f\n' | sort; }

@test "a fork shares content, goes its own way and outlives its parent" {
	jail -s parent 'echo small >a; head -c 1000000 /dev/urandom >big; cp big copy'
	cowl fork child
	assert_equal "$(json .session status)" parent
	assert_equal "$(find "$(session_folder child)/content" -type f -links 1)" ''

	jail -s child 'echo child | tee -a a >>big'
	jail -s parent 'echo parent | tee -a a >>big'
	assert_lines "$(jail -s parent 'cat a; tail -c 7 big')" small parent parent
	cowl discard -s parent
	cowl gc --all
	assert_lines "$(jail -s child 'cat a; tail -c 6 big; cmp -n 1000000 big copy')" small child child
}

@test "a fork of a running session can start from a point, and has the history" {
	jail_open -s parent
	in_jail 'exec 7>log; echo one >&7'
	cowl checkpoint first
	in_jail 'echo two >&7'
	cowl fork now
	cowl fork earlier first
	in_jail 'echo three >&7'
	assert_lines "$(jail -s now 'echo fork >>log; cat log')" one two fork
	assert_equal "$(jail -s earlier 'cat log')" one
	assert_lines "$(in_jail 'cat log')" one two three
	jail_wait
	cowl rollback -s now first
	assert_equal "$(jail -s now 'cat log')" one
}

@test "a fork that cannot be made leaves nothing" {
	jail -s one 'touch a'
	assert_status 1 cowl fork one
	assert_status 1 cowl fork two nowhere
	assert_status 2 cowl fork ../two
	assert_equal "$(sessions)" one
}

@test "a new session inherits the download caches and nothing else" {
	mkdir -p ~/.npm/_cacache
	echo host >~/.npm/_cacache/old
	jail 'cd; mkdir -p .npm/_cacache/a/b .cache/pip; echo pkg >.npm/_cacache/a/b/c; seq 100000 >.cache/pip/wheel
		sh -c "echo more >>.cache/pip/wheel"; touch .profile project/file'
	check='cd; cat .npm/_cacache/old .npm/_cacache/a/b/c; tail -n 2 .cache/pip/wheel; ls -A project; test ! -e .profile'
	assert_lines "$(jail --new "$check")" host pkg 100000 more
	assert_lines "$(jail --new -s last "$check")" host pkg 100000 more
	assert_equal "$(changes)" ''
	jail --new --profile strict 'test ! -e ~/.cache/pip'
	for session in $(json '.sessions[].name' list | grep -vx last); do cowl discard -s "$session"; done
	cowl gc --all
	assert_lines "$(jail -s last "$check")" host pkg 100000 more
	assert_absent ~/.cache/pip ~/.npm/_cacache/a
}

@test "gc waits a week for a discarded session, so that undo works" {
	jail -s kept 'echo work >a'
	cowl discard
	cowl gc
	cowl undo
	assert_equal "$(changes)" 'added a'

	cowl discard
	folder=$(session_folder '*-kept')
	mv "$folder" "${folder%/*}/$(date -d '8 days ago' +%s%N)-kept"
	assert_equal "$(json '.removed[].session' gc --dry-run)" kept
	assert_equal "$(cd / && json '.removed[].session' gc)" kept
	assert_equal "$(session_folder)" ''
}

@test "gc takes an applied session only if nothing of worth is left in it" {
	printf '%s\n' node_modules notes.private >.gitignore
	make_repo
	for work in 'spent:mkdir node_modules; touch node_modules/x' 'ignored:echo a >notes.private' 'home:echo a >~/.toolrc' \
		'stash:echo a >>numbers.txt; git stash -q'; do
		jail -s "${work%%:*}" "${work#*:}; touch ${work%%:*}"
		cowl apply -s "${work%%:*}" -m work
	done
	jail -s pending 'touch pending'
	cowl gc
	assert_lines "$(sessions)" home ignored pending spent stash
	cowl gc --all
	assert_lines "$(sessions)" home ignored pending stash
}

@test "gc takes an empty session, but not a named or the current one, nor one whose history holds work" {
	echo node_modules >.gitignore
	make_repo
	empty=$(jail 'mkdir node_modules; touch node_modules/x; printenv COWL_SESSION')
	jail -s named true
	jail --new 'echo a >a'
	cowl rollback start
	jail --new 'echo a >a'
	jail 'rm a'
	jail --new true
	assert_equal "$(json '.removed[]' gc)" ''
	assert_equal "$(json '.removed[] | .session + " " + .state' gc --all)" "$empty empty"
}
