# shellcheck shell=bash
# Shared by scripts/deb, rpm and archive. They compile once, in build/package, and link and lay out the programs
# each in its own way. The packages go to build/packages.

# shellcheck disable=SC2154 # $top is from common.sh
readonly packages=$top/build/packages root=$top/build/package/root
readonly helpers=$root/usr/libexec/cowl OLDEST_GLIBC=2.36

# stage [MAKE_ARGUMENT...]: links the programs with these arguments, fills $root/usr, and sets $version.
# shellcheck disable=SC2034
stage() {
	umask 022
	configure_build package --prefix=/usr CFLAGS=-O2
	mkdir -p "$packages"
	rm -rf "$root" "$top"/build/package/cowl{,-fs,-gate,-review}
	make_in package "$@"
	make_in package install-strip DESTDIR="$root"
	gzip -9n "$root"/usr/share/man/man1/*
	install -m 644 "$top/LICENSE" "$root/usr/share/doc/cowl/copyright"
	version=$("$root/usr/bin/cowl" --version | cut -d ' ' -f 2)
}

# Prints the name of the Debian package that holds the library $1, which dpkg may know under /lib or /usr/lib.
package_of() { dpkg-query --search "*/${1##*/}" | sed -n "/$(uname -m)/{s/:.*//p;q}"; }

# add_licence LIBRARY: also says which source it was built from.
add_licence() {
	local package licences=$root/usr/share/doc/cowl/libraries
	package=$(package_of "$1")
	install -D -m 644 "/usr/share/doc/$package/copyright" "$licences/$package"
	dpkg-query --show --showformat "${1##*/} is from Debian's source package \${source:Package} \${source:Version}\n" \
		"$package:$(dpkg --print-architecture)" >>"$licences/SOURCES"
}

# Like stage, but the result needs only glibc. Sets $bundled to the names of the libraries beside the programs.
#
# The jail gets cowl as a single file, so the few libraries that it uses are linked in. The helpers find the others
# in lib/, by an RPATH, since that also serves the libraries' own needs and comes before LD_LIBRARY_PATH.
stage_with_libraries() {
	local library name needed
	type -P dpkg-query >/dev/null || die "this takes the libraries of Debian or Ubuntu; see docs/install.md"
	# shellcheck disable=SC2016
	stage SQLITE_LIBS='-l:libsqlite3.a -lm' JANSSON_LIBS=-l:libjansson.a UTF8PROC_LIBS=-l:libutf8proc.a \
		ZLIB_LIBS=-l:libz.a LDFLAGS='$(if $(filter cowl-%,$@),-Xlinker --disable-new-dtags -Xlinker -rpath=\$$ORIGIN/lib)'
	bundled=()
	while read -r library; do
		[[ $(package_of "$library") != libc6 ]] || continue
		install -D -m 755 -t "$helpers/lib" "$library"
		add_licence "$library"
		bundled+=("${library##*/}")
	done < <(ldd "$helpers"/cowl-{fs,gate,review} | awk '$2 == "=>" { print $3 }' | sort -u)
	for name in sqlite3 jansson utf8proc z; do
		add_licence "lib$name.a"
	done

	needed=$(objdump -p "$root/usr/bin/cowl" "$helpers"/{cowl-{fs,gate,review},lib/*} | grep -oP 'GLIBC_\K[0-9.]+' |
		sort -V | tail -n 1)
	printf '%s\n' "$needed" "$OLDEST_GLIBC" | sort -CV ||
		say "built here, it needs glibc $needed; 'sudo scripts/release-checks build' makes one for $OLDEST_GLIBC"
}
