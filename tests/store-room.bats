#!/usr/bin/env bats
# The store's size follows what the session holds and the history that its budget allows, and a write that finds
# no room is never lost in silence.
# shellcheck disable=SC2016
load helpers
load files

content_kilobytes() { du -sk "$(session_folder)/content" | cut -f1; }

@test "deleting small files under --disk gives their room back, and those between them stay whole" {
	run cowl run -q --disk 6M -- python3 -I -S -c 'import itertools, os
try:
    for n in itertools.count():
        with open(str(n), "wb", 0) as file:
            file.write(bytes([n % 256]) * 20000)
except OSError:
    pass
for name in range(n + 1):
    if name % 8 and os.path.exists(str(name)):
        os.unlink(str(name))
open("after", "wb").write(b"x" * (4 << 20))'
	assert_equal "$status" 0
	assert_contains "$output" 'limit of --disk'
	assert_equal "$(jail_python 'print(all(open(str(n), "rb").read() == bytes([n]) * 20000 for n in range(0, 200, 8)))')" True
	assert_equal "$(jail 'wc -c <after')" $((4 << 20))
}

@test "tiny files give their room back too, and what a checkpoint or a running command needs stays" {
	echo host >host
	jail 'echo marked >marked'
	cowl checkpoint first
	run jail_python --disk 600K 'import itertools, os, shutil
os.unlink("marked")
os.makedirs("outer/inner"); open("outer/inner/moved", "w").write("moved"); os.rename("outer/inner/moved", "moved")
shutil.rmtree("outer")
open("new", "w").write("new"); os.rename("new", "host"); os.unlink("host")
counts = []
for _ in range(4):
    os.mkdir("d")
    try:
        for n in itertools.count():
            with open(f"d/{n}", "wb", 0) as file:
                file.write(b"x" * 100)
    except OSError:
        counts.append(n)
    shutil.rmtree("d")
open("after", "w").write("after")
assert min(counts) > 1000, counts'
	assert_equal "$status" 0
	assert_below "$(du -k "$(session_folder)/journal.db" | cut -f1)" 1200
	assert_contains "$(cowl log)" 'dropped for room'
	assert_equal "$(sqlite3 "$(session_folder)/journal.db" 'SELECT count(*) FROM journal WHERE command NOT IN (SELECT id FROM commands)')" 0
	assert_lines "$(changes)" 'added after' 'deleted host' 'added moved'
	cowl export -o "$OUTSIDE/exported"
	cowl discard
	cowl import "$OUTSIDE/exported"
	assert_contains "$(cowl rollback "$(json 'select(.op == "rename") | .seq' log | tail -n 1)" 2>&1)" 'dropped for room'
	cowl rollback "$(json 'select(.op == "rename") | .seq' log | head -n 1)"
	assert_equal "$(jail 'ls outer/inner')" moved
	cowl rollback first
	assert_lines "$(jail 'cat *')" host marked
}

@test "overwriting parts of a file again and again never fills --disk, and a checkpoint keeps its version" {
	local pass='import os, random, sys
random.seed(sys.argv[2])
fd = os.open(sys.argv[1], os.O_RDWR)
for _ in range(40):
    os.pwrite(fd, random.randbytes(16384), random.randrange(1 << 20))'
	head -c 1M /dev/urandom | tee file >"$OUTSIDE/model"
	echo "$pass" >pass.py
	jail 'python3 -I -S pass.py file 0'
	cowl checkpoint first
	python3 pass.py "$OUTSIDE/model" 0
	cp "$OUTSIDE/model" "$OUTSIDE/first"
	jail --disk 6M 'for n in $(seq 16); do python3 -I -S pass.py file $n || exit; done'
	for n in $(seq 16); do python3 -I -S pass.py "$OUTSIDE/model" "$n"; done
	assert_equal "$(jail 'cksum <file')" "$(cksum <"$OUTSIDE/model")"
	cowl export -o "$OUTSIDE/exported"
	cowl discard
	cowl import "$OUTSIDE/exported"
	assert_equal "$(jail 'cksum <file')" "$(cksum <"$OUTSIDE/model")"
	cowl rollback first
	assert_equal "$(jail 'cksum <file')" "$(cksum <"$OUTSIDE/first")"
}

@test "two commands that take turns at one file cost what they write, and only the latest turns are kept" {
	head -c 1M /dev/zero >file
	jail_python 'import os
fd = os.open("file", os.O_RDWR)
a, b = os.pipe(), os.pipe()
os.write(a[1], b"x")
child = os.fork() == 0
mine, theirs = (a, b) if child else (b, a)
for n in range(2500):
    os.read(mine[0], 1)
    os.pwrite(fd, bytes([n % 256]) * 4096, n % 256 * 4096)
    os.write(theirs[1], b"x")
if not child: os.wait()'
	assert_below "$(content_kilobytes)" 12000
	assert_below "$(find "$(session_folder)/content" -type f | wc -l)" 5
	assert_equal "$(jail_python 'print(open("file", "rb").read() == b"".join(bytes([n]) * 4096 for n in range(256)))')" True
	assert_contains "$(cowl rollback "$(json 'select(.op == "write") | .seq' log | sed -n 100p)" 2>&1)" 'could not go back'
}

@test "allocating space that a file already has adds nothing" {
	head -c 5M /dev/urandom >host
	jail 'fallocate -l 5M own'
	local before
	before=$(content_kilobytes)
	jail 'for n in 1 2 3; do fallocate -l 5M own; fallocate -l 5M host; done'
	assert_equal "$(content_kilobytes)" "$before"
	assert_equal "$(changes)" 'added own'
}

@test "pages written through mmap past --disk fail the run, and a joined one, but no later one" {
	local program='import mmap, os
fd = os.open("mapped", os.O_RDWR | os.O_CREAT)
os.ftruncate(fd, 3 << 20)
mmap.mmap(fd, 0)[:] = b"x" * (3 << 20)'
	assert_status 125 jail_python --rm --disk 1M "$program"
	assert_contains "$output" "'mapped' through mmap were refused"
	jail_open -s work --disk 1M
	assert_status 125 jail_python -s work "$program"
	assert_contains "$output" "'mapped' through mmap were refused"
	jail -s work true
	jail_wait 125
}

@test "a reader keeps the version that it is reading while the jail needs room" {
	jail_open --disk 8M
	in_jail 'yes abcdefg | head -c 3M >file'
	local reader line
	exec {reader}< <(cowl export -o -)
	read -r -u "$reader" line
	in_jail 'rm file; head -c 6M /dev/zero >other 2>/dev/null || rm other'
	cat <(printf '%s\n' "$line") - <&"$reader" >"$OUTSIDE/exported"
	eventually in_jail 'head -c 6M /dev/zero >other'
	jail_wait
	cowl discard
	cowl import "$OUTSIDE/exported"
	assert_equal "$(jail 'cksum <file')" "$(yes abcdefg | head -c 3M | cksum)"
}

@test "after a kill, a file that was overwritten in place agrees with the files made meanwhile" {
	local round
	for round in 1 2 3; do
		jail_start -s work "mkdir $round; cd $round"'; exec python3 -I -S -c "import itertools, os
fd = os.open(\"counter\", os.O_RDWR | os.O_CREAT)
os.write(fd, b\"%09d\" % 0)
os.fsync(fd)
for n in itertools.count(1):
    os.mkdir(str(n))
    os.pwrite(fd, b\"%09d\" % n, 0)
    if n == 300: print(flush=True)"'
		jail_receive
		kill_tree "$jail_pid"
		assert_matches "$(jail -s work "cd $round"'; echo $(($(ls | wc -l) - 1 - $(expr $(cat counter) + 0)))')" '^[01]$'
	done
}

on_small_disk() { with_mounts 'mkdir -p "$STATE"; mount -t tmpfs -o size=8m,mode=700 none "$STATE"' "$1"; }

deletes_on_a_nearly_full_disk() {
	mkdir node_modules
	(cd node_modules && seq -f %0200g 3000 | xargs touch)
	jail 'echo precious >work'
	head -c 6500K /dev/zero >"$STATE/ballast"
	output=$(jail 'rm -r node_modules 2>/dev/null || ls node_modules | wc -l' 2>&1)
	assert_contains "$output" 'filled up'
	assert_lacks "$output" lost
	assert_equal "$(jail 'ls node_modules | wc -l' 2>/dev/null)" "$(head -n 1 <<<"$output")"
	cowl apply work
	assert_file work precious
	assert_fails cp /dev/zero "$STATE/more-ballast"
	cowl discard
}

@test "deletions on a nearly full disk are kept or refused, and apply and discard still work" {
	on_small_disk deletes_on_a_nearly_full_disk
}

discards_a_file_with_no_room() {
	jail 'echo a >a; echo b >b'
	assert_fails cp /dev/zero "$STATE/ballast"
	cowl discard a
	assert_equal "$(changes)" 'added b'
}

@test "one file can be discarded on a disk that another program has filled" {
	on_small_disk discards_a_file_with_no_room
}

@test "a session whose store cannot be opened can be discarded" {
	jail 'echo a >a'
	yes damage | head -c 8192 >"$(session_folder)/journal.db"
	assert_status 1 cowl status
	cowl discard
	assert_equal "$(json '.sessions | length' list)" 0
}
