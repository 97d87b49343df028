#!/usr/bin/env bats
# A daemon or a verb that is stopped, stuck or killed holds nobody up for good.
# shellcheck disable=SC2016,SC2154

load helpers
load files

daemon_pid() { pgrep -x cowl-fs -P "$(pgrep -P "$jail_pid" | paste -sd,)"; }

@test "with the daemon stopped, status and list show what was saved, doctor says why, and stop loses nothing" {
	jail_open
	in_jail 'echo saved >a; sync a'
	kill -STOP "$(daemon_pid)"
	local verb pids=()
	for verb in status list doctor checkpoint; do
		(cowl "$verb" >"$OUTSIDE/$verb" 2>&1 || echo failed >>"$OUTSIDE/$verb") &
		pids+=($!)
	done
	wait "${pids[@]}"
	for verb in status list doctor checkpoint; do
		assert_contains "$(cat "$OUTSIDE/$verb")" 'does not answer'
	done
	assert_matches "$(cat "$OUTSIDE/status")" 'added +a'
	assert_contains "$(cat "$OUTSIDE/list")" running
	assert_lines "$(cd "$OUTSIDE" && grep -lx failed status list doctor checkpoint)" doctor checkpoint
	cowl stop
	assert_equal "$(jail 'cat a')" saved
}

@test "stop kills a daemon that no signal brings back" {
	# Only a parent may trace under Yama, so the tracer runs the session.
	python3 - "$COWL" >"$OUTSIDE/said" 2>&1 3>&- <<'PYTHON'
import ctypes, os, subprocess, sys
run = subprocess.Popen([sys.argv[1], "run", "-q", "--", "sh", "-c", "echo saved >a; sync a; echo up; exec cat"],
                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)
run.stdout.readline()
daemon = subprocess.check_output(["pgrep", "-nx", "cowl-fs"], text=True).strip()
for thread in os.listdir(f"/proc/{daemon}/task"):
    for seize_then_interrupt in (0x4206, 0x4207):
        ctypes.CDLL(None).ptrace(seize_then_interrupt, int(thread), 0, 0)
stop = subprocess.Popen([sys.argv[1], "stop"])
while os.waitpid(-1, 0x40000000)[0] != stop.pid:
    pass
PYTHON
	assert_contains "$(cat "$OUTSIDE/said")" 'did not answer, and was killed'
	assert_equal "$(jail 'cat a')" saved
}

stops_beside_a_dead_mount() {
	jail_open
	in_jail 'echo saved >a; ls ~/.rbenv/inside >/dev/null 2>&1 & toucher=$!'
	eventually in_jail 'grep -q "^State:.[DS]" /proc/$toucher/status && grep -q inside /proc/$toucher/cmdline'
	cowl stop
	assert_equal "$(changes)" 'added a'
}

@test "stop ends a jail that waits on a dead mount" {
	mkdir ~/.rbenv
	with_mounts 'exec 9<>/dev/fuse
		mount -i -t fuse -o "fd=9,rootmode=40755,user_id=$(id -u),group_id=$(id -g)" dead ~/.rbenv' stops_beside_a_dead_mount
}

reviews_beside_a_dead_mount() {
	ln -s "$OUTSIDE/share/nvm" ~/.nvm
	assert_contains "$(timeout 60 "$COWL" status 2>&1)" 'added-in-jail'
}

@test "status does not wait for a dead mount into which a risky place links" {
	mkdir "$OUTSIDE/share"
	jail 'echo a >added-in-jail'
	with_mounts 'exec 9<>/dev/fuse
		mount -i -t fuse -o "fd=9,rootmode=40755,user_id=$(id -u),group_id=$(id -g)" dead "$OUTSIDE/share"' reviews_beside_a_dead_mount
}

@test "a run or a discard straight after a kill finds the session stopped" {
	local round
	for round in 1 2 3; do
		jail_start "echo $round >a; sync a; echo up; while :; do head -c 1M /dev/zero >b; sync b; done"
		jail_receive
		kill -KILL "$jail_pid"
		wait "$jail_pid" || true
		((round == 3)) || assert_equal "$(jail 'cat a')" "$round"
	done
	cowl discard
	assert_equal "$(json '.sessions | length' list)" 0
}

# checkpoint_with SIGNAL: a checkpoint that gets the signal when it commits, which it does under its lease.
checkpoint_with() {
	ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 background strace -qq -o /dev/null -e trace=fdatasync,fsync \
		-e "inject=fdatasync,fsync:signal=$1:when=1" "$COWL" checkpoint held
}

has_checkpoint() { [[ $(json .name checkpoint --list) == held ]]; }

@test "a verb that is stopped while it holds the jail is made to finish" {
	jail_open
	in_jail 'echo 1 >a'
	checkpoint_with STOP
	wait $!
	has_checkpoint
	assert_equal "$(in_jail 'echo 2 >a; cat a')" 2
}

@test "Ctrl-Z stops a verb only once it has let the jail go on" {
	jail_open
	in_jail 'echo 1 >a'
	set -m
	checkpoint_with TSTP
	local tracer=$!
	set +m
	eventually has_checkpoint
	assert_equal "$(in_jail 'echo 2 >a; cat a')" 2
	# Had it stopped under its lease, the daemon would have continued it, and it would be gone.
	assert_matches "$(ps -o state= --ppid "$tracer")" '[tT]'
}

@test "a sync whose output nobody reads does not hold the jail" {
	jail_open
	in_jail 'echo 1 >a'
	background python3 -c 'import fcntl, os, sys
unread, out = os.pipe()
os.write(out, bytes(fcntl.fcntl(out, fcntl.F_GETPIPE_SZ)))
os.set_inheritable(unread, True)
os.dup2(out, 1)
os.execv(sys.argv[1], sys.argv[1:])' "$COWL" sync
	local sync=$!
	eventually grep -q pipe_write "/proc/$sync/wchan"
	assert_equal "$(in_jail 'echo 2 >a; cat a')" 2
	kill "$sync"
}

@test "a holder of the lease that stays silent is killed, and the jail goes on" {
	jail_open
	cd "$(session_folder)"
	assert_status 137 python3 -c 'import signal, socket
control = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
control.connect("control.sock")
control.send(b"{\"op\": \"lease\"}")
control.recv(100)
signal.pause()'
	assert_equal "$(in_jail 'echo 2 >a; cat a')" 2
}

@test "a process that takes the name of cowl's own is still the author of its writes" {
	jail_python 'import os
done, held = os.pipe()
if os.fork() == 0:
    if os.fork() == 0:
        while os.getppid() != 1:
            os.sched_yield()
        open("/proc/self/comm", "w").write("cowl-leader")
        open("written", "w").write("x")
    os._exit(0)
os.close(held)
os.read(done, 1)'
	assert_contains "$(cowl blame written)" python3
}
