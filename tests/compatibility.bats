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

@test "a session stored in format 1" {
	make_fixture_host
	jail -s fixture true
	folder=$(echo "$STATE"/projects/*/sessions/fixture)
	rm -rf "${folder:?}"/*
	cp -r --no-preserve=mode "$FIXTURE"/stored/. "$folder"
	sed -i "s|@HOME@|$HOME|g" "$folder/policy.json"
	assert_whole
}

@test "a session exported in format 1" {
	make_fixture_host
	cowl import "$FIXTURE/exported.cowl"
	assert_whole
}
