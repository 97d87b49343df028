# shellcheck shell=bash
# Shared by the scripts: installing what is missing, and building. Everything here prints to standard error.

top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
readonly top SYSTEM_PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin

say() { echo "${0##*/}: $*" >&2; }

die() {
	say "$@"
	exit 1
}

# Prints the comment at the head of the running script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

is_present() {
	case $1 in
	pc:*) pkg-config --exists "${1#pc:}" 2>/dev/null ;;
	/*) compgen -G "$1" >/dev/null ;;
	*) type -P "$1" >/dev/null ;;
	esac
}

# missing_packages MANAGER JOB...
missing_packages() {
	local job probe search
	local -A package
	while read -r job probe 'package[apt-get]' 'package[dnf]' 'package[pacman]'; do
		[[ -n $job && " ${*:2} " == *" $job "* && ${package[$1]} != - ]] || continue
		# Only the build sees the caller's own programs; the rest runs with a bare environment.
		[[ $job == build ]] && search=$PATH || search=$SYSTEM_PATH
		PATH=$search is_present "$probe" || echo "${package[$1]}"
	done <"$top/scripts/lib/packages.txt" | sort -u
}

as_root() {
	if ((EUID != 0)); then
		type -P sudo >/dev/null || die "there is no sudo; as root, run: $*"
		set -- sudo "$@"
	fi
	say "$*"
	"$@" >&2 </dev/null
}

# install_packages JOB...: what packages.txt lists for these jobs.
install_packages() {
	local manager missing
	for manager in apt-get dnf pacman ''; do
		! type -P "$manager" >/dev/null || break
	done
	mapfile -t missing < <(missing_packages "${manager:-apt-get}" "$@")
	((${#missing[@]} > 0)) || return 0

	case $manager in
	apt-get)
		as_root apt-get -qq update || say 'going on with the package lists as they are'
		as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
			install --no-install-recommends "${missing[@]}"
		;;
	dnf) as_root dnf install -y "${missing[@]}" ;;
	pacman) as_root pacman -S --needed --noconfirm "${missing[@]}" ;;
	*) say "found no apt, dnf or pacman; these Debian packages may be needed: ${missing[*]}" ;;
	esac
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1 </dev/null) && return
	echo "$output" >&2
	die "failed: $*"
}

# configure_build NAME [CONFIGURE_OPTION...]: prepares build/NAME, afresh if the options have changed.
configure_build() {
	local folder=$top/build/$1 options=${*:2}
	[[ -f $folder/Makefile && $(cat "$folder/options" 2>/dev/null) == "$options" ]] && return

	say "configuring build/$1"
	[[ -x $top/configure ]] || quietly autoreconf -i "$top"
	rm -rf "$folder"
	mkdir -p "$folder"
	quietly env -C "$folder" ../../configure "${@:2}"
	echo "$options" >"$folder/options"
}

# make_in NAME [TARGET...]
make_in() { quietly make -s -j "$(nproc)" -C "$top/build/$1" "${@:2}"; }

# Sets COWL to an optimised build of this checkout, unless it already names a program.
build_release() {
	if [[ -z ${COWL-} ]]; then
		configure_build release
		[[ -x $top/build/release/cowl ]] || say 'building cowl'
		make_in release
	fi
	COWL=$(realpath -e "${COWL:-$top/build/release/cowl}")
	export COWL
}

# build_for_races BASE [CONFIGURE_OPTION...]: build/races/bin holds the programs of build/BASE, but with a
# daemon under ThreadSanitizer. The launcher cannot be: a process with a second thread cannot enter a user namespace.
build_for_races() {
	local bin=$top/build/races/bin
	configure_build races CFLAGS='-O0 -g1 -fsanitize=thread' "${@:2}"
	make_in races config.h
	make_in races cowl-fs
	mkdir -p "$bin"
	cp -Pf "$top/build/$1"/{cowl,cowl-gate,cowl-review,data,libbase.a} "$top/build/races/cowl-fs" "$bin"
}

# conda_prefix NAME PACKAGE: prints a folder whose bin/NAME is conda-forge's build. Fails without micromamba.
conda_prefix() {
	local prefix
	prefix=$(cache_folder "$1")/prefix
	if [[ ! -x $prefix/bin/$1 ]]; then
		type -P micromamba >/dev/null || return
		say "installing $2"
		quietly micromamba create -y -p "$prefix" -c conda-forge "$2"
	fi
	echo "$prefix"
}

# install_new_git: sets COWL_NEW_GIT to a folder whose bin/git is conda-forge's newest, for tests/new-git.bats. That
# takes micromamba; without it, the machine's own git serves if it is 2.54 or later. Fails if there is neither.
install_new_git() {
	if ! COWL_NEW_GIT=${COWL_NEW_GIT:-$(conda_prefix git 'git>=2.54')}; then
		printf '%s\n' 'git version 2.54' "$(/usr/bin/git --version)" | sort -CV || return
		COWL_NEW_GIT=/usr
	fi
	export COWL_NEW_GIT
}

# cache_folder NAME: prints a folder for large inputs that are worth keeping, which the test user can write.
cache_folder() {
	local folder=/var/tmp/cowl-cache-$EUID
	mkdir -p "$folder"
	[[ -O $folder && ! -L $folder ]] || die "$folder belongs to someone else"
	mkdir -p "$folder/$1"
	chmod 755 "$folder"
	((EUID != 0)) || chown "$("$top/scripts/as-user" id -u)" "$folder/$1"
	echo "$folder/$1"
}
