#!/usr/bin/env bats
# Files under --share, whose changes reach the host at once.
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
