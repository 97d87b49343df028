# What the tests of real clients share.

teardown() {
	chmod -R u+w ~/go 2>/dev/null || true
	clean_up
}

put() {
	mkdir -p "$(dirname "$1")"
	printf '%s\n' "${@:2}" >"$1"
}
