#!/usr/bin/env bats
# What the file system costs, counted in requests, descriptors and nodes. Times are left to scripts/bench.
load helpers
load files

@test "a repeated git status or rg sends no request per file" {
	make_files 10 100
	make_repo
	jail_open
	for command in 'git status' 'rg -c text' 'find . -type f -exec cat {} +'; do
		in_jail "{ $command; $command; } >/dev/null"
		assert_below "$(requests_during "$command")" 100
	done
}

@test "files that the session wrote are read again from the kernel's cache" {
	jail_open
	in_jail 'for n in $(seq 500); do echo $n >$n; done; cat * * >/dev/null; ls -l >/dev/null'
	assert_below "$(requests_during 'cat *; ls -l')" 50
}

@test "a write costs one request, and an open none" {
	jail 'dd if=/dev/zero of=file bs=512 count=1000 status=none; for n in $(seq 1000); do : <file; done'
	local stats
	stats=$(session_folder)/stats.json
	assert_equal "$(jq .requests.WRITE "$stats")" 1000
	assert_below "$(jq '.requests | del(.WRITE) | add' "$stats")" 300
}

@test "renaming a folder costs the same whatever it holds" {
	make_files 1 1000
	jail_open
	assert_below "$(requests_during 'mv folder0 moved')" 30
	assert_equal "$(in_jail 'ls moved | wc -l')" 1000
	jail_wait
	assert_below "$(cowl log --json | wc -l)" 5
}

@test "256 descriptors are enough for any number of files and folders" {
	make_files 400 2
	ulimit -n 256
	assert_equal "$(jail 'for file in */*; do echo more >>$file; echo new >$file.new; done; cat */* | wc -l')" 2400
	assert_equal "$(changes | wc -l)" 1600
}

@test "starting looks at none of a large tree" {
	make_files 300 3
	jail 'for file in */*; do : >$file; done'
	jail true
	assert_below "$(jq '.requests | add' "$(session_folder)/stats.json")" 200
}

has_fewer_nodes_than() { (($(daemon_stats .nodes) < $1)); }

@test "the daemon forgets the files that are gone" {
	jail_open
	in_jail 'mkdir crowd; (cd crowd; seq 2000 | xargs touch)'
	assert_below 2000 "$(daemon_stats .nodes)"
	in_jail 'rm -r crowd'
	eventually has_fewer_nodes_than 500
}

@test "a rename, a chmod or a deletion of a large file copies nothing" {
	for file in renamed chmodded deleted emptied; do
		head -c 20M /dev/zero >"$file"
	done
	jail 'mv renamed moved; chmod 600 chmodded; rm deleted; : >emptied'
	# The reserve for a full disk, and the journal, are there from the start.
	assert_equal "$(find "$STATE" -type f -size 20M)" ''
}

@test "a huge sparse file takes no space" {
	truncate -s 20G sparse
	assert_equal "$(jail 'echo end >>sparse; tail -c 4 sparse')" end
	assert_below "$(du -sm "$STATE" | cut -f 1)" 40
}

@test "a first git status asks about folders, not about each file" {
	make_files 40 100
	make_repo
	jail 'git status'
	assert_below "$(jq .requests.LOOKUP "$(session_folder)/stats.json")" 2500
	assert_equal "$(cowl log --reads --json | grep -c folder)" 0
}
