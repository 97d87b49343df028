#include "lib/confine/confine.h"

#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/confine/filters.h"

/* These are newer than the oldest kernel headers that cowl builds with. */
#define ACCESS_REFER (1ULL << 13)
#define ACCESS_TRUNCATE (1ULL << 14)
#define SCOPE_SOCKETS_AND_SIGNALS 3ULL

struct ruleset {
	uint64_t files;
	uint64_t network;
	uint64_t scopes;
};

#define ACCESS_READ (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define ACCESS_OF_FILES                                                                                      \
	(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE |         \
	 ACCESS_TRUNCATE)

int landlock_version(void)
{
	long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

	return version < 0 ? 0 : (int)version;
}

static int allow_paths(int ruleset_fd, const struct strings *paths, uint64_t access)
{
	for (size_t i = 0; paths && i < paths->count; i++) {
		auto_close int fd = open(paths->items[i], O_PATH | O_CLOEXEC);
		struct stat st;

		if (fd < 0 || fstat(fd, &st) < 0)
			continue;

		struct landlock_path_beneath_attr rule = {
			.allowed_access = S_ISDIR(st.st_mode) ? access : access & ACCESS_OF_FILES,
			.parent_fd = fd,
		};
		if (syscall(SYS_landlock_add_rule, ruleset_fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
			return fail_errno(last_error(), "cannot add a Landlock rule for '%s'",
					  paths->items[i]);
	}
	return 0;
}

/* A sanitizer reads /proc and the program's symbols, and may be told to leave its reports in a folder. */
static int allow_sanitizer(int ruleset_fd, uint64_t handled)
{
	extern const char *__sanitizer_get_report_path(void) __attribute__((weak));
	auto_strings struct strings readable = { 0 }, writable = { 0 };

	if (!__sanitizer_get_report_path)
		return 0;

	const char *report = __sanitizer_get_report_path();
	auto_free char *folder = report[0] == '/' ? path_parent(report) : NULL;
	if (folder)
		strings_add(&writable, folder);
	strings_add(&readable, "/proc");
	strings_add(&readable, "/proc/self/exe");

	int r = allow_paths(ruleset_fd, &readable, ACCESS_READ);
	return r < 0 ? r : allow_paths(ruleset_fd, &writable, handled);
}

static int restrict_files(const struct confinement *confinement)
{
	int version = landlock_version();
	struct ruleset ruleset = { 0 };

	/* Version 1 cannot allow a rename between folders, which the store and most tools need. */
	if ((confinement->readable || confinement->writable) && version >= 2)
		ruleset.files = (ACCESS_REFER - 1) | ACCESS_REFER | (version >= 3 ? ACCESS_TRUNCATE : 0);
	if (confinement->scoped && version >= 6)
		ruleset.scopes = SCOPE_SOCKETS_AND_SIGNALS;
	if (!ruleset.files && !ruleset.scopes)
		return 0;

	auto_close int fd = (int)syscall(SYS_landlock_create_ruleset, &ruleset, sizeof(ruleset), 0);
	if (fd < 0)
		return fail_errno(last_error(), "cannot create a Landlock ruleset");

	int r = allow_paths(fd, confinement->readable, ruleset.files & ACCESS_READ);
	if (r == 0)
		r = allow_paths(fd, confinement->writable, ruleset.files);
	/* The jail has no such folder, and asking for it would make the sanitizer try to create it. A reader
	 * is another's program. */
	if (r == 0 && ruleset.files && confinement->calls != CALLS_STRICT_JAIL &&
	    confinement->calls != CALLS_READER)
		r = allow_sanitizer(fd, ruleset.files);
	if (r == 0 && syscall(SYS_landlock_restrict_self, fd, 0) < 0)
		return fail_errno(last_error(), "cannot enforce the Landlock rules");
	return r;
}

static int load_filter(const struct sock_fprog *filter, bool all_threads)
{
	/* Without SPEC_ALLOW, kernels before 5.16 slow every filtered process down. */
	unsigned flags = SECCOMP_FILTER_FLAG_SPEC_ALLOW |
			 (all_threads ? SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH : 0);

	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, filter) < 0)
		return fail_errno(last_error(), "cannot load the seccomp filter");
	return 0;
}

static int restrict_calls(enum call_set calls)
{
	static const struct sock_fprog *const filters[] = {
		[CALLS_READER] = &filter_reader,
		[CALLS_HELPER] = &filter_helper,
		[CALLS_NETWORK_HELPER] = &filter_network_helper,
		[CALLS_JAIL] = &filter_jail,
		[CALLS_STRICT_JAIL] = &filter_strict_jail,
	};

	return calls == CALLS_UNCHANGED ? 0 : load_filter(filters[calls], calls != CALLS_READER);
}

int confine(const struct confinement *confinement)
{
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail_errno(last_error(), "cannot give up new privileges");

	int r = restrict_files(confinement);
	return r < 0 ? r : restrict_calls(confinement->calls);
}
