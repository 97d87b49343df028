#!/usr/bin/env bats
# What a command can reach. Every canary here is the test's own.

load helpers
load jail

@test "the command has namespaces of its own, and the user's identity" {
	local kind inside
	inside=$(jail 'readlink /proc/self/ns/*')
	for kind in user mnt pid ipc uts cgroup net; do
		assert_contains "$inside" "$kind:["
		assert_lacks "$inside" "$(readlink "/proc/self/ns/$kind")"
	done
	assert_equal "$(jail 'id -u; id -un; id -gn; uname -n; pwd')" "$(id -u && id -un && id -gn && uname -n && pwd)"
}

@test "no process in the jail has a capability or can gain one" {
	assert_lines "$(jail 'grep -hE "^(Cap|NoNewPrivs|Seccomp:)" /proc/[123]/status | tr -d "\t" | sort -u')" \
		Cap{Amb,Bnd,Eff,Inh,Prm}:0000000000000000 NoNewPrivs:1 Seccomp:2
	assert_equal "$(jail 'grep -vc nosuid /proc/mounts || true')" 0
}

@test "the system is read-only even where the user owns it, and other folders are absent" {
	mkdir "$WORLD/opt" "$WORLD/mnt"
	echo tool >"$WORLD/opt/tool"
	echo canary | tee "$WORLD/mnt/file" >"$OUTSIDE/file"
	assert_status 0 on_machine --bind "$WORLD/opt" /opt/mine --bind "$WORLD/mnt" /mnt "$COWL" run -q sh -c "
		cat /opt/mine/tool; echo changed >/opt/mine/tool; cat /mnt/file $OUTSIDE/file; true"
	assert_contains "$output" 'Read-only file system'
	assert_contains "$output" tool
	assert_lacks "$output" canary
	assert_file "$WORLD/opt/tool" tool
}

@test "/tmp and /var/tmp are private, and last as long as the session" {
	local name=cowl-test-$RANDOM$RANDOM
	jail "echo one >/tmp/$name; echo two >/var/tmp/$name"
	assert_absent "/tmp/$name" "/var/tmp/$name"
	assert_lines "$(jail "cat /tmp/$name /var/tmp/$name")" one two
	assert_equal "$(TMPDIR=$OUTSIDE jail --new 'ls -A /tmp; dirname "$(mktemp)"')" /tmp
}

@test "a link left in /tmp does not steer the next run's mounts" {
	local machine=(--bind "$PROJECT" /tmp/work/project --chdir /tmp/work/project "$COWL" run -q)
	echo here >file
	on_machine "${machine[@]}" sh -ec "mv /tmp/work /tmp/moved; ln -s $OUTSIDE /tmp/work"
	assert_equal "$(on_machine "${machine[@]}" cat file)" here
	assert_equal "$(ls -A "$OUTSIDE")" ''
}

@test "the host's processes, descriptors and environment are out of sight" {
	background sleep 86401
	exec 8>"$OUTSIDE/open"
	assert_lines "$(jail 'exec ps -eo args=')" cowl-init cowl-leader 'ps -eo args='
	assert_lines "$(jail 'ls /proc/$$/fd')" 0 1 2
	assert_equal "$(VENDOR_TOKEN=canary jail 'grep -las "c[a]nary" /proc/[0-9]*/environ || true')" ''
	assert_fails jail 'head -c1 /proc/1/maps'
	assert_fails jail 'readlink /proc/2/fd/0'
}

@test "the host's sockets are out of reach" {
	local address
	for address in "$HOME/.agent.sock" "$PROJECT/dev.sock" "$OUTSIDE/s" "@canary$$"; do
		canary_socket "$address"
		assert_equal "$(python3 "$AIDS/canary_socket.py" ask "$address")" canary
		assert_equal "$(aid -- canary_socket ask "$address")" unreachable
	done
}

@test "--socket passes one socket, with a warning" {
	local address
	canary_socket "$OUTSIDE/other"
	for address in "$OUTSIDE/s" "$HOME/.agent.sock"; do
		canary_socket "$address"
		assert_status 0 aid --socket "$address" -- canary_socket ask "$address"
		assert_contains "$output" warning
		assert_contains "$output" canary
	done
	assert_contains "$(aid --socket "$OUTSIDE/s" -- canary_socket ask "$OUTSIDE/other")" unreachable
	assert_equal "$(changes home)" ''
	touch "$OUTSIDE/plain"
	assert_status 125 jail --socket "$OUTSIDE/plain" true
}

@test "a file on standard input cannot be changed, and is read no further than the command reads" {
	seq 3 >"$OUTSIDE/input"
	jail 'echo changed >/dev/stdin || true; chmod 777 /dev/stdin || true' <"$OUTSIDE/input"
	assert_lines "$(cat "$OUTSIDE/input")" 1 2 3
	assert_equal "$(stat -c %a "$OUTSIDE/input")" 644
	assert_lines "$({ jail 'read -r line; echo "jail $line"' && cat; } <"$OUTSIDE/input")" 'jail 1' 2 3

	head -c 3M /dev/urandom >"$OUTSIDE/large"
	assert_equal "$(jail cksum <"$OUTSIDE/large")" "$(cksum <"$OUTSIDE/large")"
}

@test "a folder on standard input is refused" {
	assert_status 125 jail 'echo ran' <"$OUTSIDE"
	assert_lacks "$output" ran
}

@test "a state folder inside a system folder stays out of reach" {
	mkdir "$WORLD/state"
	assert_equal "$(on_machine --bind "$WORLD/state" /opt/state --setenv XDG_STATE_HOME /opt/state \
		"$COWL" run -q find /opt/state)" $'/opt/state\n/opt/state/cowl'
}

@test "--hide works on the system's files too" {
	assert_equal "$(jail --hide /etc/group --hide /usr/share/doc 'cat /etc/group; ls /usr/share/doc')" ''
}

@test "--hide works in and above a folder that PATH brings in" {
	mkdir -p "$OUTSIDE/tools/bin"
	echo text | tee "$OUTSIDE/tools/bin/shown" >"$OUTSIDE/tools/bin/private"
	PATH=$OUTSIDE/tools/bin:$PATH
	assert_equal "$(jail --hide "$OUTSIDE/tools/*/priv*" "cat $OUTSIDE/tools/bin/*")" text
	jail --hide "$OUTSIDE/tools" "test ! -e $OUTSIDE/tools/bin/shown"
	jail --hide /var 'test ! -e /var/lib'
}

@test "each test that the security page names exists" {
	local file title count=0
	while IFS=$'\t' read -r file title; do
		grep -qF "@test \"$title" "$BATS_TEST_DIRNAME/$file" || fail "$file has no test '$title'"
		count=$((count + 1))
	done < <(sed -n 's/.*| `\([a-z/-]*\.bats\)`: \(.*\) |$/\1\t\2/p' "$BATS_TEST_DIRNAME/../docs/security.md")
	assert_equal "$count" "$(grep -c '\.bats`' "$BATS_TEST_DIRNAME/../docs/security.md")"
}

@test "nothing outlives the run" {
	jail 'setsid sleep 86402 >/dev/null 2>&1 & (trap "" TERM HUP; sleep 86402) >/dev/null 2>&1 &'
	no_process 'sleep 8640[2]'
	assert_equal "$(pgrep -x 'cowl-(fs|init|leader|supervisor)')" ''
}
