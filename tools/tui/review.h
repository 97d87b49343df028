/* The review screen: tabs, each a list beside a document about the entry under its cursor. */
#pragma once

#include "lib/ask/ask.h"
#include "tools/show/authors.h"
#include "tools/show/timeline.h"
#include "tools/tui/marks.h"
#include "tools/tui/pane.h"

struct review;

struct tab_operations {
	const char *title;
	/* The part of the width that the list takes, in eighths. */
	int list_eighths;
	/* The keys for the hint line: with the cursor in the list, and in the document. */
	const char *(*hints)(const struct review *review);
	/* Called before anything is drawn or looked up, so it must be quick when it has nothing to do. */
	int (*prepare)(struct review *review);
	size_t (*count)(const struct review *review);
	/* Whether the cursor can rest on the entry. NULL means on all. */
	bool (*selectable)(const struct review *review, size_t index);
	void (*draw_entry)(const struct review *review, size_t index, struct pen *pen);
	/* With @brief it may leave out what takes long to load. An @index past the end means an empty list.
	 */
	int (*describe)(struct review *review, size_t index, bool brief, struct document *document);
	/* A decision for each of the document's markable hunks. May be NULL. */
	char *(*hunk_marks)(const struct review *review);
	/* Returns 1 if the key was the tab's, 0 if not, or -errno. */
	int (*key)(struct review *review, int key);
};

extern const struct tab_operations changes_tab;
extern const struct tab_operations timeline_tab;

enum {
	TAB_CHANGES,
	TAB_TIMELINE,
	TAB_COUNT,
};

struct tab {
	const struct tab_operations *operations;
	struct position list;
	struct position reading;
	/* Whether keys go to the document. */
	bool in_document;
	struct document document;
	/* The document must be made again. */
	bool stale;
};

struct review {
	struct workspace *workspace;
	/* They may narrow the review to some paths or an area. */
	const struct args *args;
	struct changes changes;
	struct outline outline;
	struct marks marks;
	/* These two are loaded when first needed after each reload. */
	struct authors authors;
	struct timeline timeline;
	bool timeline_loaded;

	struct tab tabs[TAB_COUNT];
	struct tab *tab;
	bool side_by_side;
	/* The list is hidden while the cursor is in the document. */
	bool zoomed;
	struct buf query;
	/* Shown above the hints until the next key. */
	char *message;
	enum tint message_tint;

	bool running;
	struct ask_listener listener;
	struct questions questions;
	/* The last entry that is not a read, as of the last reload; and when the next may be. */
	int64_t newest_entry;
	int64_t next_reload;

	/* The commit message, once the user has written one. */
	char *commit_message;
	enum commit_style commit_style;
	bool done;
};

/* ---- review.c */

/* Shows the screen until the user leaves it. */
int review_run(struct workspace *workspace, const struct args *args);
/* Looks at the session again, keeping the cursor on what it was on. */
int review_reload(struct review *review);
void review_say(struct review *review, enum tint tint, const char *format, ...) printf_like(3);
/* Shows this thread's failure as the message. */
void review_report(struct review *review, int error);

/* ---- browser.c */

/* Brings the current tab's document up to date. */
int browser_prepare(struct review *review);
void browser_draw(struct review *review);
int browser_input(struct review *review, struct input input);
/* Puts the list's cursor on @index or, if it cannot rest there, on the next entry in the direction @step. */
void browser_select(struct review *review, size_t index, int step);
/* Goes to the next or previous hunk of the document, and returns whether there is one. */
bool browser_next_hunk(struct review *review, int step);
/* The line above the hints, and the hints. Each hint is a key, a space and words; two spaces part them. */
void draw_footer(const struct review *review, const char *hints);

/* ---- details.c: the documents of the changes tab */

int describe_entry(struct review *review, const struct outline_entry *entry, bool brief,
		   struct document *document);
/* "modified  src/a.c", or the line of a fold. */
never_null char *item_line(const struct review *review, const struct item *item);

/* ---- dialogs.c: each takes over the keyboard until it is done */

/* Returns whether the user said yes. */
bool dialog_confirm(struct review *review, const char *format, ...) printf_like(2);
/* Edits @text on the last lines of what is on the screen. Returns false if the user gave up. */
bool dialog_line(const char *label, struct buf *text);
/* Shows a document on the whole screen, and returns the first key that is not for moving in it. A resize is
 * PRESS_NONE, after which the caller makes the document again. */
int dialog_page(struct review *review, const char *title, const struct document *document,
		struct position *position, const char *hints);
void dialog_help(struct review *review);
/* Asks the user the jail's oldest question. */
int dialog_question(struct review *review);
/* Has the user's editor change a copy of @text, in a file named like @path. */
int dialog_editor(struct review *review, const char *path, struct buf *text);

/* ---- confirm.c */

/* Shows what the marks will do, and does it if the user agrees. */
int confirm_marks(struct review *review);
