/* Reads the notes that the user has left for the agent. Each is a journal entry, and it waits until a later
 * OP_NEWS entry says that the agent was told. For `cowl note`, `cowl news` and the review. */
#pragma once

#include "lib/store/journal.h"

/* The detail of a change to files that the user made by hand, which the agent is then told of. */
#define DETAIL_BY_USER "by the user"

struct user_note {
	int64_t seq;
	int64_t time;
	/* Absolute; NULL if the note is about no file. */
	char *path;
	/* The first and the last line that it is about, counted from 1; both 0 for a whole file. */
	int64_t first;
	int64_t last;
	char *text;
	/* What those lines held when it was written, each with its line break, perhaps cut short; or NULL. */
	char *lines;
};

struct user_notes {
	/* Oldest first. */
	struct user_note *items;
	size_t count;
};

#define auto_note auto_with(note_free)
#define auto_notes auto_with(notes_free)

/* The point up to which the agent has been told the news. */
int notes_told_until(struct store *store, int64_t *ret_point);
/* Fills @notes, which starts as { 0 }, with those that the agent has not been told. */
int notes_waiting(struct store *store, struct user_notes *notes);
void notes_free(struct user_notes *notes);

/* A note as the detail of its journal entry, and back. An entry that makes no sense gives an empty text. */
never_null char *note_encode(const struct user_note *note);
struct user_note note_decode(const struct journal_entry *entry);
void note_free(struct user_note *note);
/* "src/a.c:3-5", not escaped; "" if it is about no file. */
never_null char *note_place(const struct project *project, const struct user_note *note);
