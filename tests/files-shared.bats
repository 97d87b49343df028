#!/usr/bin/env bats
# Files under --share: what is written reaches the host at once, and nothing that it had is lost.
# shellcheck disable=SC2016,SC2088

load helpers

@test "every kind of change to a shared file reaches the host, and the jail agrees with it" {
	mkdir ~/shared
	echo host >moved
	jail --share ~/shared 'cd ~/shared
		for i in $(seq 30); do
			echo "$i" >tmp; exec 5<tmp; mv tmp saved; test "$(cat <&5)" = "$i"; echo more >>saved
			test "$(cat saved)" = "$(printf "%s\nmore" "$i")"
		done
		mkdir d e; rmdir e; echo x >d/gone; rm d/gone; echo 123456 >cut; truncate -s 3 cut; chmod 700 cut; sync cut
		seq 100000 >~/project/large; mv ~/project/large ~/project/moved d/
		echo leaves >leaves; mv leaves ~/project/
		seq 100000 | cmp - d/large'
	assert_lines "$(cd ~/shared && find . -type f | sort)" ./cut ./d/large ./d/moved ./saved
	assert_file ~/shared/saved $'30\nmore'
	assert_equal "$(stat -c '%s %a' ~/shared/cut)" '3 600'
	seq 100000 | cmp - ~/shared/d/large
	assert_file ~/shared/d/moved host
	assert_lines "$(changes)" 'added leaves' 'deleted moved'
	assert_equal "$(jail 'cat leaves')" leaves
}

shared() { jail --share ~/shared "${@:1:$#-1}" "cd ~/shared; ${!#}"; }

@test "deleting, emptying and moving away are staged, and can be discarded or applied" {
	mkdir -p ~/shared/d
	for file in deleted emptied cut moved remade d/inner; do echo 123456 >~/shared/$file; done
	before=$(cd ~/shared && host_tree)
	lose='rm -r deleted remade d; : >emptied; truncate -s 2 cut; mv moved ~/project/; touch remade; wc -c *'
	inside=$(shared "$lose")
	assert_equal "$(cd ~/shared && host_tree)" "$before"
	assert_equal "$(shared 'wc -c *')" "$inside"
	cowl discard
	assert_equal "$(shared "$lose")" "$inside"
	cowl apply
	cowl apply --home
	assert_equal "$(cd ~/shared && wc -c ./*)" "$(sed 's, \([a-z]*\)$, ./\1,; s,./total,total,' <<<"$inside")"
	assert_file moved 123456
}

@test "new content reaches the host however a program saves it, and leaves no change behind" {
	mkdir ~/shared
	for file in redirected removed renamed backed-up in-place later; do echo 'old and long' >~/shared/$file; done
	inode=$(stat -c %i ~/shared/redirected)
	shared 'rm later'
	shared 'echo first >redirected; echo new >redirected; rm removed; echo new >removed; echo new >later
		: >renamed; echo new >tmp; mv tmp renamed; mv backed-up /tmp/; echo new >backed-up
		python3 -c "f = open(\"in-place\", \"r+\"); f.write(\"new\n\"); f.truncate()"
		test "$(cat ./* | uniq)" = new'
	assert_lines "$(cat ~/shared/*)" new new new new new new
	assert_equal "$(stat -c %i ~/shared/redirected)" "$inode"
	assert_equal "$(changes home)" ''
	assert_equal "$(shared 'cat ./* | uniq')" new
	assert_lacks "$(cowl doctor 2>&1 || true)" damaged
}

@test "the version from before each run comes back, at any size, after many writes, and without its folder" {
	mkdir ~/shared
	seq 900000 >~/shared/large
	shared 'echo more >>large'
	shared --rm 'for i in $(seq 12); do echo "$i" >large; done'
	rm -r ~/shared
	mapfile -t versions < <(cd / && json '.versions[] | select(.before_run) | .version' restore --list ~/shared/large)
	assert_equal "${#versions[@]}" 2
	cowl restore --version "${versions[0]}" ~/shared/large
	(seq 900000 && echo more) | cmp - ~/shared/large
	cowl restore --version "$(json '.versions[-1].version' restore --list ~/shared/large)" ~/shared/large
	seq 900000 | cmp - ~/shared/large
}

@test "a transaction in a shared database is committed on the host in every journal mode" {
	mkdir ~/shared
	for mode in delete truncate persist wal; do
		sqlite3 ~/shared/$mode "pragma journal_mode=$mode; create table t(a); insert into t values (zeroblob(99999))"
		shared "sqlite3 $mode 'pragma journal_mode=$mode; delete from t; insert into t values (7); vacuum'"
		assert_lines "$(sqlite3 ~/shared/$mode 'select a from t; pragma integrity_check')" 7 ok
	done
	assert_equal "$(changes home)" ''
}

@test "a second session gets its own copy of a database that is in use" {
	mkdir ~/shared
	sqlite3 ~/shared/data "pragma journal_mode=wal; create table t(a); insert into t values ('host')"
	jail_start -s one --share ~/shared 'exec sqlite3 ~/shared/data'
	jail_send "insert into t values ('one'); select count(*) from t;"
	assert_equal "$(jail_receive)" 2
	assert_lines "$(shared -s two "sqlite3 data \"insert into t values ('two'); select a from t\"")" host one two
	jail_send "insert into t values ('again'); select count(*) from t;"
	assert_equal "$(jail_receive)" 3
	assert_lines "$(shared -s two "sqlite3 data 'select a from t; pragma integrity_check'")" host one two ok
	jail_wait
	assert_lines "$(sqlite3 ~/shared/data 'select a from t; pragma integrity_check')" host one again ok
	assert_lines "$(shared -s three "sqlite3 data \"insert into t values ('three'); select count(*) from t\"")" 4
	assert_equal "$(sqlite3 ~/shared/data 'select count(*) from t')" 4
}

@test "a rollback takes back a staged deletion, and passes a file that was saved in between" {
	mkdir ~/shared
	echo old | tee ~/shared/saved >~/shared/deleted
	shared 'cowl checkpoint first; : >saved; cowl checkpoint emptied; echo new 1<>saved; rm deleted'
	cowl rollback emptied
	assert_equal "$(shared 'cat saved deleted')" old
	cowl rollback first
	assert_lines "$(shared 'cat saved deleted')" new old
	assert_equal "$(changes home)" ''
}

@test "a folder that is deleted and made again is empty, and only a file that is saved anew reaches the host" {
	mkdir -p ~/.agent/chats
	echo old | tee ~/.agent/{login,other} >~/.agent/chats/log
	options=(--share ~/.agent/login --share ~/.agent/other --share '~/.agent/chats/*')
	assert_lines "$(jail "${options[@]}" 'cd; rm -rf .agent; mkdir -p .agent/chats; find .agent -type f
		echo new >.agent/login; echo more >>.agent/chats/log; cat .agent/login .agent/chats/log')" new more
	assert_lines "$(cat ~/.agent/{login,other,chats/log})" new old old
	assert_lines "$(changes home)" 'modified ~/.agent/chats/log' 'deleted ~/.agent/other'
	assert_lines "$(jail "${options[@]}" 'ls ~/.agent; rm -r ~/.agent')" chats login
}

@test "opencode's database reaches the host, though only some of its side files are shared" {
	for run in first second; do
		jail --profile opencode 'mkdir -p ~/.local/share/opencode; cd ~/.local/share/opencode
			sqlite3 "$OPENCODE_DB" "pragma journal_mode=wal; create table if not exists t(a); insert into t values (1)"'
		[[ $run == second ]] || cowl discard
	done
	assert_equal "$(sqlite3 ~/.local/share/opencode/*.db 'select count(*) from t')" 2
}
