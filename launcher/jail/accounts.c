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

static void read_user(struct accounts *accounts)
{
	const char *line = find_line("/etc/passwd", geteuid(), &accounts->passwd);
	const struct passwd *user = line ? NULL : getpwuid(geteuid());

	if (!user) {
		accounts->home = line ? copy_field(line, FIELD_HOME) : NULL;
		buf_resize(&accounts->passwd, 0);
		return;
	}
	accounts->home = xstrdup(user->pw_dir);
	buf_printf(&accounts->passwd, "%s:x:%u:%u:%s:%s:%s\n", user->pw_name, user->pw_uid, user->pw_gid,
		   user->pw_gecos, user->pw_dir, user->pw_shell);
}

void accounts_read(struct accounts *out)
{
	const struct group *group =
		find_line("/etc/group", getegid(), &out->group) ? NULL : getgrgid(getegid());

	if (group)
		buf_printf(&out->group, "%s:x:%u:\n", group->gr_name, group->gr_gid);
	else
		buf_resize(&out->group, 0);
	read_user(out);
}

void accounts_free(struct accounts *accounts)
{
	free(accounts->home);
	buf_free(&accounts->passwd);
	buf_free(&accounts->group);
}
