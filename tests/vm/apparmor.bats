#!/usr/bin/env bats
# Where AppArmor keeps user namespaces for programs with a profile. scripts/vm runs this file.
load ../helpers

@test "other programs are refused a user namespace" {
	assert_fails unshare --user true
	assert_contains "$output" 'Permission denied'
}

@test "the package's profile lets cowl, and a sandbox in its jail, have one" {
	assert_contains "$(jail 'cat /proc/self/attr/current')" cowl
	jail 'bwrap --unshare-all --ro-bind / / true'
	cowl doctor
}

@test "a copy of cowl elsewhere is refused, and works after the remedy that it prints" {
	mkdir "$OUTSIDE"/{bin,libexec,share}
	cp "$COWL" "$OUTSIDE/bin"
	cp -r /usr/libexec/cowl "$OUTSIDE/libexec"
	cp -r /usr/share/cowl "$OUTSIDE/share"
	assert_status 125 "$OUTSIDE/bin/cowl" run true
	sed -n 's/^hint:   //p' <<<"$output" | grep apparmor | sh -e
	"$OUTSIDE/bin/cowl" run true 3>&-
	cowl run true
}
