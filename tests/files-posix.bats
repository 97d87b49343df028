#!/usr/bin/env bats
# A program cannot tell the jail's files from those of a plain disk.
load helpers

PROBES=$BATS_TEST_DIRNAME/aids/posix_probes.py

# same_as_on_disk PROBE: it sees the same as on a plain folder, leaves the same tree for the next run, and does
# not touch the host.
same_as_on_disk() {
	local before expected actual
	python3 -I -S "$PROBES" prepare
	cp -a "$PROJECT" "$OUTSIDE/plain"
	before=$(host_tree)

	expected=$(cd "$OUTSIDE/plain" && python3 -I -S "$PROBES" "$1")
	actual=$(cowl run -q -- python3 -I -S - "$1" <"$PROBES")
	[[ -n $expected ]]
	diff -u <(echo "$expected") <(echo "$actual")
	diff -u <(cd "$OUTSIDE/plain" && host_tree) <(jail_tree)
	assert_equal "$(host_tree)" "$before"
}

@test "rename succeeds and fails as on disk" { same_as_on_disk rename_errors; }
@test "rename takes NOREPLACE and EXCHANGE" { same_as_on_disk rename_flags; }
@test "creating and deleting give the disk's errors" { same_as_on_disk creation_errors; }
@test "link counts follow files and folders" { same_as_on_disk link_counts; }
@test "times keep nanoseconds and move when they should" { same_as_on_disk times; }
@test "inode numbers are stable and distinct" { same_as_on_disk inode_numbers; }
@test "open files outlive their names" { same_as_on_disk nameless_files; }
@test "mappings agree with reads and writes, and outlast their process" { same_as_on_disk mappings; }
@test "locks hold across the first write" { same_as_on_disk locks; }
@test "FIFOs and sockets work" { same_as_on_disk special_files; }
@test "holes, fallocate and SEEK_HOLE work" { same_as_on_disk holes; }
@test "copy_file_range and sendfile work" { same_as_on_disk copy_ranges; }
@test "a folder can be listed while it changes" { same_as_on_disk changing_listing; }
@test "modes allow and refuse as on disk" { same_as_on_disk modes; }
@test "any legal name can be used" { same_as_on_disk names; }
@test "a tree can be deeper than PATH_MAX" { same_as_on_disk deep_tree; }
@test "statfs describes a usable disk" { same_as_on_disk volume; }
@test "inotify reports changes made inside" { same_as_on_disk notifications; }
@test "appends from several processes are all kept" { same_as_on_disk appends; }
@test "a running program is busy, and survives its deletion" { same_as_on_disk programs; }
@test "SQLite shares a WAL between processes" { same_as_on_disk database; }

@test "an untouched file has the host's stat, and keeps its inode number in later runs" {
	mkdir folder
	echo text >folder/file
	local show='stat -c "%i %s %b %h %a %u %g %y %z" folder folder/file' numbers
	assert_equal "$(jail "$show")" "$(sh -c "$show")"

	numbers=$(jail 'echo more >>folder/file; touch new; stat -c %i folder folder/file new')
	assert_equal "$(head -n 2 <<<"$numbers")" "$(stat -c %i folder folder/file)"
	assert_equal "$(jail 'mv folder moved; stat -c %i moved moved/file new')" "$numbers"
}

@test "links and renames cross between the home and the project" {
	mkdir ~/.pnpm-store
	echo blob >~/.pnpm-store/blob
	jail_python 'import os; home = os.path.expanduser("~")
os.link(home + "/.pnpm-store/blob", "linked"); os.rename(home + "/.pnpm-store", "store")'
	assert_lines "$(jail 'echo more >>linked; cat store/blob; stat -c %h linked')" blob more 2
}

@test "a host file's other names show a write, even those first seen in a later run" {
	mkdir far
	echo one >near
	ln near far/name
	jail 'echo two >>near'
	assert_lines "$(jail 'cat far/name')" one two
}

@test "a folder made anew does not bring back its old children" {
	mkdir -p top/middle
	touch top/middle/child
	jail 'rm -r top; mkdir -p top/middle'
	assert_lines "$(jail 'find top')" top top/middle
}
