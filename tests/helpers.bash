# shellcheck shell=bash
# What every black-box test can use, after `load helpers`.
#
# A test starts in the empty folder $PROJECT, inside a fresh $HOME. $OUTSIDE is a folder in neither, and $STATE is
# where cowl keeps its sessions. A file with a setup or teardown of its own calls fresh_home or clean_up from it.

bats_require_minimum_version 1.7.0

PATIENCE_SECONDS=30

setup() { fresh_home; }
teardown() { clean_up; }

fresh_home() {
	((EUID != 0)) || fail 'the tests run as an ordinary user; start them with scripts/bats'
	[[ -x ${COWL-} ]] || fail "there is no program at COWL=${COWL-}"
	disown -a # bats' own timer is not a job of the test

	WORLD=$(mktemp -d "${BATS_TMPDIR:?}/XXXX")
	export HOME=$WORLD/home PROJECT=$WORLD/home/project OUTSIDE=$WORLD/outside
	export STATE=$HOME/.local/state/cowl
	unset TMPDIR "${!XDG_@}"
	mkdir -p "$PROJECT" "$OUTSIDE"
	printf '%s\n' '[user]' 'name = Tester' 'email = tester@example.invalid' '[init]' 'defaultBranch = main' \
		>"$HOME/.gitconfig"
	cd "$PROJECT" || return
}

clean_up() {
	local pid
	for pid in $(jobs -p); do
		kill_tree "$pid"
	done
	[[ -n ${WORLD-} ]] || return 0
	cd / || return
	# What cowl's background gc still writes goes with the whole scratch folder.
	rm -rf "$WORLD" 2>/dev/null || true
}

# ---- Assertions. Do not write `! command`: bats ignores its failure. Use assert_fails.

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# assert_equal ACTUAL EXPECTED
assert_equal() { [[ $1 == "$2" ]] || fail "expected: $2" "  actual: $1"; }

# assert_lines ACTUAL LINE...: ACTUAL is exactly these lines.
assert_lines() { assert_equal "$1" "$(printf '%s\n' "${@:2}")"; }

# assert_contains TEXT PART
assert_contains() { [[ $1 == *"$2"* ]] || fail "missing: $2" "     in: $1"; }

# assert_lacks TEXT PART
assert_lacks() { [[ $1 != *"$2"* ]] || fail "unwanted: $2" "      in: $1"; }

# assert_matches TEXT REGEX
assert_matches() { [[ $1 =~ $2 ]] || fail "no match for: $2" "          in: $1"; }

# assert_file PATH CONTENT: final line breaks aside.
assert_file() {
	local content
	content=$(cat -- "$1") && assert_equal "$content" "$2"
}

# assert_absent PATH...: not even a dangling link.
assert_absent() {
	local path
	for path; do
		[[ ! -e $path && ! -L $path ]] || fail "exists: $path" || return
	done
}

# assert_status STATUS COMMAND...: leaves both of the command's streams in $output.
assert_status() {
	local actual=0
	output=$("${@:2}" 2>&1) || actual=$?
	((actual == $1)) || fail "exit status $actual, not $1: ${*:2}"
}

# assert_fails COMMAND...: leaves both of the command's streams in $output.
assert_fails() {
	if output=$("$@" 2>&1); then
		fail "succeeded: $*" "$output"
	fi
}

# eventually COMMAND...: waits until it succeeds.
eventually() {
	local deadline=$((SECONDS + PATIENCE_SECONDS)) hundredths=2
	until "$@"; do
		((SECONDS < deadline)) || fail "never came true: $*" || return
		# Asking takes the processor from what is awaited.
		sleep "0.0$hundredths"
		hundredths=$((hundredths < 8 ? 2 * hundredths : 9))
	done
}

# ---- cowl

# Descriptor 3 is bats' report, which stays open for as long as any process holds it.
cowl() { "$COWL" "$@" 3>&-; }

# jail [RUN_OPTION...] SCRIPT: a shell script that stops at its first failing command.
jail() { cowl run -q "${@:1:$#-1}" -- sh -ec "${!#}"; }

# jail_python [RUN_OPTION...] PROGRAM
jail_python() { cowl run -q "${@:1:$#-1}" -- python3 -c "${!#}"; }

# json FILTER VERB [ARG...]: a jq filter, with raw output, over the verb's --json.
json() {
	local report
	report=$(cowl "$2" --json "${@:3}") || {
		echo "cowl $2 failed"
		return 1
	}
	jq -rc "$1" <<<"$report"
}

# changes [AREA [STATUS_OPTION...]]: lines such as "added src/a.c", by path. The area is the project unless given.
changes() {
	json ".changes | sort_by(.path)[] | select(.area == \"${1:-project}\") | .change + \" \" + .path" status "${@:2}"
}

# session_folder [NAME]: in the store; by default that of the only session.
session_folder() { find "$STATE" -path "*/${1:-*}/policy.json" -printf '%h\n'; }

# ---- Projects

# make_repo [GIT_INIT_OPTION...]: the current folder becomes a repository with one commit, of what it holds
# and numbers.txt, which counts to 20.
make_repo() {
	git init -q "$@" && seq 20 >numbers.txt && git add -A && git commit -qm 'First commit'
}

# A script that prints the current folder's names, types, modes, links and checksums, .git aside.
LIST_TREE='find . -name .git -prune -o -printf "%p %y %m %l\n" -type f -exec cksum {} + | LC_ALL=C sort'

host_tree() { sh -c "$LIST_TREE"; }
# jail_tree [RUN_OPTION...]
jail_tree() { jail "$@" "$LIST_TREE"; }

# ---- Things that keep running. clean_up ends them all.

# background PROGRAM [ARG...]: leaves its pid in $!. It takes Ctrl-C, unlike a plain `&` job.
background() { env --default-signal=INT,QUIT "$@" 3>&- & }

# kill_tree PID: SIGKILL for a child of the test and everything beneath it, all stopped first.
kill_tree() {
	local pids
	mapfile -t pids < <(freeze_tree "$1")
	kill -KILL "${pids[@]}" 2>/dev/null || true
	wait "$1" 2>/dev/null || true
}

freeze_tree() {
	local child
	kill -STOP "$1" 2>/dev/null || return 0
	echo "$1"
	for child in $(pgrep -P "$1"); do
		freeze_tree "$child"
	done
}

# jail_start [RUN_OPTION...] SCRIPT: a jail that reads lines from jail_send and prints lines for jail_receive.
# $jail_pid is cowl's pid, and its standard error goes to the file $jail_errors.
jail_start() {
	local pipes
	pipes=$(mktemp -d "$WORLD/jail.XXXX")
	jail_errors=$pipes/errors
	mkfifo "$pipes/in" "$pipes/out"
	env --default-signal=INT,QUIT "$COWL" run -q "${@:1:$#-1}" -- sh -ec "${!#}" \
		<"$pipes/in" >"$pipes/out" 2>"$jail_errors" 3>&- &
	jail_pid=$!
	exec {jail_in}>"$pipes/in" {jail_out}<"$pipes/out"
}

jail_send() { printf '%s\n' "$*" >&"$jail_in"; }

jail_receive() {
	local line
	IFS= read -r -t "$PATIENCE_SECONDS" -u "$jail_out" line ||
		fail 'the jail printed no line' "$(cat "$jail_errors")" || return
	printf '%s\n' "$line"
}

# jail_wait [STATUS]: closes the jail's input and expects it to end with STATUS, by default 0.
jail_wait() {
	local actual=0
	exec {jail_in}>&-
	wait "$jail_pid" || actual=$?
	((actual == ${1:-0})) || fail "the jail ended with status $actual" "$(cat "$jail_errors")"
}

# jail_open [RUN_OPTION...]: a jail that is up on return, and runs what in_jail gives it until jail_wait.
jail_open() {
	# shellcheck disable=SC2016
	jail_start "$@" 'set +e; echo ready
		while IFS= read -r script; do eval "$script" </dev/null 2>&1; printf "\n@end %d\n" $?; done; exit 0'
	assert_equal "$(jail_receive)" ready
}

# in_jail SCRIPT: one line, for the shell of jail_open. Prints its output and returns its status.
in_jail() {
	local line text=
	jail_send "$1"
	while line=$(jail_receive) || return; [[ $line != '@end '* ]]; do
		text+=$line$'\n'
	done
	printf '%s' "${text%$'\n'}"
	return "${line#@end }"
}
