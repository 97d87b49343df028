#include "launcher/jail/accounts.h"

#include <grp.h>
#include <pwd.h>

#include "lib/base/io.h"

#define MAX_FILE_BYTES (16 << 20)

char *accounts_listed_home(void)
{
	auto_fclose FILE *file = fopen("/etc/passwd", "re");

	for (const struct passwd *user; file && (user = fgetpwent(file));)
		if (user->pw_uid == geteuid())
			return xstrdup(user->pw_dir);
	return NULL;
}

static bool group_is_listed(void)
{
	auto_fclose FILE *file = fopen("/etc/group", "re");

	for (const struct group *group; file && (group = fgetgrent(file));)
		if (group->gr_gid == getegid())
			return true;
	return false;
}

bool accounts_complete_passwd(struct buf *out)
{
	auto_free char *listed = accounts_listed_home();
	const struct passwd *user = listed ? NULL : getpwuid(geteuid());

	if (!user || read_file(AT_FDCWD, "/etc/passwd", MAX_FILE_BYTES, out) < 0)
		return false;
	buf_printf(out, "%s:x:%u:%u:%s:%s:%s\n", user->pw_name, user->pw_uid, user->pw_gid, user->pw_gecos,
		   user->pw_dir, user->pw_shell);
	return true;
}

bool accounts_complete_group(struct buf *out)
{
	const struct group *group = group_is_listed() ? NULL : getgrgid(getegid());

	if (!group || read_file(AT_FDCWD, "/etc/group", MAX_FILE_BYTES, out) < 0)
		return false;
	buf_printf(out, "%s:x:%u:\n", group->gr_name, group->gr_gid);
	return true;
}
