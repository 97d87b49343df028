#!/usr/bin/env bats
# Files with several names, and files with none.
# shellcheck disable=SC2016

load helpers

@test "a new hard link to a host file is applied as a link, and stays one in the jail" {
	mkdir d
	echo small >small
	head -c 5M /dev/zero >large
	ln -s target symlink
	local before
	before=$(stat -c %i small large symlink)
	jail 'ln small d/small; ln small third; ln large d/large; ln -P symlink d/symlink'
	cowl apply
	assert_equal "$(stat -c %i small large symlink)" "$before"
	assert_equal "$(stat -c %i d/small d/large d/symlink)" "$before"
	assert_lines "$(stat -c %h small large)" 3 2
	assert_lines "$(jail -s "$(basename "$(session_folder)")" 'echo more >>third; cat small')" small more
	cowl undo
	assert_lines "$(stat -c %h small large)" 1 1
	assert_file small small
}

@test "a link to a file that the user has changed since has the session's bytes, and leaves the user's alone" {
	echo old >a
	jail 'ln a b'
	echo new >a
	cowl apply b
	assert_lines "$(cat a b)" new old
}

@test "a host file that is linked and then written is applied as one file" {
	echo old >a
	jail 'ln a b; echo new >>b'
	cowl apply
	assert_equal "$(stat -c %i a)" "$(stat -c %i b)"
	assert_lines "$(cat a)" old new
}

@test "a write reaches the other names of a host file, but for those under a rule" {
	echo old | tee a >c
	for name in plain protected hidden asked; do ln a $name; done
	ln c c-asked
	local rules=(--protect protected --hide hidden --ask asked --ask c-asked)
	assert_lines "$(jail "${rules[@]}" 'echo new >>a; echo new >c-asked; cat plain protected c')" old new old old
	assert_lines "$(json '.changes[].path' status)" a c-asked plain
	assert_equal "$(jail "${rules[@]}" 'cat c')" old
	cowl apply
	assert_lines "$(cat plain c-asked)" old new new
	assert_lines "$(cat protected hidden asked c)" old old old old
}

@test "a file from O_TMPFILE leaves no trace, or appears whole when it is linked" {
	local program='import os
def unnamed(size, flags=0):
    fd = os.open(".", os.O_TMPFILE | os.O_RDWR | flags, 0o640)
    os.write(fd, b"x" * size)
    return fd
def link(fd, name):
    os.link(str(fd), name, src_dir_fd=os.open("/proc/self/fd", os.O_RDONLY))
dropped = unnamed(300_000, os.O_EXCL)
print(os.listdir("."), os.fstat(dropped).st_nlink, len(os.pread(dropped, 1 << 20, 0)))
try:
    link(dropped, "never")
except FileNotFoundError:
    print("refused")
for size in 0, 5, 300_000:
    fd = unnamed(size)
    os.fchmod(fd, 0o750)
    before = os.fstat(fd)
    link(fd, f"f{size}")
    os.write(fd, b"end")
    link(fd, f"g{size}")
    after = os.stat(f"f{size}")
    print(after.st_ino == before.st_ino, after.st_nlink, after.st_size, oct(after.st_mode))
    os.close(fd)'
	assert_equal "$(jail_python "$program")" "$(cd "$OUTSIDE" && python3 -c "$program")"
	assert_equal "$(jail_tree)" "$(cd "$OUTSIDE" && host_tree)"
	assert_contains "$(cowl blame f5)" python3
	cowl rollback "$(cowl log --json | jq 'select(.op == "write") | .seq' | tail -n 1)"
	assert_equal "$(jail 'wc -c <f300000')" 300000
	cowl apply --allow-risky
	assert_file f5 xxxxxend
	cowl doctor >/dev/null
}

@test "O_TMPFILE is refused where nothing may be written, and where its link would be" {
	mkdir ~/shared closed
	assert_lines "$(jail_python --share ~/shared --protect closed 'import errno, os
for folder in "../shared", "closed":
    try:
        os.open(folder, os.O_TMPFILE | os.O_RDWR)
    except OSError as error:
        print(errno.errorcode[error.errno])')" ENOTSUP EACCES
}
