#!/usr/bin/env bats
# What the user does on the host shows in a running jail, wherever the session has not changed the same path.
load helpers
load files

@test "an edit in place shows, whether the file grows, shrinks or keeps its size" {
	echo first >file
	jail_open
	for text in first 'much longer' short equal; do
		echo "$text" >file
		jail_sees 'cat file' "$text"
	done
}

@test "a save by rename shows, and an open descriptor keeps the old bytes" {
	seq 100000 >file
	jail_open
	in_jail 'exec 7<file; head -c 1 <&7'
	echo saved >file.new
	mv file.new file
	jail_sees 'cat file' saved
	assert_equal "$(in_jail 'tail -n 1 <&7')" 100000
}

@test "new, deleted and renamed entries show in lookups and listings" {
	mkdir folder
	touch deleted folder/child
	jail_open
	assert_fails in_jail 'ls -R; ls added'
	touch added
	rm deleted
	mv folder moved
	jail_sees 'find . | sort' . ./added ./moved ./moved/child
	jail_sees 'ls -d added deleted folder 2>/dev/null' added
	touch moved/late
	jail_sees 'ls moved' child late
}

@test "a change of mode, type or link target shows" {
	touch tool shape
	ln -s one link
	jail_open
	in_jail 'ls -l'
	chmod 700 tool
	rm shape
	mkdir shape
	ln -sfn two link
	jail_sees 'stat -c %a tool; stat -c %F shape; readlink link' 700 directory two
}

@test "a write through another name of a host file shows" {
	mkdir a b
	echo old >a/name
	ln a/name b/name
	jail_open
	in_jail 'cat a/name b/name'
	echo newer >b/name
	jail_sees 'cat a/name' newer
}

@test "a folder that the host deletes and makes again is watched anew" {
	mkdir out
	echo 1 >out/file
	jail_open
	for round in 2 3; do
		in_jail 'cat out/file'
		rm -r out
		mkdir out
		echo "$round" >out/file
		jail_sees 'cat out/file' "$round"
	done
}

@test "a checkout on the host shows, and the jail keeps its working folder" {
	mkdir source
	echo main >source/file
	touch source/stays
	make_repo
	git switch -qc topic
	echo topic >source/file
	git rm -q numbers.txt
	git commit -qam 'Topic'
	jail_open
	in_jail 'cd source; git status --short; cat file'
	git switch -q main
	jail_sees 'cat file; wc -l <../numbers.txt; git branch --show-current; git status --short; /bin/pwd' \
		main 20 main "$PROJECT/source"
}

@test "what the session changed stays as it is, while its neighbours follow the host" {
	echo base | tee written deleted neighbour
	jail_open
	in_jail 'echo session >written; rm deleted; cat neighbour'
	echo host | tee written deleted neighbour
	jail_sees 'cat neighbour' host
	assert_lines "$(in_jail 'cat written; ls')" session neighbour written
}

@test "a host file replaced under a rename or chmod is a conflict, never the wrong content" {
	echo original | tee renamed chmodded
	jail 'mv renamed moved; chmod +x chmodded'
	for file in renamed chmodded; do
		echo replacement >new
		mv new "$file"
	done
	assert_lines "$(json '.changes[] | select(.conflict) | .path' status | sort)" chmodded moved
	assert_lacks "$(jail 'cat moved || true')" replacement
}

@test "a burst of host changes larger than the kernel's event queue is not missed" {
	mkdir burst
	echo old >file
	jail_open
	in_jail 'ls burst; cat file'
	local daemon
	daemon=$(daemon_pid)
	kill -STOP "$daemon"
	python3 -c 'import os
open("burst/a", "w"); open("burst/b", "w")
for n in range(int(open("/proc/sys/fs/inotify/max_queued_events").read()) + 9):
    os.utime("burst/" + "ab"[n % 2])'
	echo newer >file
	kill -CONT "$daemon"
	jail_sees 'cat file; ls burst' newer a b
}

follows_without_watches() {
	mkdir folder
	echo old >folder/file
	jail_open
	assert_equal "$(in_jail 'cat folder/file')" old
	echo newer >folder/file
	touch folder/added
	jail_sees 'cat folder/file; ls folder' newer added file
	jail_wait
}

@test "host edits show when inotify has no watches left" {
	with_mounts 'echo 1 >/proc/sys/user/max_inotify_watches' follows_without_watches
}

works_on_another_file_system() {
	echo host >~/.pyenv/file
	jail 'echo session >>~/.pyenv/file; mv ~/.pyenv/file moved'
	assert_lines "$(jail 'cat moved')" host session
	assert_file ~/.pyenv/file host
	# Both file systems number their inodes from 1.
	touch ~/.pyenv/a ~/.rbenv/a ~/.rbenv/b ~/.rbenv/c
	assert_equal "$(jail 'stat -c %i ~/.pyenv ~/.pyenv/* ~/.rbenv ~/.rbenv/* | sort | uniq -d')" ''
}

@test "other file systems mounted in the home work" {
	mkdir ~/.pyenv ~/.rbenv
	with_mounts 'mount -t tmpfs none ~/.pyenv; mount -t tmpfs none ~/.rbenv' works_on_another_file_system
}

ignores_a_dead_mount() {
	echo alive >file
	jail_open
	in_jail 'ls ~/.nvm/inside >/dev/null 2>&1 & toucher=$!'
	eventually in_jail 'grep -q "^State:.[DS]" /proc/$toucher/status && grep -q inside /proc/$toucher/cmdline'
	assert_lines "$(in_jail 'cat file; echo written >new; cat new; head -n 1 ~/.gitconfig')" alive written '[user]'
	kill_tree "$jail_pid"
}

@test "a dead mount in the home delays only the process that touches it" {
	mkdir ~/.nvm
	# Nobody ever reads descriptor 9, so every request to this mount waits.
	with_mounts 'exec 9<>/dev/fuse
		mount -i -t fuse -o "fd=9,rootmode=40755,user_id=$(id -u),group_id=$(id -g)" dead ~/.nvm' ignores_a_dead_mount
}
