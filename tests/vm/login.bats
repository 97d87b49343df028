#!/usr/bin/env bats
# Limits in a login session of systemd's, with the kernel's real cgroups. scripts/vm runs this file.
# shellcheck disable=SC2016
load ../helpers

setup() {
	assert_matches "$(cat /proc/self/cgroup)" '/session-[^/]*\.scope$'
	local runtime=$XDG_RUNTIME_DIR
	fresh_home
	export XDG_RUNTIME_DIR=$runtime
}

jail_cgroup() { echo "/sys/fs/cgroup$(cut -d : -f 3 "/proc/$(pgrep -nx cowl-init)/cgroup")"; }
left_cgroups() { find /sys/fs/cgroup -type d -name '*cowl-*'; }
nothing_is_left() { [[ -z $(left_cgroups) ]]; }

@test "--memory and --pids work with no wrapper" {
	assert_status 137 jail --memory 50M 'exec dd if=/dev/zero of=/dev/null bs=200M count=1'
	assert_contains "$output" 'reached its --memory limit'
	jail --memory 50M 'dd if=/dev/zero of=/dev/null bs=10M count=1'
	assert_fails jail --pids 5 'for n in 1 2 3 4 5 6; do sleep 100 & done'
	assert_contains "$output" fork
	assert_equal "$(json '.checks[] | select(.name == "cgroup limits").result' doctor)" ok
	eventually nothing_is_left
}

@test "a run that is given no limits gets generous ones, and a runaway ends at them" {
	local memory limit
	memory=$(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE)))
	jail_open
	limit=$(cat "$(jail_cgroup)/../memory.max")
	((limit > memory / 2 && limit < memory))
	assert_equal "$(cat "$(jail_cgroup)/../pids.max")" $(((memory >> 20) + 2))
	assert_status 137 in_jail "dd if=/dev/zero of=/dev/null bs=$((memory * 4 / 5)) count=1"
	jail_wait
	assert_contains "$(cat "$jail_errors")" 'three quarters of the memory'
}

@test "the defaults leave a jail inside the limits that were put on cowl" {
	assert_fails systemd-run -q --user --scope -p MemoryMax=80M \
		"$COWL" run -q sh -c 'echo started; exec dd if=/dev/zero of=/dev/null bs=200M count=1'
	assert_contains "$output" started
	assert_lacks "$output" records
}

@test "the next run removes the cgroup of a killed one" {
	jail_open -s killed
	kill -KILL "$(pgrep -nf '^cowl-supervisor')"
	jail_wait 125
	eventually grep -qx 'populated 0' "$(find /sys/fs/cgroup -type d -name 'cowl-*')/cgroup.events"
	jail true
	eventually nothing_is_left
}

@test "without the user's manager, the defaults give way and --memory is an error" {
	unset XDG_RUNTIME_DIR
	assert_equal "$(jail 'echo ran')" ran
	assert_status 125 jail --memory 1G true
}

@test "a copy of a system file does not fail over the user's other groups" {
	assert_contains "$(id -G)" ' '
	assert_equal "$(jail 'id -G; tar -cf - -C /etc/skel . | tar -xpf -; cp -a /etc/skel .')" "$(id -g)"
}

@test "a dotfile that links into an automount which never comes up does not hold up the start" {
	sudo systemd-run -q --no-block --unit never -p Type=oneshot sleep infinity
	sudo systemd-mount -q --automount=yes --type tmpfs -p After=never.service none /media/share
	ln -s /media/share/bashrc ~/.bashrc
	run timeout -s KILL 60 "$COWL" run -q echo started
	sudo systemctl stop never
	assert_contains "$output" "'/media/share' does not answer"
	assert_contains "$output" started
}
