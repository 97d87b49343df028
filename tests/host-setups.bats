#!/usr/bin/env bats
# Machines as people have set them up, and programs that depend on such details.
# shellcheck disable=SC2016
load helpers
load files
load jail
load network

ADDRESSES='import socket, sys
for name in sys.argv[1:]:
    try: print(*sorted({a[4][0] for a in socket.getaddrinfo(name, 80)}))
    except OSError: print("unknown")'

with_own_etc() { on_machine --bind "$WORLD/etc" /etc "$COWL" run -q "$@"; }

@test "localhost and the user's names for loopback mean what they do on the host, and no other name does" {
	own_etc
	echo 'multi on' >"$WORLD/etc/host.conf"
	printf '%s\r\n' '127.0.0.1 localhost app.test # a.comment' '::1 ip6-localhost' $'127.0.1.1\tbox.test' \
		'192.0.2.77 printer.test' >"$WORLD/etc/hosts"
	assert_lines "$(with_own_etc python3 -c "$ADDRESSES" localhost app.test box.test ip6-localhost printer.test a.comment)" \
		127.0.0.1 127.0.0.1 127.0.1.1 ::1 unknown unknown
	echo '::1 localhost' >>"$WORLD/etc/hosts"
	assert_equal "$(with_own_etc python3 -c "$ADDRESSES" localhost)" '127.0.0.1 ::1'
	# A new network namespace has no ::1 until its loopback is up.
	assert_equal "$(on_machine --bind "$WORLD/etc" /etc unshare -c -n "$COWL" run -q python3 -c "$ADDRESSES" localhost)" 127.0.0.1
	rm "$WORLD/etc/hosts"
	assert_equal "$(with_own_etc python3 -c "$ADDRESSES" localhost)" 127.0.0.1
}

@test "an allowed host is reached on a machine whose resolv.conf is missing or leads nowhere" {
	own_etc
	serve 8080
	assert_equal "$(with_own_etc --allow mock.test:8080 curl -sS mock.test:8080)" hello
	ln -s /run/gone/resolv.conf "$WORLD/etc/resolv.conf"
	assert_equal "$(with_own_etc --allow mock.test:8080 curl -sS mock.test:8080)" hello
}

@test "fakeroot pretends to change owners, in the project and in /tmp" {
	assert_lines "$(jail 'touch f; fakeroot sh -ec "install -o 0 -g 0 f g; install -o 7 f /tmp/h; stat -c %u g /tmp/h"')" 0 7
}

@test "no pid of a run is used again by the next" {
	local last first
	last=$(jail 'for n in $(seq 30); do env true; done; sh -c "echo \$\$"')
	first=$(jail 'echo $$')
	assert_below "$last" "$first"
}

@test "a server that is left running gets one SIGTERM, and what it then writes is kept" {
	local server='mkfifo /tmp/up; touch lock
		setsid sh -c "trap \"echo term >>log; rm lock; exit\" TERM; echo >/tmp/up; sleep 1000 & wait" >/dev/null 2>&1 &
		read -r _ </tmp/up; rm /tmp/up'
	jail -s work "$server"
	assert_equal "$(changes)" 'added log'
	jail_start -s work "$server; echo ready; exec cat"
	jail_receive
	cowl stop -s work
	jail_wait 143
	assert_lines "$(jail -s work 'ls; cat log')" log term term
}

starts_beside_a_dead_mount() {
	ln -s "$OUTSIDE/share/bin" ~/bin
	assert_equal "$(timeout -s KILL 30 env PATH="$PATH:$HOME/bin:$OUTSIDE/share/tools" MODELS="$OUTSIDE/share/m" \
		JAVA_HOME="$OUTSIDE/share/java" "$COWL" run -q echo started)" started
	ln -s "$OUTSIDE/share/config" ~/.config
	assert_status 125 timeout -s KILL 30 "$COWL" run echo started
	assert_contains "$output" 'cannot read your settings'
}

@test "variables that lead into a dead mount do not hold up the start, and settings on one are an error" {
	mkdir "$OUTSIDE/share"
	with_mounts 'exec 9<>/dev/fuse
		mount -i -t fuse -o "fd=9,rootmode=40755,user_id=$(id -u),group_id=$(id -g)" dead "$OUTSIDE/share"' starts_beside_a_dead_mount
}

works_around_a_dead_mount() {
	timeout -s KILL 30 "$COWL" run touch new
	timeout -s KILL 30 "$COWL" apply -m New
	assert_equal "$(git show --format= --name-only)" new
}

@test "a dead mount in the project holds up neither the summary nor the apply" {
	make_repo
	mkdir share
	with_mounts 'exec 9<>/dev/fuse
		mount -i -t fuse -o "fd=9,rootmode=40755,user_id=$(id -u),group_id=$(id -g)" dead share' works_around_a_dead_mount
}

names_gits_file_on_a_dead_mount() {
	mkdir -p ~/.config/git
	ln -s "$OUTSIDE/share/ignore" ~/.config/git/ignore
	timeout -s KILL 30 "$COWL" run touch new
	assert_fails timeout -s KILL 30 "$COWL" apply -m New
	assert_contains "$output" "git would wait for '$HOME/.config/git/ignore'"
	rm ~/.config/git/ignore
	cowl apply -m New
	assert_equal "$(git show --format= --name-only)" new
}

@test "a file of git's on a dead mount is named, and the work stays" {
	make_repo
	mkdir "$OUTSIDE/share"
	with_mounts 'exec 9<>/dev/fuse
		mount -i -t fuse -o "fd=9,rootmode=40755,user_id=$(id -u),group_id=$(id -g)" dead "$OUTSIDE/share"' names_gits_file_on_a_dead_mount
}

on_small_disk() { with_mounts 'mkdir -p "$STATE"; mount -t tmpfs -o size=600m,mode=700 none "$STATE"' "$1"; }

fills_the_project() {
	fallocate -l 530M "$STATE/ballast"
	assert_fails jail 'echo precious >work; exec cp /dev/zero large'
	assert_contains "$output" 'No space left'
	assert_contains "$output" 'nearly filled up'
	assert_below 29000 "$(df -k --output=avail "$STATE" | tail -n 1)"
	assert_equal "$(jail 'rm large; head -c 5M /dev/zero >other; cat work')" precious
}

@test "a session stops writing while the disk still has room" { on_small_disk fills_the_project; }

fills_tmp() {
	local script
	fallocate -l 550M "$STATE/ballast"
	for script in 'exec 4>/tmp/large' 'exec 4>/var/tmp/large; rm /var/tmp/large'; do
		assert_status 125 timeout 60 "$COWL" run -q --new sh -ec "echo precious >work; $script
			head -c \$((\$(stat -f -c %a /tmp) * 4096 - 4000000)) /dev/zero >&4; exec sleep 1000"
		assert_contains "$output" 'about to fill your disk'
		assert_equal "$(jail 'find /tmp /var/tmp -type f -size +1M -delete; cat work')" precious
	done
}

@test "a jail whose /tmp is about to fill the disk is stopped, and keeps its changes" { on_small_disk fills_tmp; }

@test "processes are limited by default, and the jail's are the first to go when memory runs out" {
	assert_below "$(jail 'exec bash -c "ulimit -u"')" 16387
	assert_equal "$(jail 'cat /proc/self/oom_score_adj')" 500
	echo '{"pids": 100000}' >.cowl.json
	assert_below "$(jail 'exec bash -c "ulimit -u"')" 16387
}

applies_a_mounted_file() {
	jail 'echo more >>numbers.txt; chmod +x numbers.txt; echo new >other'
	cowl apply -m More
	assert_equal "$(tail -n 1 "$OUTSIDE/mounted")" more
	assert_equal "$(git status --porcelain; changes)" ''
	assert_lines "$(ls -A)" .git numbers.txt other
	cowl undo
	assert_equal "$(git status --porcelain)" ''
	assert_file "$OUTSIDE/mounted" "$(seq 20)"

	jail 'rm numbers.txt'
	assert_status 3 cowl apply -m Remove
	assert_contains "$output" 'mounted there'
	assert_contains "$output" --exclude
	assert_absent other
}

with_mounted_file() {
	make_repo
	cp numbers.txt "$OUTSIDE/mounted"
	with_mounts 'mount --bind "$OUTSIDE/mounted" numbers.txt' "$1"
}

@test "an edit of a mounted file is applied and undone in place, and its removal is refused" {
	with_mounted_file applies_a_mounted_file
}

empties_a_mounted_folder() {
	echo old >web/modules/file
	jail 'rm -r web; echo new >other'
	cowl apply
	assert_lines "$(find . -mindepth 1 | sort)" ./other ./web ./web/modules
	cowl undo
	assert_file web/modules/file old
	assert_file web/page page

	jail 'touch web'
	assert_status 3 cowl apply
	assert_contains "$output" "web/modules': something is mounted there"
	assert_file web/modules/file old
}

@test "a deleted folder that is or holds a mount is emptied, and stays where it is" {
	mkdir -p web/modules
	echo page >web/page
	with_mounts 'mount -t tmpfs none web/modules' empties_a_mounted_folder
}

survives_kills() {
	local call
	jail 'seq 5 >numbers.txt'
	for call in pwrite64,copy_file_range fsync; do
		assert_status 137 strace -f -o /dev/null -P "$PWD/numbers.txt" -e "inject=$call:signal=KILL" "$COWL" apply -m Fewer
		assert_lacks "$(cat numbers.txt)" 20
		assert_contains "$(cowl status 2>&1)" reversed
		assert_file numbers.txt "$(seq 20)"
		assert_lines "$(ls -A)" .git numbers.txt
	done
}

@test "a kill while a mounted file is being written loses nothing" { with_mounted_file survives_kills; }

@test "no socket in /opt or beside a folder on PATH can be reached, however and whenever it was made" {
	mkdir -p "$OUTSIDE"/{opt,tool/bin,tool/lib}
	cp "$AIDS/canary_socket.py" .
	echo shown >"$OUTSIDE/opt/file"
	canary_socket "$OUTSIDE/opt/early"
	assert_lines "$(on_machine --bind "$OUTSIDE/opt" /opt sh -ec 'python3 canary_socket.py ask /opt/early
		"$COWL" run -q sh -ec "cat /opt/file; python3 canary_socket.py ask /opt/early"')" canary shown unreachable

	PATH=$OUTSIDE/tool/bin:$PATH jail_open
	canary_socket "$OUTSIDE/tool/lib/late"
	in_jail "test -S $OUTSIDE/tool/lib/late"
	assert_equal "$(in_jail "python3 canary_socket.py ask $OUTSIDE/tool/lib/late")" unreachable
	jail_send exit 0
	jail_wait
	assert_contains "$(PATH=$OUTSIDE/tool/bin:$PATH aid --socket "$OUTSIDE/tool/lib/late" -- canary_socket ask "$OUTSIDE/tool/lib/late")" canary
}

@test "nor one in /usr/local, or in an /opt that has mounts in it" {
	local socket
	mkdir -p "$OUTSIDE"/{opt/{app,disk},disk,local/{bin,var}}
	cp "$AIDS/canary_socket.py" .
	echo shown | tee "$OUTSIDE"/{opt/app,disk,local/var}/file
	for socket in opt opt/app disk local local/var; do
		canary_socket "$OUTSIDE/$socket/s"
	done
	echo 'for s in /opt /opt/app /opt/disk /usr/local /usr/local/var; do python3 canary_socket.py ask $s/s; done | uniq' >ask
	assert_lines "$(on_machine --bind "$OUTSIDE/opt" /opt --bind "$OUTSIDE/disk" /opt/disk --bind "$OUTSIDE/local" /usr/local \
		sh -ec 'sh ask; "$COWL" run -q sh -ec "cat /opt/*/file /usr/local/var/file; sh ask"')" canary shown shown shown unreachable
}

@test "a socket elsewhere in the system's folders is covered" {
	own_etc
	cp "$AIDS/canary_socket.py" .
	assert_lines "$(on_machine --bind "$WORLD/etc" /etc sh -ec '
		python3 canary_socket.py serve "/etc/a b" /tmp/ready >/dev/null & trap "kill $!" EXIT
		until test -e /tmp/ready; do sleep 0.02; done
		python3 canary_socket.py ask "/etc/a b"; "$COWL" run -q python3 canary_socket.py ask "/etc/a b"')" canary unreachable
}
