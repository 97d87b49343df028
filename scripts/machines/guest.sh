#!/bin/bash
# Runs as root in a machine of scripts/vm: installs the package, and after each setup runs the job in a login
# session of the user "tester". The tests make their homes in /var/tmp.
set -euo pipefail

readonly job=/srv/job spare_disk=/dev/vdd

use_for_homes() {
	mount "$@" /var/tmp
	chmod 1777 /var/tmp
}

set_up_plain() { :; }

set_up_old-kernel() {
	cc -shared -fPIC -o /usr/lib/mount_setattr.so "$job/cowl/scripts/machines/mount_setattr.c"
	echo /usr/lib/mount_setattr.so >/etc/ld.so.preload
}

set_up_btrfs() {
	mkfs.btrfs -q -f "$spare_disk"
	use_for_homes "$spare_disk"
}

set_up_xfs() {
	mkfs.xfs -q -f "$spare_disk"
	use_for_homes "$spare_disk"
}

set_up_casefold() {
	mkfs.ext4 -q -F -O casefold "$spare_disk"
	mount "$spare_disk" /mnt
	mkdir /mnt/folded
	chattr +F /mnt/folded
	use_for_homes --bind /mnt/folded
	umount /mnt
}

set_up_nfs() {
	mkdir -p /srv/homes
	echo '/srv/homes 127.0.0.1(rw,async,no_subtree_check,no_root_squash)' >/etc/exports
	printf '%s\n' '[nfsd]' 'grace-time=10' 'lease-time=10' >/etc/nfs.conf
	systemctl restart nfs-server
	use_for_homes -t nfs4 127.0.0.1:/srv/homes
}

# Ubuntu's switch for all programs is a patch of its own. This refuses the same to all that the tests start.
set_up_apparmor() { apparmor_parser --replace "$job/cowl/scripts/machines/no-namespaces.apparmor"; }

set_up_selinux() {
	restorecon -R /home
	chcon -R -t user_home_t "$job"
	setenforce 1
	getenforce
}

add_tester() {
	useradd --create-home --groups audio,users --shell /bin/bash tester
	echo 'tester ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/tester
	echo "127.0.0.1 localhost $(uname -n)" >/etc/hosts
	chown -R tester: "$job"
}

# A person's login gets this context from the policy; a service does not.
if [[ -e /sys/fs/selinux/enforce && $(id -Z) != unconfined_u:* ]]; then
	exec runcon unconfined_u:unconfined_r:unconfined_t:s0-s0:c0.c1023 bash "$0"
fi
add_tester
dpkg --install "$job/cowl.deb" >/dev/null
status=0
for setup in $(<"$job/setups"); do
	"set_up_$setup"
	echo "== $setup: Linux $(uname -rm), homes on $(findmnt -no FSTYPE -T /var/tmp)"
	runuser -l tester -c "export LANG=C.UTF-8 COWL=/usr/bin/cowl; bash $job/run" </dev/null 2>&1 | cat || status=1
	! mountpoint -q /var/tmp || umount -l /var/tmp
done
echo "== ended with status $status"
sleep 1 # for the console to empty
