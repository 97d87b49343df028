#!/usr/bin/env bats
# The system calls that a command may make, and the programs that need unusual ones.

load helpers
load jail

@test "dangerous and unknown calls give ENOSYS" {
	local calls=(keyctl add_key bpf io_uring_setup userfaultfd perf_event_open open_by_handle_at vsock{,-pair} unassigned)
	assert_lines "$(aid -- system_calls getpid inet "${calls[@]}")" 'getpid ok' 'inet ok' "${calls[@]/%/ ENOSYS}"
}

@test "typing into a terminal is refused before the kernel looks at the descriptor" {
	assert_lines "$(aid -- system_calls ioctl TIOCSTI TIOCSTI-wide TIOCLINUX)" \
		'ioctl EBADF' 'TIOCSTI EPERM' 'TIOCSTI-wide EPERM' 'TIOCLINUX EPERM'
}

@test "the 32-bit entry works, under the same rules" {
	python3 "$AIDS/system_calls.py" --32 getpid || skip 'this machine has no 32-bit x86 entry'
	assert_lines "$(aid -- system_calls --32 getpid inet keyctl bpf {vsock,socketcall}{,-pair} TIOCSTI)" \
		'getpid ok' 'inet ok' {keyctl,bpf,{vsock,socketcall}{,-pair}}' ENOSYS' 'TIOCSTI EPERM'
}

@test "a debugger and a nested bubblewrap work" {
	assert_contains "$(jail 'strace -e trace=write echo traced 2>&1')" 'write(1, "traced'
	assert_equal "$(jail 'bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev echo nested')" nested
}

@test "a nested sandbox cannot lift a mount's read-only flag" {
	assert_fails jail 'unshare -rm mount -o remount,bind,rw /usr'
	assert_contains "$output" 'permission denied'
}

@test "threads, shared memory, terminals and Unix sockets work" {
	assert_equal "$(jail_python '
import asyncio, multiprocessing, os, socket
asyncio.run(asyncio.to_thread(os.openpty))
socket.socket(socket.AF_UNIX).bind("/tmp/own.sock")
print(multiprocessing.Pool(2).map(abs, [-3, 4]))')" '[3, 4]'
}

@test "strict closes debuggers and nested namespaces, and ordinary work goes on" {
	assert_lines "$(aid -- system_calls unshare ptrace)" 'unshare ok' 'ptrace ESRCH'
	assert_lines "$(aid --profile strict -- system_calls unshare ptrace)" 'unshare ENOSYS' 'ptrace ENOSYS'
	assert_fails jail --profile strict 'bwrap --unshare-user --ro-bind / / true'
	assert_equal "$(jail --profile strict 'mkdir a b; echo x >a/f; mv a/f b; ln b/f /$HOME/.f; cp b/f /tmp
		python3 -c "import threading; threading.Thread(target=print, args=[1]).start()"')" 1
}

@test "strict lets nothing be written outside the session's folders" {
	[[ $(json '.checks[] | select(.name == "Landlock").message' doctor) != *'no usable'* ]] ||
		skip 'this kernel has no Landlock'
	jail 'echo renamed >/proc/self/comm'
	assert_fails jail --profile strict 'echo renamed >/proc/self/comm'
	assert_contains "$output" 'Permission denied'
}

@test "the file system and the gate run under a filter" {
	jail_open
	in_jail 'getent hosts unlisted.test || true'
	local helper
	for helper in cowl-fs cowl-gate; do
		assert_matches "$(cat "/proc/$(pgrep -ox "$helper")/status")" $'NoNewPrivs:\t1\nSeccomp:\t2'
	done
	jail_wait
}
