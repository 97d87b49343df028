#!/usr/bin/env bats
# inotify watchers in the jail hear of changes that did not come through the mount.
load helpers
load files

watch_in_jail() {
	cp "$BATS_TEST_DIRNAME/aids/watch.py" .watch.py
	jail_open
	in_jail "ls -lR >/dev/null; python3 -I -S .watch.py $* >/dev/null & true"
	hears watching
}

has_heard() { in_jail "grep -qsxF '$1' /tmp/events"; }

hears() {
	local line
	for line; do
		eventually has_heard "$line" || fail "no '$line' in: $(in_jail 'cat /tmp/events')"
	done
}

@test "a watcher hears of the host's edits, new files and deletions, and then reads the new bytes" {
	mkdir src src/old
	echo one | tee src/edited src/deleted
	watch_in_jail src
	in_jail 'cat src/edited'
	echo two >>src/edited
	echo new >src/added
	mkdir src/new
	ln -s added src/link
	rm -r src/deleted src/old
	hears 'modify src/edited one two' 'close src/edited one two' 'create src/added new' 'create src/new' \
		'create src/link new' 'delete src/deleted' 'delete src/old'
	jail_sees 'ls -A src' added edited link new
	assert_equal "$(json .op log)" ''
	assert_equal "$(echo src/*)" 'src/added src/edited src/link src/new'
}

@test "a save by rename reaches the watchers of the folder and of the file" {
	mkdir src
	echo one >src/file
	watch_in_jail src src/file
	echo two >saved
	mv saved src/file
	hears 'moved src/file two' 'gone src/file two'
	jail_sees 'ls -A src; cat src/file' file two
}

@test "a watcher hears of a rollback, which can itself be taken back" {
	mkdir src
	echo one | tee src/edited src/deleted
	cowl run -q -- true
	cowl checkpoint before
	jail 'cd src; echo two >edited; rm deleted; mkdir folder; echo new >folder/file; echo new >added'
	cowl checkpoint after
	watch_in_jail src
	cowl rollback before
	hears 'close src/edited one' 'create src/deleted one' 'delete src/added' 'delete src/folder'
	cowl rollback after
	hears 'close src/edited two' 'delete src/deleted' 'create src/added new' 'create src/folder'
	jail_sees 'touch src/folder/more; ln src/added src/second; ls src/folder' file more
}

@test "a watcher hears nothing of hidden files, or of those that the session has changed" {
	echo one >changed
	echo KEY=1 >old.env
	jail 'echo mine >changed'
	watch_in_jail .
	echo KEY=1 >.env
	rm old.env
	echo two >changed
	touch last
	hears 'create last'
	assert_equal "$(in_jail 'grep -c -e env -e changed /tmp/events; true')" 0
}
