#include "lib/session/activity.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#define PROC_FILE_LIMIT (64UL * 1024)

/* Places in a thread's "stat", counted from the end of its name. */
enum {
	STATE_FIELD = 1,
	USER_TIME_FIELD = 12,
	SYSTEM_TIME_FIELD = 13,
};

static uint64_t always_new(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* Adds the words of a thread's file from its last bracket on, since a name may hold anything. */
static int read_words(const char *thread, const char *name, struct strings *out)
{
	auto_free char *path = path_join(thread, name);
	auto_buf struct buf text = { 0 };
	int r = read_file(AT_FDCWD, path, PROC_FILE_LIMIT, &text);

	strings_split(out, strrchr(buf_text(&text), ')') ?: buf_text(&text), " \n");
	return r;
}

static uint64_t activity_of_process(const char *pid);

static uint64_t activity_of_thread(const char *thread)
{
	auto_strings struct strings fields = { 0 };
	auto_strings struct strings children = { 0 };

	if (read_words(thread, "stat", &fields) < 0 || read_words(thread, "children", &children) < 0 ||
	    fields.count <= SYSTEM_TIME_FIELD || strchr("RD", *fields.items[STATE_FIELD]))
		return always_new();

	uint64_t activity = strtoull(fields.items[USER_TIME_FIELD], NULL, 10) +
			    strtoull(fields.items[SYSTEM_TIME_FIELD], NULL, 10);
	strings_foreach(child, &children)
		activity += activity_of_process(*child);
	return activity;
}

static uint64_t activity_of_process(const char *pid)
{
	auto_free char *folder = xformat("/proc/%s/task", pid);
	auto_strings struct strings threads = { 0 };
	uint64_t activity = 0;

	if (list_folder(AT_FDCWD, folder, &threads) < 0)
		return always_new();
	strings_foreach(name, &threads) {
		auto_free char *thread = path_join(folder, *name);
		const long id = strtol(*name, NULL, 10);

		/* With the id, one short program after another counts as work. */
		if (id != gettid())
			activity += id + activity_of_thread(thread);
	}
	return activity;
}

uint64_t own_activity(void)
{
	return activity_of_process("self");
}
