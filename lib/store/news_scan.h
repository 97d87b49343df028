/* Goes through what has happened since the agent last asked for news, and picks out what may be news. An
 * agent's hooks call it after every tool call, so it opens no view and starts no process. Only if it finds
 * something does `cowl news` look closer and put it into words. */
#pragma once

#include "lib/base/json.h"
#include "lib/policy/paths.h"
#include "lib/store/notes.h"

/* So many files, deleted or overwritten at once, are news. */
#define NEWS_BULK 10

/* Start it as { 0 }. */
struct news_scan {
	/* The points between which it has looked. */
	int64_t from;
	int64_t to;
	/* Before this point, refusals and changes outside the project are passed over. 0 unless a hook asks.
	 */
	int64_t tools_from;
	struct user_notes notes;
	/* Rollbacks, applies, edits by hand and the like, whoever asked for them. */
	struct journal_entries steps;
	/* What commands changed, but for bookkeeping, caches and the insides of git. */
	struct journal_entries changes;
	/* Each for the first time in the session. For a host, @path is what would have to be allowed. */
	struct journal_entries refusals;
	/* Files that the jail has lately used, and that have since changed on the host. */
	struct strings edited;
	/* Whether the changes are worth a closer look. */
	bool may_have_harmed;

	struct store *store;
	const struct paths *rules;
	/* What news_scan_finish() saves. */
	json_t *memory;
	int lock_fd;
};

#define auto_news_scan auto_with(news_scan_free)

/* Other scans wait until this one is freed. With @of_tools, what came before the agent's tool calls is
 * taken for its own program's business, such as its telemetry and its settings. */
int news_scan_start(struct store *store, const struct paths *rules, bool of_tools, struct news_scan *scan);
bool news_scan_found_any(const struct news_scan *scan);
/* Has the next scan start where this one ended. */
int news_scan_finish(struct news_scan *scan);
void news_scan_free(struct news_scan *scan);
