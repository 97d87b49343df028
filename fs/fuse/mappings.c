/* Makes the kernel hand over the pages that the jail has written through mmap; control.c calls it before a
 * point is marked. The kernel writes such pages whenever it likes, and syncfs does not wait for them.
 * Invalidating their inode does, so this finds the shared mappings in /proc and invalidates those files. */
#include <ctype.h>

#include "fs/fuse/server.h"
#include "lib/base/io.h"

struct scan {
	pid_t init_pid;
	int64_t *inodes;
	size_t count;
};

/* A line is: addresses, permissions, offset, device, inode, path. */
static void scan_line(struct scan *scan, const char *line)
{
	const char *field = strchr(line, ' ');

	if (!field || strlen(field) < 5 || field[4] != 's')
		return;
	for (int skipped = 0; field && skipped < 3; skipped++)
		field = strchr(field + 1, ' ');
	if (field)
		*array_push(scan->inodes, scan->count) = strtoll(field, NULL, 10);
}

static void scan_process(struct scan *scan, int proc_fd, const char *pid)
{
	auto_free char *path = xformat("%s/maps", pid);
	auto_close int fd = openat(proc_fd, path, O_RDONLY | O_CLOEXEC);
	auto_fclose FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	auto_free char *line = NULL;
	size_t size = 0;

	if (!maps)
		return;
	take_fd(&fd);
	while (getline(&line, &size, maps) > 0)
		scan_line(scan, line);
}

static void scan_jail(void *argument)
{
	struct scan *scan = argument;
	auto_free char *path = xformat("/proc/%d/root/proc", scan->init_pid);
	auto_close int proc_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	auto_strings struct strings names = { 0 };

	/* The host's /proc has the jail's processes too, but reading all the others takes longer. */
	if (proc_fd < 0)
		proc_fd = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	list_folder(proc_fd, ".", &names);
	strings_foreach(name, &names)
		if (isdigit((unsigned char)**name))
			scan_process(scan, proc_fd, *name);
}

void flush_mappings(struct server *server)
{
	struct scan scan = { server->init_pid };

	if (scan.init_pid)
		worker_run(server->mapping_scanner, scan_jail, &scan);

	with_lock(server->tree);
	if (tree_invalidate_inodes(server->tree, scan.inodes, scan.count))
		tree_await_caches(server->tree, UNTIL_DONE);
	free(scan.inodes);
}
