# Showing a session to the user's own tools.

load helpers

teardown() {
	[[ -z ${mount_pid-} ]] || unmount
	clean_up
}

mount_session() {
	local apart=()
	# When an ordinary user runs the tests, they are in a user namespace, where fusermount3 is not root.
	[[ $(stat -c %u /usr/bin) == 0 ]] || apart=(unshare --map-current-user --keep-caps --mount)
	background "${apart[@]}" "$COWL" mount "$@" "$OUTSIDE/view"
	mount_pid=$!
	VIEW=${apart:+/proc/$mount_pid/root}$OUTSIDE/view
	eventually grep -q " $OUTSIDE/view fuse" "/proc/$mount_pid/mounts"
}

unmount() {
	local pid=$mount_pid
	mount_pid=
	kill -INT "$pid"
	wait "$pid"
}

shows() { [[ $(cat "$VIEW/$1") == "$2" ]]; }

@test "the mount shows the session, stopped or running, and can be neither written nor executed" {
	echo secret >.env
	make_repo
	git rm -q --cached .env
	jail 'mkdir d; echo "#!/bin/sh" >d/tool; chmod +x d/tool; ln -s d/tool link; rm numbers.txt'
	mount_session
	assert_equal "$(cd "$VIEW" && host_tree | tail -n +2)" "$(jail_tree | tail -n +2)"
	assert_absent "$VIEW/.env" "$VIEW/.git"
	assert_fails touch "$VIEW/new"
	assert_status 126 "$VIEW/d/tool"

	jail_open
	in_jail 'echo live >d/tool'
	eventually shows d/tool live
	jail_wait
	unmount
	assert_equal "$(ls -A "$OUTSIDE/view")" ''
}

@test "with --write the user's edits reach the jail and the journal, never the host" {
	mkdir old
	echo host | tee file gone >old/inner
	before=$(host_tree)
	jail true
	mount_session --write
	jail_open
	in_jail 'cat file'
	(
		cd "$VIEW"
		echo mine >>file
		mv old new
		sed -i s/host/edited/ new/inner
		chmod 600 file
		rm gone
		ln -s file link
		assert_fails rmdir new
		assert_fails mkdir .git
	)
	assert_lines "$(in_jail 'cat link new/inner; stat -c %a file; ls')" host mine edited 600 file link new
	jail_wait
	unmount
	assert_equal "$(json 'select(.op == "write") | [.path, .command_id]' log file)" '["file",null]'
	assert_equal "$(host_tree)" "$before"
	cowl rollback start
	assert_equal "$(jail_tree)" "$before"
}

@test "a mount in the project or over files is refused" {
	jail 'touch a'
	assert_status 2 cowl mount view
	assert_absent view
	touch "$OUTSIDE/file"
	assert_status 1 cowl mount "$OUTSIDE"
}
