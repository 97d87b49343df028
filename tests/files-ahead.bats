#!/usr/bin/env bats
# The daemon lists folders and reads tracked files before the jail asks.
load helpers
load files

make_project() {
	make_files "$@"
	git init -q
	git add .
	git commit -qm first
}

count_of() { daemon_stats ".requests.$1 // 0"; }

folders_read_ahead() { json 'select(.detail == "read ahead").path' log --reads; }

has_listed_ahead() { (($(daemon_stats .nodes) > 400)); }

# A search starts it whether or not a processor is free.
search_until_read() {
	in_jail 'cat $(ls -d folder0/* | head -n 16) >/dev/null'
	has_read_all() { (($(folders_read_ahead | wc -l) >= $1)); }
	eventually has_read_all "$1"
}

@test "folders are listed ahead of the jail, and that is not journaled" {
	make_files 20 20
	jail_open
	eventually has_listed_ahead
	assert_below "$(requests_during 'stat folder*/file1*')" 50
	assert_equal "$(json .op log --reads)" ''
}

@test "the files ahead of a search cost it no request, and the journal names their folders" {
	make_project 8 20
	jail_open
	search_until_read 8
	assert_below "$(requests_during 'grep -r text folder*')" 60
	assert_below "$(requests_during 'grep -r text folder*')" 30
	assert_equal "$(folders_read_ahead | sort | xargs)" "$(echo folder*)"
	assert_matches "$(cowl log --reads)" $'\\(cowl\\)[^\n]*\n[^\n]*read ahead'
	assert_below "$(json 'select(.detail != "read ahead").path' log --reads | grep -c folder)" 60
}

@test "a first search of 2,000 files reads few of them itself, and a second asks for few attributes" {
	make_project 40 50
	jail_open
	in_jail 'for folder in $(ls -fd folder* | head -n 40); do grep -r text $folder; sleep 0; done >/dev/null'
	assert_below "$(count_of READ)" 1500
	assert_below "$(requests_during 'grep -r text folder*')" 1000
}

@test "only tracked files without a local edit or a rule are read ahead" {
	mkdir other
	echo text | tee other/{edited,protected,asked,linked}
	ln other/linked "$OUTSIDE/name"
	make_project 2 20
	echo more >>other/edited
	echo text >other/untracked
	jail_open --protect other/protected --ask other/asked
	search_until_read 2
	in_jail 'cat other/edited other/protected other/linked other/untracked'
	assert_equal "$(json .path log --reads | grep other | xargs)" 'other/edited other/protected other/linked other/untracked'
}

@test "a file that was read ahead follows the host, the jail and a rollback" {
	make_project 2 20
	jail_open
	cowl checkpoint first
	search_until_read 2
	echo host >folder1/file1
	in_jail 'echo jail >>folder1/file2'
	jail_sees 'cat folder1/file1 folder1/file2' host 'text 1 2' jail
	cowl rollback first
	assert_equal "$(in_jail 'cat folder1/file2')" 'text 1 2'
}

@test "--learn and strict journal every read" {
	make_project 4 20
	for option in --learn --profile=strict; do
		jail --new "$option" 'grep -r text folder* >/dev/null' >/dev/null
		assert_equal "$(json .path log --reads | grep -c '^folder.*/file')" 80
		assert_equal "$(folders_read_ahead)" ''
	done
}
