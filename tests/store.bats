#!/usr/bin/env bats
# The store's own promises: frozen repositories, the cost and pruning of history, and where a store can lie.

load helpers
load files

@test "a frozen repository outlasts the host's rewriting and pruning of it" {
	make_repo
	git gc -q
	jail_open
	in_jail 'git hash-object -w numbers.txt; echo more >>numbers.txt; git commit -qam Agent'
	touch .git/objects/pack/*.pack
	git checkout -q --orphan other
	git rm -qrf .
	git commit -q --allow-empty -m Other
	git branch -qD main
	git reflog expire --expire=now --all
	git gc -q --prune=now
	assert_lines "$(in_jail 'git log --format=%s; git branch --format="%(refname)"; git fsck --no-dangling 2>&1; git show HEAD~:numbers.txt | wc -l')" \
		Agent 'First commit' refs/heads/main 20
}

@test "an object folder that the session made also shows the objects that the host puts there" {
	make_repo
	local ours text=0
	jail_open
	ours=$(in_jail 'echo new | git hash-object -w --stdin')
	until [[ $(echo $((text + 1)) | git hash-object --stdin) == "${ours:0:2}"* ]]; do text=$((text + 1)); done
	echo $((text + 1)) >added
	git add added
	git commit -qm Added
	jail_sees 'git show HEAD:added 2>&1 || true' "$(cat added)"
}

@test "a file that the jail has just opened can be read after the host replaces it" {
	jail_open
	echo first >file
	jail_sees 'test -e file && echo there || true' there
	in_jail 'exec 7<file'
	echo second >new
	mv new file
	jail_sees 'cat file' second
	assert_equal "$(in_jail 'cat <&7')" first
}

@test "git fails rather than stage on an index that the user changed under its lock" {
	make_repo
	jail_open
	in_jail 'echo a >a; cp .git/index staged; GIT_INDEX_FILE=staged git add a; cp staged .git/index.lock'
	echo mine >mine
	git add mine
	git commit -qm Mine
	assert_contains "$(in_jail 'mv .git/index.lock .git/index 2>&1 || rm .git/index.lock')" busy
	jail_sees 'git ls-files' mine numbers.txt
}

@test "each command's append to a large file costs its line" {
	head -c 20M /dev/urandom >log
	jail 'for n in $(seq 50); do sh -c "echo $n >>log"; done'
	assert_below "$(du -sm "$(session_folder)" | cut -f1)" 23
	cowl rollback "$(json 'select(.op == "write") | .seq' log | sed -n 11p)"
	assert_equal "$(jail 'tail -c 3 log')" 10
}

@test "deleting a file under --disk makes room, and rollback says what that cost" {
	jail --disk 20M 'head -c 15M /dev/zero >first; rm first; head -c 15M /dev/zero >second'
	assert_equal "$(changes)" 'added second'
	assert_contains "$(cowl rollback "$(json 'select(.op == "delete") | .seq' log)" 2>&1)" 'could not go back'
}

@test "a version that a checkpoint names is never pruned" {
	jail --disk 20M 'head -c 15M /dev/urandom >first; cksum first >sum'
	cowl checkpoint kept
	assert_fails jail --disk 20M 'rm first; head -c 15M /dev/zero >second'
	assert_contains "$output" 'No space left'
	cowl rollback kept
	assert_equal "$(jail 'cksum first')" "$(jail 'cat sum')"
}

@test "a newer format is refused by name and left as it is" {
	jail 'echo a >a'
	sqlite3 "$(session_folder)/journal.db" 'pragma user_version = 99'
	assert_status 1 cowl status
	assert_contains "$output" 'format 99'
	assert_status 125 jail 'echo b >a'
	assert_contains "$output" 'format 99'
	sqlite3 "$(session_folder)/journal.db" 'pragma user_version = 2'
	assert_equal "$(jail 'cat a')" a
}

uses_a_rollback_journal() {
	export XDG_STATE_HOME=$OUTSIDE/mounted
	jail 'echo a >a'
	assert_equal "$(changes)" 'added a'
	# Bytes 18 and 19 of the header are 2 with a write-ahead log.
	assert_equal "$(od -An -tu1 -j18 -N1 "$XDG_STATE_HOME"/cowl/projects/*/sessions/*/journal.db | xargs)" 1
}

@test "a store on a file system without coherent shared memory uses no write-ahead log" {
	mkdir "$OUTSIDE"/{lower,upper,work,mounted}
	with_mounts 'cd "$OUTSIDE"; fuse-overlayfs -o lowerdir=lower,upperdir=upper,workdir=work mounted 2>/dev/null; cd -' \
		uses_a_rollback_journal
}

@test "a log that nobody reads holds no lock on the store, and ends where the journal did" {
	local flood='for n in range(3000): os.chmod("file", 0o600 + n % 2)' first reader
	jail_python "import os; open('file', 'w').close()"$'\n'"$flood"
	cowl log --json >"$OUTSIDE/whole"
	exec {reader}< <(cowl log --json)
	read -r -u "$reader" first
	jail 'mkdir later'
	assert_equal "$(sqlite3 -cmd '.timeout 5000' "$(session_folder)/journal.db" 'pragma wal_checkpoint(truncate)')" '0|0|0'
	cat <(printf '%s\n' "$first") - <&"$reader" | cmp - "$OUTSIDE/whole"
	assert_equal "$(jq -s 'map(select(.op == "attr").seq) | [length, (unique | length)] | @sh' -r "$OUTSIDE/whole")" '3000 3000'
}

@test "changes that only add to the journal end at --disk too, and a deletion still works" {
	local step
	for step in 'os.chmod(name, 0o600 + n % 2)' 'os.truncate(name, 1 + n % 2)' 'os.rename(name, name := "a" * 200 + str(n))'; do
		jail --new --disk 1M "mkdir new; cd new; python3 -I -S -c 'import errno, os
open(name := \"file\", \"w\").close()
try:
    for n in range(300000):
        $step
except OSError as error:
    os.unlink(*os.listdir())
    print(errno.errorcode[error.errno])'" >"$OUTSIDE/result"
		assert_file "$OUTSIDE/result" ENOSPC
	done
}
