#include "launcher/jail/system_files.h"

#include <glob.h>

#include "launcher/jail/mount.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/net/certificates.h"

#define COPY_PATH "/run/cover"
#define MAX_INCLUDE_DEPTH 4

/* Only what the jail has is covered: a mirror takes no new names. */
static int cover(int root_fd, const char *path, const char *source)
{
	auto_close int present = mount_find(root_fd, path);

	if (present == -ENOENT || present == -ELOOP)
		return 0;
	return mount_attach(root_fd, path, mount_copy(root_fd, source + 1, MOUNT_ATTR_RDONLY));
}

static int cover_with_text(int root_fd, const char *path, const struct buf *text)
{
	int r = write_file(root_fd, &COPY_PATH[1], buf_text(text), text->length, false);
	if (r < 0)
		return fail_errno(r, "cannot write the jail's '%s'", path);

	r = cover(root_fd, path, COPY_PATH);
	unlinkat(root_fd, &COPY_PATH[1], 0);
	return r;
}

static int add_accounts(const struct accounts *accounts, int root_fd)
{
	int r = accounts->passwd.length ? cover_with_text(root_fd, "/etc/passwd", &accounts->passwd) : 0;

	return r == 0 && accounts->group.length ? cover_with_text(root_fd, "/etc/group", &accounts->group)
						: r;
}

/* Adds the files that the Include lines of an ssh configuration name. */
static void list_includes(const char *text, struct strings *out)
{
	auto_strings struct strings lines = { 0 };

	strings_split(&lines, text, "\n");
	strings_foreach(line, &lines) {
		auto_strings struct strings words = { 0 };

		strings_split(&words, *line, " \t=\"");
		for (size_t i = 1; i < words.count && strcasecmp(words.items[0], "include") == 0; i++) {
			auto_free char *pattern = path_absolute("/etc/ssh", words.items[i]);
			auto_with(globfree) glob_t found = { 0 };

			glob(pattern, 0, NULL, &found);
			for (size_t j = 0; j < found.gl_pathc; j++)
				strings_add(out, found.gl_pathv[j]);
		}
	}
}

/* Root's files appear to be nobody's here, and ssh refuses to include one that is not root's or the user's.
 */
static int copy_ssh_config(const struct layout *layout, int root_fd, const char *path, int depth)
{
	auto_free char *real = realpath(path, NULL);
	auto_strings struct strings included = { 0 };
	auto_buf struct buf text = { 0 };

	if (!real || !layout_mirrors(layout, real) || read_file(AT_FDCWD, real, 1 << 20, &text) < 0)
		return 0;

	int r = depth ? cover_with_text(root_fd, real, &text) : 0;
	if (depth < MAX_INCLUDE_DEPTH)
		list_includes(buf_text(&text), &included);
	for (size_t i = 0; r == 0 && i < included.count; i++)
		r = copy_ssh_config(layout, root_fd, included.items[i], depth + 1);
	return r;
}

static bool is_same_file(int root_fd, const char *a, const char *b)
{
	struct stat first;
	struct stat second;

	return fstatat(root_fd, a + 1, &first, AT_SYMLINK_NOFOLLOW) == 0 &&
	       fstatat(root_fd, b + 1, &second, AT_SYMLINK_NOFOLLOW) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

int system_files_add_network(const struct gate *gate, int root_fd)
{
	int r = 0;

	for (const char *const *names = gate_files; r == 0 && *names; names++) {
		auto_free char *path = path_join("/etc", *names);
		auto_free char *source = path_join(GATE_FOLDER, *names);

		if (!is_same_file(root_fd, path, source))
			r = cover(root_fd, path, source);
	}
	return r;
}

/* For programs that heed no variable. */
static int add_certificates(const struct gate *gate, int root_fd)
{
	auto_strings struct strings java_stores = { 0 };
	const char *bundle;

	gate_certificate_files(gate, &bundle, &java_stores);

	int r = bundle ? cover(root_fd, bundle, CERTIFICATES_FOLDER "/" BUNDLE_NAME) : 0;
	for (size_t i = 0; r == 0 && i < java_stores.count; i++)
		if (access(java_stores.items[i], F_OK) == 0)
			r = cover(root_fd, java_stores.items[i], CERTIFICATES_FOLDER "/" JAVA_STORE_NAME);
	return r;
}

int system_files_add(const struct jail_plan *plan, int root_fd)
{
	const struct strings *masked = &plan->layout->masked;
	int r = system_files_add_network(plan->gate, root_fd);

	if (r == 0)
		r = add_certificates(plan->gate, root_fd);
	if (r == 0)
		r = add_accounts(&plan->layout->accounts, root_fd);
	if (r == 0)
		r = copy_ssh_config(plan->layout, root_fd, "/etc/ssh/ssh_config", 0);
	for (size_t i = 0; r == 0 && i < masked->count; i++)
		r = cover_with_text(root_fd, masked->items[i], &(struct buf){ 0 });
	return r;
}
