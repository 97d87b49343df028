#include "lib/edit/cache_sources.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/io.h"

/* In the session's folder: a line "NAME TIME" for each source. */
#define SOURCES_FILE "cache-sources"
#define SOURCES_LIMIT (1024UL * 1024)

/* A name can be used again. The lock file is made with the session and never written, so its time tells. */
static char *line_for(const struct project *project, const char *name)
{
	auto_free char *lock = xformat("%s/sessions/%s/lock", project->state_dir, name);
	struct stat st;

	return stat(lock, &st) < 0 ? NULL : xformat("%s %" PRId64, name, time_to_ns(st.st_mtim));
}

static int read_sources(const struct session *session, struct buf *out)
{
	int r = read_file(session->dir_fd, SOURCES_FILE, SOURCES_LIMIT, out);

	return r == -ENOENT ? 0 : r;
}

int cache_sources_add(const struct session *session, const struct session *source)
{
	auto_free char *line = source ? line_for(source->project, source->name) : NULL;
	auto_buf struct buf text = { 0 };
	int r = source ? read_sources(source, &text) : 0;

	buf_printf(&text, "%s\n", line ?: "- unknown");
	return r < 0 ? r : write_file(session->dir_fd, SOURCES_FILE, text.data, text.length, false);
}

bool cache_sources_remain(const struct session *session)
{
	auto_strings struct strings lines = { 0 };
	auto_buf struct buf text = { 0 };

	if (read_sources(session, &text) < 0)
		return false;
	strings_split(&lines, buf_text(&text), "\n");
	strings_foreach(line, &lines) {
		auto_free char *name = xstrndup(*line, strcspn(*line, " "));
		auto_free char *now = line_for(session->project, name);

		if (!now || !streq(now, *line))
			return false;
	}
	return true;
}
