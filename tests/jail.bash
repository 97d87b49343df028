# shellcheck shell=bash
# For the tests of the jail, after `load helpers`.

AIDS=$BATS_TEST_DIRNAME/aids

# aid [RUN_OPTION...] -- NAME ARG...: a program of tests/aids, in the jail.
aid() {
	local options=()
	while [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	cowl run -q "${options[@]}" -- python3 - "${@:3}" <"$AIDS/$2.py"
}

# canary_socket ADDRESS: listens until the test ends.
canary_socket() {
	local ready
	ready=$(mktemp -u "$WORLD/ready.XXXX")
	background python3 "$AIDS/canary_socket.py" serve "$1" "$ready"
	eventually test -e "$ready"
}

# The bubblewrap options of another machine, with this one's programs and the test's folders.
machine_options() {
	local path
	MACHINE=(--die-with-parent --bind /proc /proc --dev /dev --dev-bind /dev/fuse /dev/fuse --tmpfs /tmp)
	for path in /usr /etc /bin /sbin /lib /lib64; do
		if [[ -L $path ]]; then
			MACHINE+=(--symlink "$(readlink "$path")" "$path")
		else
			MACHINE+=(--ro-bind-try "$path" "$path")
		fi
	done
	for path in "${COWL%/*}" "$(realpath "${COWL%/*}/data")"; do
		MACHINE+=(--ro-bind-try "$path" "$path")
	done
	MACHINE+=(--bind "$WORLD" "$WORLD")
}

# on_machine BWRAP_OPTION... COMMAND...: on that machine, changed by these options.
on_machine() {
	machine_options
	bwrap "${MACHINE[@]}" "$@" 3>&-
}

# own_etc: a copy of what matters in /etc, as $WORLD/etc, for a machine to change.
own_etc() {
	mkdir "$WORLD/etc"
	cp -a /etc/{passwd,group,hosts,nsswitch.conf,alternatives} "$WORLD/etc"
}

no_process() { ! pgrep -f "$1" >/dev/null; }
