/* What the files of the review screen share. The screen has tabs, each a list beside a document about the
 * entry under its cursor. `cowl review` calls review_run(). */
#pragma once

#include "lib/ask/ask.h"
#include "lib/store/notes.h"
#include "tools/changes/turn_changes.h"
#include "tools/show/authors.h"
#include "tools/show/seen.h"
#include "tools/show/timeline.h"
#include "tools/tui/choices.h"
#include "tools/tui/diff_stats.h"
#include "tools/tui/reading_place.h"
#include "tools/tui/shown_diffs.h"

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
	/* Whether its document only gathers those of the entries below it, so that a search passes it over.
	 * NULL means none does. */
	bool (*gathers)(const struct review *review, size_t index);
	void (*draw_entry)(const struct review *review, size_t index, struct pen *pen);
	/* With @brief it may leave out what takes long to load. An @index past the end means an empty list.
	 */
	int (*describe)(struct review *review, size_t index, bool brief, struct document *document);
	/* Returns 1 if the key was the tab's, 0 if not, or -errno. */
	int (*key)(struct review *review, int key);
};

extern const struct tab_operations changes_tab;
extern const struct tab_operations timeline_tab;
extern const struct tab_operations turns_tab;

enum {
	TAB_CHANGES,
	TAB_TIMELINE,
	TAB_TURNS,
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
	/* Where the cursor returns to when it has been. */
	struct reading_place place;
	bool seeks_first_hunk;
	/* The rows from this one to the cursor are selected. */
	bool selecting;
	size_t selected_from;
};

struct turn_list {
	bool is_loaded;
	struct turns turns;
	bool is_counted;
	struct turn_figures figures;
	/* The change of the turn with that number, or with 0 of none. */
	struct turn_changes set;
	int64_t set_number;
};

struct review {
	struct workspace *workspace;
	/* They may narrow the review to some paths or an area. */
	const struct args *args;
	struct changes changes;
	struct outline outline;
	struct marks marks;
	struct choices choices;
	struct seen_files seen;
	/* Notes to the agent: those that the user has not sent yet, and those that wait for the agent. */
	struct user_notes drafts;
	struct user_notes sent_notes;
	/* These are loaded when first needed after each reload. */
	struct authors authors;
	struct timeline timeline;
	bool timeline_loaded;
	struct turn_list turn_list;

	struct tab tabs[TAB_COUNT];
	struct tab *tab;
	bool has_shown_turns;
	bool side_by_side;
	/* Reverses whether the list is hidden while the cursor is in the document, as it is on a narrow
	 * screen. */
	bool zoomed;
	unsigned context;
	bool ignore_space;
	/* Shows the whole change of a file that was seen in an earlier version. */
	bool from_base;
	/* The names of the parts that the user has opened or closed. A search opens all. */
	struct strings toggled;
	bool opens_all;
	struct buf query;
	/* Shown above the hints until the next key. */
	char *message;
	enum tint message_tint;

	struct highlighting syntax;
	struct screen_worker worker;
	struct shown_diffs diffs;
	struct diff_stats stats;
	/* Whether a document is made in answer to a key, and should leave for later what takes long. */
	bool hurried;
	/* When it has spent enough time on loading files; 0 before the first. */
	int64_t loading_until;
	/* Whether there may be work to do between keys. */
	bool busy;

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

/* ---- frame.c */

struct panes {
	struct box list;
	struct box document;
};

struct panes frame_panes(const struct review *review);
void frame_draw(const struct review *review);
/* The tab whose title is at column @x, or TAB_COUNT. */
size_t frame_tab_at(const struct review *review, int x);
/* The line above the hints, and the hints. Each hint is a key, a space and words; two spaces part them. */
void draw_footer(const struct review *review, const char *hints);
/* "+12 -3", without a part that is 0. */
struct phrase counts_text(struct line_counts counts);
/* The same in colour. */
void draw_counts(struct pen *pen, struct line_counts counts);

/* ---- tab.c */

/* Brings the current tab's document up to date, as far as that is quick. */
int tab_prepare(struct review *review);
/* The same for all of it, however long that takes. */
int tab_complete(struct review *review);
/* Empties the document, to be made again with the cursor where it is. */
void tab_remake(struct review *review);
bool tab_can_select(const struct review *review, size_t index);
/* Puts the list's cursor on @index or, if it cannot be there, on the next entry in the direction @step. */
void tab_select(struct review *review, size_t index, int step);
/* Sends the keys to the document, or to the list. */
void tab_focus(struct review *review, bool in_document);
/* Puts the cursor on @row, and scrolls only if that or what follows it would be out of sight. */
void tab_show_row(struct review *review, size_t row);
/* Goes to the next or previous row of @kind in the document, and returns whether there is one. */
bool tab_next_row(struct review *review, enum document_row_kind kind, int step);
/* Opens a part that takes one line, or closes an open one. */
void tab_toggle_part(struct review *review, const struct document_part *part);
/* The selected rows, or else the one under the cursor. */
void tab_selection(const struct tab *tab, size_t *ret_first, size_t *ret_end);

/* ---- keys.c */

int keys_handle(struct review *review, struct input input);

/* ---- search.c: both go on through the documents of the other entries, in the direction @step */

int search_hunk(struct review *review, int step);
/* Looks for the review's query, round to where it began. */
int search_text(struct review *review, int step);

/* ---- changes_tab.c */

/* Under the list's cursor; NULL if there is none. */
const struct outline_entry *current_entry(const struct review *review);
const struct item *current_item(const struct review *review);
/* That of the file under the document's cursor, if the keys go there and the file is no commit's; else NULL.
 */
const struct item *item_being_read(const struct review *review);
/* The absolute path of a file's or a folder's entry; NULL for any other. */
char *entry_path(const struct review *review, const struct outline_entry *entry);
bool item_in_conflict(const struct item *item);

/* ---- marking.c: the keys of the changes tab that mark. Like all that follow, they return what a tab's
 * key() does. */

int marking_key(struct review *review, int key);
char entry_decision(const struct review *review, const struct outline_entry *entry);
/* For struct overlay. */
const char *part_decisions(const void *context, const struct document_part *part);

/* ---- conflicts.c */

int describe_conflict(struct review *review, const struct item *item, struct document *document);
/* Settles all conflicts of @entry in favour of one side. */
void settle_by_rule(struct review *review, const struct outline_entry *entry, enum resolution resolution);
int settle_in_editor(struct review *review, const struct item *item);

/* ---- rounds.c: what the user has seen */

int rounds_key(struct review *review, int key);
enum seen_state item_seen(const struct review *review, const struct item *item);
size_t count_seen(const struct review *review, size_t first, size_t end, enum seen_state state);
/* Puts the cursor on the first file that is new to the user, and says what there is. */
void rounds_begin(struct review *review);

/* ---- notes.c: notes to the agent */

int notes_key(struct review *review, int key);
/* Reads both kinds, and moves each to where its lines are now. */
int review_notes_load(struct review *review);
/* Adds those about the absolute @path, or with NULL about no file, as the remarks of the last part. Each goes
 * to where its line is in @text, unless that is NULL. */
void review_notes_add_remarks(const struct review *review, const char *path, const struct buf *text,
			      struct document *document);
bool review_notes_concern(const struct review *review, const char *path);
/* Lists those that are not sent yet. */
void review_notes_describe(const struct review *review, struct document *document);
int review_notes_send(struct review *review);

/* ---- editing.c */

/* Opens the session's version of the file under the cursor in the user's editor, and keeps the result. */
int edit_current_file(struct review *review);
/* The line of the new text that the row shows or lies before, for a row of a part with lines; else 0. */
uint32_t new_line_near(const struct document *document, size_t row);

/* ---- details.c: the documents of the changes tab */

int describe_entry(struct review *review, const struct outline_entry *entry, bool brief,
		   struct document *document);
/* Adds @item's diff to the last part. Of a file that was seen in an earlier version, it is the difference
 * from that. */
int describe_item_diff(struct review *review, const struct item *item, struct document *document);
/* Adds the part that shows @item's own change. */
void start_item_part(const struct item *item, struct document *document);
/* "modified  src/a.c", or the line of a fold. */
never_null char *item_line(const struct review *review, const struct item *item);

/* ---- diff_parts.c: diffs in any document. Where one is not ready, the document is left incomplete. */

/* These two add to the document's last part. */
int describe_change_diff(struct review *review, struct changes *changes, const struct change *change,
			 struct document *document);
void describe_texts(struct review *review, const struct buf *before, const struct buf *after,
		    struct document *document);
/* Whether @part is to take one line. */
bool part_stays_closed(const struct review *review, struct document_part *part, bool by_default);
/* These three add a part with a title for each file. */
int describe_item_part(struct review *review, const struct item *item, struct document *document);
int describe_change_set(struct review *review, struct changes *changes, struct document *document);
int describe_commit_files(struct review *review, const struct commit_files *files, struct document *document);

/* ---- timeline_tab.c and turns_tab.c */

void turn_list_free(struct turn_list *list);
struct rewind_result;
/* Reloads, and says what came of a rollback or a revert that returned @r. */
int report_rewind(struct review *review, int r, const char *done, const struct rewind_result *result);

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
/* Has the user's editor change a copy of @text, in a file named like @path, from @line on unless that is 0.
 */
int dialog_editor(struct review *review, const char *path, unsigned line, struct buf *text);

/* ---- confirm.c */

/* Shows what the marks will do, and does it if the user agrees. */
int confirm_marks(struct review *review);
