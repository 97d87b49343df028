#!/usr/bin/env bats
# Kills and full disks cost nothing that was synced.
load helpers
load files

@test "after a kill of everything, synced data is there and the rest is a prefix" {
	local round synced
	for round in 1 2 3; do
		jail_start -s work "mkdir $round; cd $round"'
			i=0; while i=$((i + 1)); do echo $i >$i; [ $((i % 20)) != 0 ] || { sync $i .; echo $i; }; done'
		for _ in $(seq "$round"); do
			synced=$(jail_receive)
		done
		kill_tree "$jail_pid"

		jail -s work "cd $round"'
			count=$(ls | wc -l); [ $count -ge '"$synced"' ]
			[ "$(ls | sort -n)" = "$(seq $count)" ]
			[ "$(cat $(seq '"$synced"'))" = "$(seq '"$synced"')" ]'
		assert_store_is_sound
	done
}

@test "a kill never leaves a file that is saved by rename empty or mixed" {
	printf '%04096d' 0 >saved
	jail_start 'i=0; while i=$((i + 1)); do printf %04096d $i >draft; sync draft; mv draft saved; echo $i; done'
	for _ in 1 2 3 4 5; do
		jail_receive
	done
	kill_tree "$jail_pid"
	assert_matches "$(jail 'cat saved')" '^0{4090}[0-9]{6}$'
	assert_file saved "$(printf '%04096d' 0)"
}

@test "a kill during the first copy of a large file leaves it whole" {
	head -c 60M /dev/urandom >large
	jail_start 'echo starting; echo tail >>large; read -r _'
	jail_receive
	kill_tree "$jail_pid"
	assert_equal "$(jail 'head -c 60M large | cksum')" "$(cksum <large)"
}

@test "when the daemon dies the jail stops with a message, and the session goes on" {
	jail_open
	in_jail 'echo kept >file; sync file'
	kill -KILL "$(daemon_pid)"
	eventually test ! -e "/proc/$jail_pid/cwd"
	jail_wait 125
	assert_matches "$(cat "$jail_errors")" '^cowl: .*(file system|daemon|cowl-fs)'
	assert_equal "$(jail 'cat file')" kept
}

@test "when the launcher is killed the jail and the daemon end too" {
	jail_open
	local daemon
	daemon=$(daemon_pid)
	in_jail 'echo kept >file; sync file'
	kill -KILL "$jail_pid"
	eventually test ! -e "/proc/$daemon/cwd"
	assert_fails jail_receive
	assert_equal "$(jail 'cat file')" kept
}

on_small_disk() { with_mounts 'mkdir -p "$STATE"; mount -t tmpfs -o size=24m,mode=700 none "$STATE"' "$1"; }

fills_with_one_file() {
	make_repo
	output=$(jail 'echo good >good; head -c 99M /dev/zero 2>&1 >flood || echo refused')
	assert_contains "$output" 'No space left on device'
	assert_store_is_sound
	assert_contains "$(cowl diff good)" +good
	cowl apply -m 'Keep the good part' good
	assert_equal "$(git show HEAD:good)" good
	cowl discard
}

@test "a full disk gives ENOSPC, and the session can be reviewed and applied" {
	on_small_disk fills_with_one_file
}

fills_with_small_files() {
	local made
	made=$(jail_python 'import errno, itertools
for n in itertools.count():
    try:
        with open(str(n), "wb", 0) as file:
            assert file.write(b"x" * 40000) == 40000
    except OSError as error:
        assert error.errno == errno.ENOSPC, error
        break
print(n)')
	assert_below 100 "$made"
	cowl apply
	assert_equal "$(find . -size 40000c -type f | wc -l)" "$made"
}

@test "every small file that was written before the disk filled is kept" {
	on_small_disk fills_with_small_files
}

fails_a_first_copy() {
	head -c 40M /dev/urandom >large
	jail_open
	in_jail 'echo more | dd of=large oflag=append conv=notrunc status=none' >"$OUTSIDE/errors" ||
		assert_contains "$(cat "$OUTSIDE/errors")" 'No space left on device'
	assert_equal "$(in_jail 'head -c 40M large | cksum')" "$(cksum <large)"
	in_jail 'echo fits >small'
	jail_wait
	assert_contains "$(changes)" 'added small'
}

@test "a first copy that does not fit leaves the file as it was, and its space free" {
	on_small_disk fails_a_first_copy
}

is_filled_by_another_program() {
	jail_open
	in_jail 'echo early >early; sync early'
	assert_fails cp /dev/zero "$STATE/ballast"
	assert_fails in_jail 'head -c 30M /dev/zero >late'
	rm "$STATE/ballast"
	eventually in_jail 'echo again >late; sync late'
	jail_wait
	assert_lines "$(jail 'cat early late')" early again
}

@test "a session goes on when a disk that another program filled has room again" {
	on_small_disk is_filled_by_another_program
}

@test "the first sync of a new session puts its database and its folder on disk" {
	ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 strace -f -y -o "$OUTSIDE/calls" -e trace=fsync,fdatasync,execve \
		"$COWL" run -q -s work -- sh -c 'echo a >a; sync a; exec true synced'
	local before name
	before=$(sed '/"synced"\]/q' "$OUTSIDE/calls")
	for name in work/journal.db work/journal.db-wal work/policy.json work sessions; do
		assert_contains "$before" "/$name>"
	done
}

discards_with_no_room() {
	jail -s work 'echo text >kept'
	assert_fails cp /dev/zero "$STATE/ballast"
	cowl discard
	assert_fails cp /dev/zero "$STATE/more-ballast"
	cowl undo
	rm "$STATE"/*ballast
	assert_equal "$(jail -s work 'cat kept')" text
}

@test "a session that was discarded on a full disk can be brought back" {
	on_small_disk discards_with_no_room
}

@test "a kill while the jail is being built leaves no process, and the session free" {
	local call
	for call in recvmsg:when={1,2,3} wait4:when=1; do
		# strace ends with the last process, however far that has strayed.
		ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 run timeout -s KILL 30 \
			strace -f -o /dev/null -e "inject=${call/:/:signal=KILL:}" "$COWL" run -q -s work true
		assert_equal "$(pgrep -c '^cowl' || true)" 0
		jail -s work true
	done
}
