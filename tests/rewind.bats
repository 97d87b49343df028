# Checkpoints, rollback and revert.
# shellcheck disable=SC2016

load helpers

# command_id WORD: the first command whose line has that word.
command_id() { cowl log --commands --json | jq -s --arg word "$1" 'map(select(.command | index($word)))[0].id'; }

@test "rollback goes back and forward, and erases nothing" {
	make_repo
	jail 'echo one >a; mkdir -p d/e; ln -s ../a d/link; chmod +x numbers.txt'
	cowl checkpoint early
	early=$(jail_tree)
	jail 'mv d moved; rm numbers.txt; echo two >>a'
	cowl checkpoint late
	late=$(jail_tree)

	cowl rollback early
	assert_equal "$(jail_tree)" "$early"
	cowl rollback start
	assert_equal "$(jail_tree)" "$(host_tree)"
	assert_equal "$(changes)" ''
	undo=$(json .seq rollback late)
	assert_equal "$(jail_tree)" "$late"
	cowl rollback "$undo"
	assert_equal "$(changes)" ''
	assert_lines "$(json .name checkpoint --list)" early late
}

@test "a number is the state just before that entry" {
	jail 'sh -c "echo first >note"; sh -c "echo second >note"; rm note'
	cowl rollback "$(json 'select(.op == "delete").seq' log)"
	assert_equal "$(jail 'cat note')" second
}

@test "the home and git rewind with the project, and shared files do not" {
	make_repo
	echo old | tee ~/.inputrc >~/.nanorc
	jail true
	cowl checkpoint before
	jail --share ~/.nanorc 'echo new | tee ~/.inputrc >~/.nanorc; git commit -q --allow-empty -m second'
	cowl rollback before
	assert_lines "$(jail 'cat ~/.inputrc ~/.nanorc; git log --format=%s; git status --short')" old new 'First commit'
}

@test "rollback by path leaves the rest, and git, alone" {
	mkdir src
	echo host | tee src/a.c src/b.c >README
	make_repo
	jail 'echo x >>src/a.c; echo x >>README; mv src lib; mkdir src; touch src/new; git add -A; git commit -qm work'
	cowl rollback start src
	assert_lines "$(jail 'ls src; cat src/a.c lib/a.c')" a.c b.c host host x
	cowl rollback start .
	assert_equal "$(jail_tree)" "$(host_tree)"
	assert_equal "$(jail 'git log -1 --format=%s')" work
}

@test "a file that goes back by path is newer than what was built from it" {
	echo good >source
	touch -d 2001-01-01 source
	jail 'echo bad >source; cp source built; touch -d "1 minute ago" built'
	cowl rollback start source
	assert_equal "$(jail 'test source -nt built; cat source')" good
}

@test "an open file and a mapping stay coherent under a running command" {
	jail_start 'exec python3 -uc "
import mmap, sys
file = open(\"data\", \"w+b\", buffering=0)
file.write(bytes(4096))
shared = mmap.mmap(file.fileno(), 0)
for line in sys.stdin:
    if line.strip():
        shared[:3] = line[:3].encode()
    file.seek(0)
    print(shared[:3].decode(), file.read(3).decode())"'
	jail_send one
	assert_equal "$(jail_receive)" 'one one'
	cowl checkpoint mapped
	jail_send two
	assert_equal "$(jail_receive)" 'two two'
	cowl rollback mapped
	jail_send ''
	assert_equal "$(jail_receive)" 'one one'
	jail_wait
	assert_equal "$(jail 'head -c3 data')" one
}

@test "rolling back an applied session makes it pending again" {
	jail 'echo work >file'
	cowl checkpoint good
	jail 'echo other >second'
	cowl discard file
	cowl apply
	cowl rollback good file
	cowl gc --all
	assert_equal "$(jail 'cat file')" work
}

@test "bad names and points are refused" {
	jail 'touch a'
	for name in start 12 '' $'a\nb' $'\e[2J'; do
		assert_status 2 cowl checkpoint "$name"
	done
	assert_status 1 cowl rollback nowhere
	assert_contains "$output" nowhere
	assert_status 1 cowl rollback 99999
	assert_status 1 cowl rollback start no-such-file
	assert_status 2 cowl rollback
	assert_status 2 cowl revert x
	assert_status 1 cowl revert 99999
	assert_equal "$(json .name checkpoint)" checkpoint-1
	assert_equal "$(json .name checkpoint)" checkpoint-2
	assert_equal "$(changes)" 'added a'
}

@test "revert takes back a command and its children, and keeps later lines" {
	make_repo
	mkdir -p old/deep
	echo kept >old/deep/file
	printf '%s\n' 'sed -i s/^2$/two/ numbers.txt' 'rm -r old' 'mkdir made; touch made/its' 'chmod +x numbers.txt' >script
	jail 'touch before; sh script; sed -i s/^19$/nineteen/ numbers.txt; touch made/later'
	cowl revert "$(command_id script)"
	assert_lines "$(changes)" 'added before' 'added made/later' 'modified numbers.txt'
	assert_lines "$(jail 'test ! -x numbers.txt; sed -n "2p;19p" numbers.txt; cat old/deep/file')" 2 nineteen kept
}

@test "revert follows a later rename, and undoes the move of a folder" {
	mkdir folder
	seq 20 | tee list >folder/file
	jail 'sed -i s/^2$/two/ list; mv -T folder other; mv list renamed'
	cowl revert "$(command_id sed)"
	cowl revert "$(command_id -T)"
	assert_equal "$(changes)" 'renamed renamed'
	assert_equal "$(jail 'cat renamed')" "$(seq 20)"
}

@test "revert leaves what another command wrote in between" {
	seq 20 >list
	printf '%s\n' 'sed -i 1d list; echo >/tmp/turn; read -r _ </tmp/back; sed -i 19d list' >script
	jail 'mkfifo /tmp/turn /tmp/back; sh script & read -r _ </tmp/turn; sed -i s/^10$/ten/ list; echo >/tmp/back; wait'
	cowl revert "$(command_id script)"
	assert_equal "$(jail 'cat list')" "$(seq 20 | sed 's/^10$/ten/')"
}

@test "a revert that conflicts changes nothing" {
	seq 5 >list
	echo 'sed -i s/3/three/ list; touch other' >script
	jail 'sh script; sed -i s/three/drei/ list'
	before=$(jail_tree)
	assert_status 3 cowl revert "$(command_id script)"
	assert_contains "$output" 'conflict: list'
	assert_equal "$(jail_tree)" "$before"
	assert_equal "$(json 'select(.op == "revert")' log)" ''
}

@test "rollback by path keeps the user's edits that a sync brought in" {
	make_repo
	jail 'sed -i s/^2$/good/ numbers.txt'
	cowl checkpoint good
	sed -i 's/^19$/mine/' numbers.txt
	git commit -qam Mine
	jail 'sed -i s/^9$/bad/ numbers.txt'
	cowl rollback good numbers.txt
	cowl apply -m Work
	assert_lines "$(grep '[a-z]' numbers.txt)" good mine
}

@test "revert moves a file back with the edits that it has had since" {
	mkdir old
	seq 3 >old/file
	jail 'mv old new; echo 4 >>new/file'
	cowl revert "#$(json 'select(.command[0] == "mv") | .id' log --commands)"
	assert_equal "$(changes)" 'modified old/file'
	assert_equal "$(jail 'cat old/file')" "$(seq 4)"
}
