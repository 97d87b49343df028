#!/usr/bin/env bats
# Extended attributes in the "user." namespace, from the jail to the host.
# shellcheck disable=SC2016
load helpers
load files

LIST='import os
for path in sorted(["."] + os.listdir()):
    if path not in (".git", "numbers.txt"):
        print(path, *(f"{name}={os.getxattr(path, name)}" for name in sorted({*os.listxattr(path)} - {"security.selinux"})))'
CHANGE='import os
os.setxattr("only", "user.new", b"\0\xff%41")
os.removexattr("only", "user.gone")
open("edited", "a").write("more\n")
os.setxattr("edited", "user.empty", b"")
os.rename("moved", "moved-to")
os.setxattr("moved-to", "user.kept", b"replaced")
os.setxattr("folder", "user.folder", b"old")
os.mkdir("new-folder")
os.setxattr("new-folder", "user.folder", b"new")
open("new", "w").close()
os.setxattr("new", "user.file", b"new")
os.chmod("new", 0o444)'

make_host() {
	mkdir folder
	echo text | tee only edited moved folder/file >/dev/null
	python3 -I -S -c 'import os
for path in "only", "edited", "moved", "folder":
    os.setxattr(path, "user.kept", b"host")
os.setxattr("only", "user.gone", b"host")'
}

on_host() { python3 -I -S -c "$1"; }

@test "attributes are journaled, and survive a rollback, an export, an apply and its undo" {
	local before expected
	mkdir "$OUTSIDE/plain"
	expected=$(cd "$OUTSIDE/plain" && make_host && on_host "$CHANGE" && on_host "$LIST")
	make_host
	make_repo
	before=$(on_host "$LIST")
	assert_equal "$(jail_python "$LIST")" "$before"
	jail_python "$CHANGE"
	assert_equal "$(jail_python "$LIST")" "$expected"
	assert_equal "$(on_host "$LIST")" "$before"
	assert_lines "$(json 'select(.op == "attr" and .path == "only") | .detail' log)" user.new user.gone
	assert_matches "$(cowl status)" 'mode +only +.extended attributes'

	cowl checkpoint set
	cowl rollback start
	assert_equal "$(jail_python "$LIST")" "$before"
	cowl rollback set
	cowl export -o "$OUTSIDE/exported"
	cowl discard
	cowl import "$OUTSIDE/exported"
	assert_equal "$(jail_python "$LIST")" "$expected"

	cowl apply -m Attributes
	assert_equal "$(on_host "$LIST")" "$expected"
	assert_equal "$(changes)" ''
	cowl undo
	assert_equal "$(on_host "$LIST")" "$before"
	assert_equal "$(jail_python "$LIST")" "$expected"
}

@test "an attribute lands beside the user's own edit of the file, and makes no commit" {
	echo text >file
	make_repo
	jail_python 'import os; os.setxattr("file", "user.agent", b"a")'
	echo mine >>file
	on_host 'import os; os.setxattr("file", "user.mine", b"m")'
	cowl apply -m Attributes
	assert_lines "$(on_host "$LIST"; cat file; git log --format=%s)" . "file user.agent=b'a' user.mine=b'm'" text mine 'First commit'
}

@test "errors, limits and setuid bits are as on the disk" {
	local probe='import errno, os
def attempt(call, *arguments):
    try:
        print(call(*arguments))
    except OSError as error:
        print(errno.errorcode[error.errno])
open("file", "w").close()
os.symlink("file", "link")
for flags in os.XATTR_REPLACE, os.XATTR_CREATE, os.XATTR_CREATE, os.XATTR_REPLACE:
    attempt(os.setxattr, "file", "user.a", b"x" * 3000, flags)
attempt(os.setxattr, "file", "user.", b"x")
attempt(os.setxattr, "file", "other.a", b"x")
attempt(lambda: os.setxattr("link", "user.a", b"x", follow_symlinks=False))
attempt(lambda: len(os.getxattr("file", "user.a")))
for call in os.removexattr, os.removexattr, os.getxattr:
    attempt(call, "file", "user.a")
fd = os.open("file", os.O_RDWR)
for change in (lambda: os.write(fd, b"x"), lambda: os.ftruncate(fd, 1), lambda: os.posix_fallocate(fd, 0, 99),
               lambda: os.fchown(fd, -1, -1), lambda: os.utime(fd)):
    os.fchmod(fd, 0o6755)
    change()
    print(oct(os.fstat(fd).st_mode))
os.unlink("file")
os.setxattr(fd, "user.b", b"nameless")
print(os.getxattr(fd, "user.b"))'
	mkdir "$OUTSIDE/plain"
	assert_equal "$(jail_python "$probe")" "$(cd "$OUTSIDE/plain" && on_host "$probe")"
}

@test "the attributes of a protected file cannot be set, nor those of a hidden one read" {
	echo text | tee .env >protected
	on_host 'import os; os.setxattr(".env", "user.note", b"private")'
	assert_fails jail_python --protect ./protected 'import os; os.setxattr("protected", "user.a", b"")'
	assert_contains "$output" 'Permission denied'
	assert_fails jail_python 'import os; print(os.getxattr(".env", "user.note"))'
	assert_lacks "$output" private
}

@test "a file that is moved over another brings its attributes" {
	make_host
	on_host 'import os; os.setxattr("moved", "user.own", b"moved")'
	jail 'echo more >>moved; mv moved edited'
	cowl apply
	assert_contains "$(on_host "$LIST")" "edited user.kept=b'host' user.own=b'moved'"
}

@test "an import with an attribute outside the namespace is refused" {
	local text='{"system.posix_acl_access":"x"}'
	jq -nc --arg text "$text" '{row: "node", id: 4, mode: 33188, nlink: 1, xattr_file: 1, xattr_length: ($text | length)},
		{row: "entry", parent: 3, name: "file", node: 4}, {row: "data", file: 1, text: $text}' |
		python3 -I -S "$BATS_TEST_DIRNAME/aids/exported.py" >"$OUTSIDE/exported"
	assert_status 1 cowl import "$OUTSIDE/exported"
	assert_contains "$output" 'extended attributes that a jail cannot set'
}

@test "appends by many opens ask for no attribute" {
	jail 'for n in $(seq 300); do echo $n >>log; done'
	assert_below "$(jq .requests.GETXATTR "$(session_folder)/stats.json")" 10
}
