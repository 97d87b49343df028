#!/usr/bin/env bats
# shellcheck disable=SC2016
# Apply and undo on an overlay, which refuses to rename a folder of its lower layer.

load helpers
load files

OVERLAY='cd "$OUTSIDE"; mkdir upper work; mount -t overlay -o userxattr,lowerdir=lower,upperdir=upper,workdir=work none "$PROJECT"
	cd "$PROJECT"'

fill_lower_layer() {
	mkdir -p "$OUTSIDE"/lower/{deleted/inner,deleted/closed,replaced/inner,moved}
	for name in deleted/a deleted/inner/b deleted/closed/c replaced/inner/d moved/e edited; do
		echo "$name" >"$OUTSIDE/lower/$name"
	done
	chmod 555 "$OUTSIDE/lower/deleted/closed"
}

export CHANGES='chmod -R u+w deleted; rm -r deleted replaced; echo file >replaced; mv moved arrived; echo more >>edited'

apply_and_undo() {
	assert_fails python3 -c 'import os; os.rename("moved", "elsewhere")'
	assert_contains "$output" 'cross-device'
	before=$(host_tree)
	jail "$CHANGES"
	expected=$(jail_tree)
	cowl apply
	assert_equal "$(host_tree)" "$expected"
	cowl undo
	assert_equal "$(host_tree)" "$before"
}

@test "folders of the lower layer are deleted, replaced and moved, and come back" {
	fill_lower_layer
	with_mounts "$OVERLAY" apply_and_undo
}

kill_within_a_folder() {
	before=$(host_tree)
	jail "$CHANGES"
	assert_fails strace -o /dev/null -e trace=renameat2 -e inject=renameat2:signal=KILL:when=6 "$COWL" apply
	assert_contains "$(ls -A)" '~'
	assert_contains "$(cowl status 2>&1)" 'reversed an interrupted apply'
	assert_equal "$(host_tree)" "$before"
}

@test "a kill while a folder is moved entry by entry is reversed" {
	fill_lower_layer
	with_mounts "$OVERLAY" kill_within_a_folder
}
