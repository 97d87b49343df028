#!/usr/bin/env bats
# Inode numbers repeat across devices, as in btrfs subvolumes, and a device's number changes at a boot.
# shellcheck disable=SC2016
load helpers
load files

# Each tmpfs counts inodes from the start, so 'a/file' and 'b/file' differ only in device and content.
with_twin_files() {
	with_mounts 'for name in a b; do
		mkdir $name; mount -t tmpfs none $name; echo $name >$name/file; ln $name/file $name/link; touch -d @1 $name/file
	done' "$1"
}

keeps_linked_files_apart() {
	assert_equal "$(stat -c %i a/file)" "$(stat -c %i b/file)"
	assert_lines "$(jail 'echo more >>a/file; cat b/link')" b
	assert_lines "$(jail 'cat b/file a/link')" b a more
	assert_lines "$(changes)" 'modified a/file' 'modified a/link'
	jail 'echo other >>b/file'
	cowl apply
	assert_lines "$(cat a/link b/link)" a more b other
}

@test "linked files on two devices that share an inode number stay apart" {
	with_twin_files keeps_linked_files_apart
}

@test "a session goes on after its device got another number" {
	head -c 5M /dev/urandom | tee "$OUTSIDE/expected" >large
	echo text >file
	ln file link
	jail 'mv large moved; echo more >>file'
	sqlite3 "$(session_folder)/journal.db" 'UPDATE nodes SET host_dev = host_dev + 1; UPDATE node_history SET host_dev = host_dev + 1'
	ln large "$OUTSIDE/another-name"
	assert_lines "$(jail 'cat link; cksum <moved')" text more "$(cksum <large)"
	cowl apply
	cmp moved "$OUTSIDE/expected"
	assert_lines "$(cat link)" text more
}
