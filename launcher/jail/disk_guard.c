#include "launcher/jail/disk_guard.h"

#include <fts.h>
#include <glob.h>
#include <linux/magic.h>
#include <sys/param.h>
#include <sys/statfs.h>

#include "lib/base/error.h"
#include "lib/base/io.h"

#define MOST_KEPT_FREE (INT64_C(2) << 30)
/* As fast as a disk can be filled. */
#define BYTES_PER_MS (INT64_C(4) << 20)
#define SHORTEST_WAIT_MS 20
#define LONGEST_WAIT_MS 2000

int64_t disk_guard_choose(int session_fd)
{
	struct statfs disk;

	if (fstatfs(session_fd, &disk) < 0)
		return 0;
	/* Half of what is free, so that cowl still works on a disk that is nearly full. */
	return MIN((int64_t)(MIN(disk.f_blocks / 20, disk.f_bavail / 2) * disk.f_frsize), MOST_KEPT_FREE);
}

static bool named_files_exceed(int64_t bytes)
{
	FTS *walk =
		fts_open((char *[]){ "/tmp", "/var/tmp", NULL }, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);

	for (const FTSENT *entry; walk && bytes >= 0 && (entry = fts_read(walk));) {
		/* A folder that cannot be read may hold any amount. */
		if (entry->fts_errno)
			bytes -= entry->fts_errno == ENOENT ? 0 : bytes + 1;
		else if (entry->fts_info != FTS_DP && entry->fts_statp->st_dev == walk->fts_dev)
			bytes -= entry->fts_statp->st_blocks * 512;
	}
	if (walk)
		fts_close(walk);
	return bytes < 0;
}

/* Those that are open and deleted, as tmpfile() makes them. */
static bool nameless_files_exceed(int64_t bytes)
{
	auto_with(globfree) glob_t found = { 0 };

	glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		auto_free char *path = NULL;
		struct stat st;

		if (read_link(AT_FDCWD, found.gl_pathv[i], &path) == 0 && has_suffix(path, " (deleted)") &&
		    (after_prefix(path, "/tmp/") || after_prefix(path, "/var/tmp/")) &&
		    stat(found.gl_pathv[i], &st) == 0)
			bytes -= st.st_blocks * 512;
	}
	return bytes < 0;
}

int disk_guard_look(int64_t keep_free)
{
	/* Well below the mark at which the daemon refuses, so that its ENOSPC comes first. */
	const int64_t least = keep_free / 2;
	static int64_t free_when_counted = INT64_MAX;
	struct statfs disk;

	/* The daemon serves a /tmp that is the project. */
	if ((statfs("/var/tmp", &disk) < 0 || disk.f_type == FUSE_SUPER_MAGIC) && statfs("/tmp", &disk) < 0)
		return LONGEST_WAIT_MS;

	const int64_t available = (int64_t)(disk.f_bavail * disk.f_frsize);
	if (available >= least)
		free_when_counted = INT64_MAX;
	/* Another program may be the one that fills the disk. */
	if (available < least && available <= free_when_counted - least / 8) {
		free_when_counted = available;
		if (named_files_exceed(least / 2) || nameless_files_exceed(least / 2)) {
			int r = fail(-ENOSPC,
				     "the jail's /tmp was about to fill your disk, so the jail was stopped");

			hint("the session keeps its changes; to make room: cowl run -- find /tmp /var/tmp "
			     "-type f -size +1M -delete");
			return r;
		}
	}
	return (int)MIN(MAX((available - least) / BYTES_PER_MS, SHORTEST_WAIT_MS), LONGEST_WAIT_MS);
}
