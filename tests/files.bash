# shellcheck shell=bash
# For the tests of the file system, beside helpers.bash.

# jail_sees SCRIPT LINE...: the jail of jail_open comes to print exactly these lines.
jail_sees() {
	local expected
	expected=$(printf '%s\n' "${@:2}")
	eventually jail_prints "$1" "$expected" || assert_equal "$(in_jail "$1")" "$expected"
}

jail_prints() { [[ $(in_jail "$1") == "$2" ]]; }

# daemon_stats FILTER: a jq filter over the counts of the only session's running daemon.
daemon_stats() { python3 -I -S "$BATS_TEST_DIRNAME/aids/daemon_stats.py" "$(session_folder)" | jq -r "$1"; }

daemon_pid() { daemon_stats .pid; }

# requests_during SCRIPT: how many requests the jail of jail_open sends for it.
requests_during() {
	local before
	before=$(daemon_stats '.requests | add')
	in_jail "{ $1; } >/dev/null" || return
	echo $(($(daemon_stats '.requests | add') - before))
}

# assert_below NUMBER LIMIT
assert_below() { [[ $1 =~ ^-?[0-9]+$ && $1 -lt $2 ]] || fail "'$1' is not below $2"; }

assert_store_is_sound() {
	assert_equal "$(sqlite3 "$(session_folder)/journal.db" 'pragma integrity_check')" ok
}

# make_files FOLDERS FILES_IN_EACH
make_files() {
	python3 -I -S -c 'import os, sys
for folder in range(int(sys.argv[1])):
    os.mkdir(f"folder{folder}")
    for file in range(int(sys.argv[2])):
        with open(f"folder{folder}/file{file}", "w") as out:
            out.write(f"text {folder} {file}\n")
        os.utime(out.name, (1e9, 1e9))' "$@"
}

# with_mounts SETUP FUNCTION: runs the script SETUP with the right to mount, then FUNCTION without it, both in a
# mount namespace of their own.
with_mounts() {
	local script
	script="set -eE; trap 'echo \"failed: \$BASH_COMMAND\" >&2' ERR; bats_require_minimum_version() { :; }
		$(declare -p WORLD BATS_TEST_DIRNAME); $(declare -f "$2")
		source \"\$BATS_TEST_DIRNAME/helpers.bash\"; source \"\$BATS_TEST_DIRNAME/files.bash\"; $2"
	unshare --map-current-user --keep-caps --mount sh -ec "$1"'
		exec setpriv --inh-caps=-all --ambient-caps=-all bash -c "$0"' "$script" 3>&-
}
