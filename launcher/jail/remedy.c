#include "launcher/jail/remedy.h"

#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/io.h"

static bool setting_is(const char *path, const char *value)
{
	auto_buf struct buf text = { 0 };

	return read_file(AT_FDCWD, path, 64, &text) == 0 && streq(buf_text(&text), value);
}

static bool hint_container(void)
{
	if (access("/run/.containerenv", F_OK) == 0)
		hint("start this container with: podman run --device /dev/fuse --security-opt unmask=ALL "
		     "--security-opt seccomp=unconfined --security-opt label=disable");
	else if (access("/.dockerenv", F_OK) == 0)
		hint("start this container with: docker run --device /dev/fuse --security-opt "
		     "seccomp=unconfined "
		     "--security-opt apparmor=unconfined --security-opt systempaths=unconfined");
	else
		return false;
	return true;
}

static void hint_apparmor(void)
{
	auto_free char *program = install_program("cowl");
	auto_free char *profile = install_data("apparmor/cowl");

	hint("AppArmor lets only programs with a profile use user namespaces; install cowl's:");
	/* Under the same name, it would replace the profile of the package. */
	hint("  sed 's|cowl /usr/bin/cowl|%s \"%s\"|' '%s' | sudo tee /etc/apparmor.d/cowl",
	     streq(program, "/usr/bin/cowl") ? "cowl" : "cowl-copy", program, profile);
	hint("  sudo apparmor_parser -r /etc/apparmor.d/cowl");
}

int remedy_namespaces(int error)
{
	if (setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n"))
		hint("allow them with: sudo sysctl -w kernel.unprivileged_userns_clone=1");
	else if (error == -ENOSPC)
		hint("raise the limit with: sudo sysctl -w user.max_user_namespaces=16384 (and any other "
		     "user.max_*_namespaces that is 0)");
	else if (error == -EINVAL)
		hint("cowl needs Linux 5.15 or later, built with CONFIG_USER_NS; on Windows, WSL 2");
	else if (setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n") ||
		 (error == -EACCES && setting_is("/sys/module/apparmor/parameters/enabled", "Y\n")))
		hint_apparmor();
	else
		hint("a chroot, a seccomp filter or a security module around cowl forbids user namespaces");
	if (error == -EPERM || error == -EACCES || error == -ENOSYS)
		hint_container();
	return error;
}

int remedy_fuse(int error)
{
	if (error == -EACCES) {
		hint("open it to all users, as most distributions do: sudo chmod 666 /dev/fuse");
		hint("to keep it so: echo 'KERNEL==\"fuse\", MODE=\"0666\"' | "
		     "sudo tee /etc/udev/rules.d/60-fuse.rules");
		return error;
	}
	hint("load the kernel's driver with: sudo modprobe fuse");
	hint_container();
	return error;
}

int remedy_proc(int error)
{
	if (!hint_container())
		hint("the kernel refuses a new /proc while other mounts hide parts of the present one");
	return error;
}
