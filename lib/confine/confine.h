/* Gives up rights for good: system calls by seccomp, files by Landlock. The daemon, the gate and the
 * jail's init call it once they are set up. All return 0 or -errno, described. */
#pragma once

#include "lib/base/strings.h"

/* The lists are in calls.txt, and are compiled when cowl is built. */
enum call_set {
	/* Leaves the calls as they are, for a thread that only limits its files. */
	CALLS_UNCHANGED,
	/* Opening files and running programs; no connection, signal or change to a file's name or mode.
	 * Unlike the others, it holds only for the calling thread and what that starts. */
	CALLS_READER,
	/* Files, threads and Unix sockets. No other program can be run, and no process traced. */
	CALLS_HELPER,
	/* The same with internet and netlink sockets. */
	CALLS_NETWORK_HELPER,
	CALLS_JAIL,
	/* The jail without debuggers, mounts and nested namespaces. */
	CALLS_STRICT_JAIL,
};

struct confinement {
	/* Holds for every thread of the process. */
	enum call_set calls;
	/* Files, and folders with all beneath them; those that do not exist are skipped. If either list is
	 * given, nothing else can be opened, made or removed by the calling thread and those it starts later.
	 * Open descriptors, stat() and inotify still work. Such a thread cannot read /proc/PID/maps, cwd or
	 * the private fields of stat for a process outside. A kernel without Landlock skips this part. */
	const struct strings *readable;
	const struct strings *writable;
	/* Whether signals and abstract sockets stop at the caller and what it starts later (Linux 6.12). */
	bool scoped;
};

int confine(const struct confinement *confinement);

/* The kernel's version of Landlock, or 0 if it has none. */
int landlock_version(void);
