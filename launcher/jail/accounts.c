#include "launcher/jail/accounts.h"

#include <grp.h>
#include <pwd.h>

#include "lib/base/io.h"

#define MAX_FILE_BYTES (16 << 20)

/* Both files have the id in this field. */
enum {
	FIELD_ID = 2,
	FIELD_HOME = 5
};

static char *copy_field(const char *line, int index)
{
	for (; index > 0; index--) {
		line += strcspn(line, ":\n");
		line += *line == ':';
	}
	return xstrndup(line, strcspn(line, ":\n"));
}

/* Reads @path into @text and returns the line for @id, or NULL. fgetpwent() costs two system calls a line. */
static const char *find_line(const char *path, unsigned id, struct buf *text)
{
	auto_free char *wanted = xformat("%u", id);

	read_file(AT_FDCWD, path, MAX_FILE_BYTES, text);
	for (const char *line = buf_text(text); *line; line += *line == '\n') {
		auto_free char *found = copy_field(line, FIELD_ID);

		if (streq(found, wanted))
			return line;
		line = strchrnul(line, '\n');
	}
	return NULL;
}

char *accounts_listed_home(void)
{
	auto_buf struct buf text = { 0 };
	const char *line = find_line("/etc/passwd", geteuid(), &text);

	return line ? copy_field(line, FIELD_HOME) : NULL;
}

bool accounts_complete_passwd(struct buf *out)
{
	const struct passwd *user = find_line("/etc/passwd", geteuid(), out) ? NULL : getpwuid(geteuid());

	if (user)
		buf_printf(out, "%s:x:%u:%u:%s:%s:%s\n", user->pw_name, user->pw_uid, user->pw_gid,
			   user->pw_gecos, user->pw_dir, user->pw_shell);
	return user;
}

bool accounts_complete_group(struct buf *out)
{
	const struct group *group = find_line("/etc/group", getegid(), out) ? NULL : getgrgid(getegid());

	if (group)
		buf_printf(out, "%s:x:%u:\n", group->gr_name, group->gr_gid);
	return group;
}
