# shellcheck shell=bash disable=SC2154,SC2034
# Makes the parts of a virtual machine for scripts/vm. Each part is kept in $cache and made only when it is missing.

mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p | grep . ||
		die "apt knows no Debian mirror; run 'apt-get update'"
}

# bootstrap FOLDER SUITE SECOND_SUITE MMDEBSTRAP_OPTION...
bootstrap() {
	local source
	source=$(mirror)
	rm -rf --one-file-system "$1"
	quietly mmdebstrap --architectures="$architecture" --dpkgopt=force-unsafe-io \
		--dpkgopt='path-exclude=/usr/share/locale/*' "${@:4}" "$2" "$1" "$(printf "deb $source %s main\n" "$2" "$3" | uniq)"
}

root_packages() {
	awk '$1 == "build" || $1 == "deb" { print $3 }' "$top/scripts/lib/packages.txt" | grep -vx -e - -e "${foreign:+gcc}"
	awk -v root="$suite-$architecture" '!/^#/ && ($1 == "all" || $1 == root) { $1 = ""; print }' \
		"$top/scripts/machines/packages.txt"
}

make_root() {
	[[ ! -e $root.done ]] || return 0
	say "bootstrapping $suite for $architecture"
	bootstrap "$root" "$suite" "$suite" --variant=apt --include="$(root_packages | xargs)"
	touch "$root.done"
}

unpack_kernel() {
	[[ ! -e $kernel.done ]] || return 0
	say "fetching the kernel of $kernel_suite for $architecture"
	# A suite of backports holds only what is newer. The kernel's package asks for some maker of an initramfs.
	bootstrap "$kernel" "${kernel_suite%-backports}" "$kernel_suite" --variant=extract \
		--aptopt="APT::Default-Release \"$kernel_suite\"" --include="linux-image-$architecture busybox-static tiny-initramfs"
	touch "$kernel.done"
}

# in_root COMMAND...: scripts/vm has a mount namespace of its own.
in_root() {
	(
		mount -t proc proc "$root/proc"
		trap 'umount "$root/proc"' EXIT
		chroot "$root" env -i PATH="/srv/bin:$SYSTEM_PATH" LANG=C.UTF-8 "$@"
	)
}

# make_disk FOLDER IMAGE SIZE
make_disk() {
	quietly mke2fs -F -t ext4 -d "$1" "$2.new" "$3"
	mv "$2.new" "$2"
}

make_root_disk() {
	local contexts=/etc/selinux/default/contexts/files/file_contexts
	[[ ! -e $root.img ]] || return 0
	echo machine >"$root/etc/hostname"
	# They only cost time at each boot.
	quietly in_root systemctl mask getty.target {apt-daily,apt-daily-upgrade,e2scrub_all,dpkg-db-backup}.timer \
		e2scrub_reap.service ldconfig.service
	[[ ! -e $root/etc/exports ]] || quietly in_root systemctl disable nfs-server nfs-client.target rpcbind
	[[ ! -e $root$contexts ]] || quietly in_root setfiles -m -e /proc "$contexts" /
	make_disk "$root" "$root.img" 8G
}

# The initial file system holds busybox and the drivers for the disks, numbered in the order of loading.
make_kernel_disks() {
	local base=$kernel version number=10 module start=$kernel/start
	[[ ! -e $kernel.img ]] || return 0
	[[ -d $base/lib/modules ]] || base=$kernel/usr
	version=$(ls "$base/lib/modules")
	quietly depmod -b "$base" "$version"
	rm -rf "$start"
	mkdir -p "$start"/{bin,dev,modules,root}
	install "$top/scripts/machines/init" "$start"
	install "$base/bin/busybox" "$start/bin"
	while read -r module; do
		xzcat -f "$module" >"$start/modules/$number.ko"
		number=$((number + 1))
	done < <(modprobe -d "$base" -S "$version" -a --show-depends virtio_pci virtio_blk crc32c ext4 2>/dev/null |
		awk '$1 == "insmod" && $2 !~ /arch\// && !seen[$2]++ { print $2 }')
	(cd "$start" && find . | cpio --quiet -o -H newc) >"$kernel.initrd"
	make_disk "$base/lib/modules" "$kernel.img" 1G
}

# copy_checkout FOLDER: with what is not committed. Files that stay the same keep their time, for make.
copy_checkout() { rsync -rlpc --delete --exclude=.git --filter=':- .gitignore' "$top/" "$1/"; }

# An emulated compiler is ten times slower, so the root borrows a cross compiler that runs on this processor.
lend_compiler() {
	local tools=$cache/compiler-$suite-$architecture target=$processor-linux-gnu own name
	local wanted="gcc-$target libc6-dev-$architecture-cross"
	own=$(uname -m)-linux-gnu
	if [[ ! -e $tools.done ]]; then
		architecture=$(dpkg --print-architecture) bootstrap "$tools" "$suite" "$suite" --variant=extract --include="$wanted"
		mkdir -p "$tools/bin" "$root"/{lib64,"usr/lib/$own"}
		for name in gcc ar ranlib strip; do
			ln -s "../usr/bin/$target-$name" "$tools/bin/$name"
		done
		ln -s gcc "$tools/bin/cc"
		ln -sfn "/srv/usr/$target" "$root/usr/$target"
		cp -a "$tools/lib/$own/." "$tools/usr/lib/$own/." "$root/usr/lib/$own"
		cp -a "$tools"/lib64/* "$root/lib64"
		touch "$tools.done"
	fi
	mount --bind "$tools" "$root/srv"
	quietly autoreconf -i "$source"
}

# Sets $package. It is built in the machine's root, for that root's libraries.
make_package() {
	local source=$root.source${make_flags:+-quick}
	say "building the package for $suite on $architecture"
	copy_checkout "$source"
	[[ -z $foreign ]] || lend_compiler
	mount --bind "$source" "$root/mnt"
	package=$(in_root MAKEFLAGS="$make_flags" /mnt/scripts/deb)
	package=$source${package#/mnt}
}
