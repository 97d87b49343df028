#!/usr/bin/env bats
# Other machines, simulated with bubblewrap: their layouts, and the ways in which they refuse a jail.

load helpers
load jail

# refused PART BWRAP_OPTION...: run and doctor both fail there, and both say PART.
refused() {
	assert_status 125 on_machine "${@:2}" "$COWL" run touch ran
	assert_contains "$output" "$1"
	assert_absent ran "$STATE"/projects/*/sessions/*
	assert_status 1 on_machine "${@:2}" "$COWL" doctor
	assert_contains "$output" "$1"
}

@test "doctor finds this machine fit, and leaves no session" {
	assert_equal "$(json '.checks[] | select(.name == "a whole run").result' doctor)" ok
	assert_absent "$STATE"/projects/*/sessions/*
}

@test "doctor names a damaged session, and repairs it without touching the others" {
	jail -s whole 'echo one >file'
	jail -s damaged 'echo two >file'
	head -c 4096 /dev/zero | dd of="$(session_folder damaged)/journal.db" conv=notrunc status=none
	assert_status 1 cowl doctor
	assert_matches "$output" "failed +session 'damaged'.*--repair -s damaged.*ok +session 'whole'"
	assert_status 125 jail -s damaged true
	assert_status 0 cowl doctor --repair
	assert_matches "$output" "repaired +session 'damaged'"
	jail -s damaged true
	assert_equal "$(jail -s whole 'cat file')" one
}

@test "a closed /dev/fuse" {
	# Any file of root's will do.
	refused 'sudo chmod 666 /dev/fuse' --bind /usr/bin/true /dev/fuse
}

@test "no /dev/fuse, on a machine, in Docker and in Podman" {
	refused 'sudo modprobe fuse' --dev /dev
	refused 'docker run --device /dev/fuse' --dev /dev --dir /.dockerenv
	refused 'podman run --device /dev/fuse' --dev /dev --dir /run/.containerenv
}

@test "user namespaces switched off" {
	refused user.max_user_namespaces --unshare-user --disable-userns
}

@test "a container that masks parts of /proc" {
	refused systempaths=unconfined --dir /.dockerenv --ro-bind /dev/null /proc/uptime
}

@test "AppArmor's restriction on user namespaces" {
	mkdir "$OUTSIDE/kernel"
	echo 1 >"$OUTSIDE/kernel/apparmor_restrict_unprivileged_userns"
	# A read-only /proc refuses the id map as AppArmor would.
	refused 'apparmor_parser -r /etc/apparmor.d/cowl' --remount-ro /proc --bind "$OUTSIDE/kernel" /proc/sys/kernel
	assert_contains "$(eval "$(grep -o 'sed [^|]*|[^|]*|[^|]*|[^|]*' <<<"$output")")" " \"$COWL\" flags="
}

@test "a home behind a link" {
	echo settings >~/.inputrc
	assert_lines "$(on_machine --symlink "$WORLD" /home --setenv HOME /home/home \
		"$COWL" run -q sh -ec 'cat ~/.inputrc; echo more >>/home/home/.inputrc; tail -n1 ~/.inputrc')" settings more
	assert_file ~/.inputrc settings
}

@test "the home and the current folder keep the names that lead to them through links" {
	ln -s "$HOME" "$OUTSIDE/me"
	cd "$OUTSIDE/me/project"
	HOME=$OUTSIDE/me
	assert_lines "$(jail 'echo ~; pwd; pwd -P')" "$OUTSIDE/me" "$OUTSIDE/me/project" "$PROJECT"
	assert_equal "$(jail --env HOME=/tmp 'echo ~')" /tmp
}

@test "a start in the home itself" {
	cd
	jail 'echo new >notes'
	assert_equal "$(changes)" 'added notes'
	assert_absent notes
}

@test "a start above the home gets a warning, and one in /proc is refused" {
	assert_status 0 jail -C "$WORLD" true
	assert_contains "$output" 'your home included'
	assert_status 125 jail -C /proc/1 true
}

@test "a project outside the home, wherever it lies" {
	local place
	mkdir "$WORLD/local"
	for place in /srv/site /tmp/work /opt/app /usr/local/app /run/media/disk /dev/shm/app; do
		assert_lines "$(on_machine --bind "$WORLD/local" /usr/local --bind "$OUTSIDE" "$place" --chdir "$place" \
			"$COWL" run -q sh -ec 'echo staged >file; pwd; cat file')" "$place" staged
		assert_absent "$OUTSIDE/file"
	done
}

@test "a home and a project in one folder of /tmp can be linked together" {
	on_machine --bind "$HOME" /tmp/ci/home --bind "$OUTSIDE" /tmp/ci/work --setenv HOME /tmp/ci/home \
		--chdir /tmp/ci/work "$COWL" run -q sh -ec 'touch ~/.stored /tmp/scratch; ln ~/.stored linked'
}

@test "NixOS: programs come from the store through links, and its daemon's socket stays out" {
	mkdir -p "$WORLD"/nix/{store/abc-system/sw/bin,var/nix/daemon-socket}
	printf '#!/bin/sh\nls /nix/var/nix 2>/dev/null; echo from the store\n' >"$WORLD/hello"
	install "$WORLD/hello" "$WORLD/nix/store/abc-system/sw/bin"
	assert_equal "$(on_machine --bind "$WORLD/nix" /nix --symlink /nix/store/abc-system /run/current-system \
		--setenv PATH /run/current-system/sw/bin:/usr/bin "$COWL" run -q hello)" 'from the store'
}

@test "a toolchain on PATH comes with its libraries, and without its neighbours" {
	mkdir -p "$OUTSIDE"/{bin,lib,private}
	assert_lines "$(PATH=$OUTSIDE/bin:$PATH jail "ls $OUTSIDE; touch $OUTSIDE/bin/new 2>/dev/null || true")" bin lib
	assert_absent "$OUTSIDE/bin/new"
	mkdir "$WORLD/checkout"
	cd "$WORLD/checkout"
	ln -s "$OUTSIDE/private" bin
	assert_fails env PATH="$PWD/bin:$PATH" "$COWL" run -q ls "$OUTSIDE/private"
}

@test "WSL 2: resolv.conf is a link into /mnt" {
	own_etc
	ln -s /mnt/wsl/resolv.conf "$WORLD/etc/resolv.conf"
	echo 'nameserver 192.0.2.53' >"$OUTSIDE/resolv.conf"
	assert_status 0 on_machine --bind "$WORLD/etc" /etc --bind "$OUTSIDE" /mnt/wsl \
		"$COWL" run -q sh -ec 'cat /etc/resolv.conf; test ! -e /mnt'
	assert_contains "$output" nameserver
	assert_lacks "$output" 192.0.2.53
}

@test "a laptop replaces resolv.conf during a run" {
	own_etc
	echo 'nameserver 192.0.2.53' >"$WORLD/etc/resolv.conf"
	machine_options
	printf '#!/bin/bash\nexec bwrap %s "$@"\n' "${MACHINE[*]@Q} --bind $WORLD/etc /etc ${COWL@Q}" >"$WORLD/cowl"
	chmod +x "$WORLD/cowl"
	COWL=$WORLD/cowl jail_open
	echo 'nameserver 192.0.2.54' >"$WORLD/etc/new"
	mv "$WORLD/etc/new" "$WORLD/etc/resolv.conf"
	eventually in_jail 'cmp /etc/resolv.conf /run/cowl-gate/resolv.conf'
	jail_wait
}

@test "ssh accepts the files that its system-wide settings include" {
	own_etc
	mkdir -p "$WORLD/etc/ssh/ssh_config.d"
	echo 'Include ssh_config.d/*.conf' >"$WORLD/etc/ssh/ssh_config"
	echo 'ServerAliveInterval 77' >"$WORLD/etc/ssh/ssh_config.d/a.conf"
	# ssh refuses a file that others can write just as it does one that others own.
	chmod 666 "$WORLD/etc/ssh/ssh_config.d/a.conf"
	assert_contains "$(on_machine --bind "$WORLD/etc" /etc "$COWL" run -q ssh -G mock.test)" 'serveraliveinterval 77'
}

@test "root in a container has no capability, no kernel controls and none of root's secrets" {
	own_etc
	echo canary >"$WORLD/etc/shadow"
	assert_lines "$(on_machine --unshare-user --uid 0 --gid 0 --cap-add ALL --bind "$WORLD/etc" /etc "$COWL" run -q \
		sh -ec 'id -u; grep CapEff /proc/self/status; cat /etc/shadow; findmnt -no VFS-OPTIONS /proc/sys | cut -c-2')" \
		0 $'CapEff:\t0000000000000000' ro
}

@test "--gpu passes the render nodes, or fails if there are none" {
	local gpu=(--dev-bind /dev/zero /dev/dri/renderD128 --dev-bind /dev/zero /dev/dri/card0 "$COWL" run -q)
	assert_equal "$(on_machine "${gpu[@]}" --gpu sh -ec 'ls /dev/dri; head -c0 /dev/dri/*')" renderD128
	assert_fails on_machine "${gpu[@]}" ls /dev/dri
	assert_status 125 on_machine "$COWL" run --gpu true
}

@test "--memory is an error where no cgroup is delegated" {
	assert_status 125 on_machine "$COWL" run --memory 1G echo ran
	assert_contains "$output" 'cannot enforce --memory'
	assert_lacks "$output" ran
}

@test "the limits go into a delegated cgroup, and the jail one level below them" {
	# Plain files stand in for the kernel's, under each name that the supervisor's pid may give.
	local cgroup
	for cgroup in "$OUTSIDE"/cowl-{2..9}; do
		mkdir -p "$cgroup/jail"
		touch "$cgroup"/{memory.max,memory.swap.max,pids.max,jail/cgroup.procs}
		printf '%s\n' 'oom 1' 'oom_kill 1' >"$cgroup/memory.events"
	done
	echo 'memory pids' | tee "$OUTSIDE/cgroup.procs" >"$OUTSIDE/cgroup.subtree_control"
	assert_status 0 on_machine --unshare-pid --unshare-cgroup --proc /proc --bind "$OUTSIDE" /sys/fs/cgroup \
		"$COWL" run -q --memory 1M --pids 10 true
	assert_contains "$output" 'reached its --memory limit'
	assert_lines "$(grep -h . "$OUTSIDE"/cowl-*/{memory.max,memory.swap.max,pids.max,jail/cgroup.procs})" 1048576 0 12 0
}
