#!/usr/bin/env bats
# A jail cannot freeze the user's other processes where cgroups are mounted without nsdelegate. This file changes
# the machine's cgroups with sudo, so only scripts/vm runs it.
# shellcheck disable=SC2016
load ../helpers

setup() {
	[[ -e /srv/job/setups ]] || fail 'this is not a machine of scripts/vm'
	fresh_home
	sudo mount -o remount,rw --options-mode=ignore /sys/fs/cgroup
	assert_lacks "$(findmnt -no OPTIONS /sys/fs/cgroup)" nsdelegate
	group=/sys/fs/cgroup/test-$BATS_TEST_NUMBER
	sudo mkdir -p "$group/below"
}

# in_cgroup FOLDER COMMAND...
in_cgroup() { bash -ec 'echo $$ | sudo tee "$0/cgroup.procs" >/dev/null; exec "$@"' "$@" 3>&-; }

# Lowers a harmless setting wherever it can. Freezing takes the same right, and would hang the test.
MEDDLE='mkdir -p /tmp/c; unshare -rmC sh -c "mount -t cgroup2 none /tmp/c; find /tmp/c -name cgroup.max.depth | while read -r f; do echo 7 >\$f; done" || true'

@test "in a cgroup that the user owns, nested namespaces work and reach only the jail's own" {
	sudo chown -R "$USER" "$group"
	in_cgroup "$group" "$COWL" run -q sh -ec "unshare -rC true; $MEDDLE"
	assert_lines "$(cat "$group"/{.,below}/cgroup.max.depth)" max max
	in_cgroup "$group" sh -c "$MEDDLE"
	assert_lines "$(cat "$group"/{.,below}/cgroup.max.depth)" 7 7
}

@test "nor is a cgroup of the user's reached from the one above it" {
	sudo chown -R "$USER" "$group/below"
	in_cgroup "$group" "$COWL" run -q sh -ec "unshare -rm true; $MEDDLE"
	assert_file "$group/below/cgroup.max.depth" max
	in_cgroup "$group" sh -c "$MEDDLE"
	assert_file "$group/below/cgroup.max.depth" 7
}

@test "nor the freezer of cgroup v1" {
	local mount='mkdir -p /tmp/c; unshare -rmC mount -t cgroup -o freezer none /tmp/c'
	mkdir "$OUTSIDE/freezer"
	sudo mount -t cgroup -o freezer none "$OUTSIDE/freezer"
	sudo install -d -o "$USER" "$OUTSIDE/freezer/mine"
	in_cgroup "$OUTSIDE/freezer/mine" sh -c "$mount"
	assert_status 1 in_cgroup "$OUTSIDE/freezer/mine" "$COWL" run -q sh -c "$mount"
	assert_contains "$output" 'unshare failed'
	sudo umount "$OUTSIDE/freezer"
}
