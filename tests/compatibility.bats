# Sessions that earlier versions stored and exported open whole.
# shellcheck disable=SC2016

load helpers
load fixtures/host

FIXTURE=$BATS_TEST_DIRNAME/fixtures/format-1

assert_whole() {
	assert_equal "$(json '"\(.seq) \(.op) \(.path // "-") \(.command[0] // "-")"' log)" "$(cat "$FIXTURE/journal.txt")"
	assert_equal "$(json '.commits[].subject' status)" 'Spell two'
	assert_equal "$(changes home)" 'modified ~/.toolrc'

	cowl fork earlier middle
	assert_lines "$(jail -s earlier --read ~/.toolrc 'ls; wc -l <large; cat ~/.toolrc')" deleted folder large numbers.txt 14000 '# the user'
	assert_equal "$(jail -s fixture 'stat -c %h twin')" 2
	cowl discard -s earlier

	cowl apply -s fixture --all --allow-risky -m 'The rest'
	assert_lines "$(git log --format=%s; git status --short)" 'The rest' 'Spell two' 'First commit'
	assert_equal "$(cat link)" "$(echo LINE; yes line | head -n 13999; echo last)"
	assert_lines "$(sed -n 2p numbers.txt; cat moved/inner twin ~/.toolrc $'odd\377')" two moved tool '# the user' '# the agent' odd
	assert_absent deleted folder dropped
	test -x tool
}

put_stored_session() {
	folder=$(echo "$STATE"/projects/*/sessions/fixture)
	rm -rf "${folder:?}"/*
	cp -r --no-preserve=mode "$FIXTURE"/stored/. "$folder"
	sed -i "s|@HOME@|$HOME|g" "$folder/policy.json"
}

@test "a session stored in format 1" {
	make_fixture_host
	jail -s fixture true
	put_stored_session
	assert_whole
}

@test "the turn checkpoints of format 1 become turns" {
	make_fixture_host
	jail -s fixture true
	put_stored_session
	sqlite3 "$folder/journal.db" "UPDATE journal SET detail = 'turn-1' WHERE detail = 'middle';
		INSERT INTO journal (seq, time, op, detail) SELECT seq + key, 0, 'checkpoint', value
			FROM counters, json_each('[\"turn-02\", \"turn-4\", \"turn-3\", \"turn-5th\"]');
		UPDATE counters SET seq = seq + 4"
	assert_equal "$(json '[.turns[].number]' turns)" '[1,4]'
	assert_contains "$(cowl diff --turn 4)" +++
	assert_equal "$(cowl diff --binary --turn 4)" "$(cowl diff --binary --from turn-1 --to turn-4)"
	assert_equal "$(json .name checkpoint --turn)" turn-5
}

@test "a migration from format 1 that is killed, or finds the disk full, at any write loses nothing" {
	local fault step
	make_fixture_host
	jail -s fixture true
	for fault in signal=KILL error=ENOSPC; do
		for ((step = 1; ; step += 3)); do
			put_stored_session
			ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 run strace -f -o "$OUTSIDE/calls" -e trace=pwrite64 \
				-e "inject=pwrite64:$fault:when=$step+" "$COWL" checkpoint --list
			assert_equal "$(cowl log --json | wc -l)" "$(wc -l <"$FIXTURE/journal.txt")"
			assert_lines "$(sqlite3 "$folder/journal.db" 'pragma integrity_check; pragma user_version')" ok 2
			(($(grep -c pwrite64 "$OUTSIDE/calls") >= step)) || break
		done
		((step > 10))
	done
	assert_whole
}

@test "a session in format 1 goes on, and its layers can be pruned" {
	make_fixture_host
	jail -s fixture true
	put_stored_session
	jail -s fixture --disk 2M 'cp large copy; for n in 1 2 3 4 5 6; do head -c 500K /dev/zero >filler; rm filler; done
		printf LINE | dd of=large conv=notrunc status=none; cmp large copy; rm copy'
	assert_lines "$(jail -s fixture 'LC_ALL=C sort large | uniq -c | xargs')" '1 LINE 1 last 13999 line'
	cowl doctor >/dev/null
}

@test "a session that an older cowl is running is left as it is" {
	jail_open
	in_jail 'echo text >file; sync file'
	sqlite3 "$(session_folder)/journal.db" 'pragma user_version = 1'
	assert_status 1 cowl status
	assert_contains "$output" 'running under an older cowl'
	assert_equal "$(sqlite3 "$(session_folder)/journal.db" 'pragma user_version')" 1
}

@test "a session exported in format 1" {
	make_fixture_host
	cowl import "$FIXTURE/exported.cowl"
	assert_whole
}
