/* What the parts of the HTML report share: the page so far, and the only ways to put text on it. The look is
 * in data/review.css. The item N of the outline has the id "fN", and its lines "fNL7" (old) and "fNR7" (new).
 */
#pragma once

#include "tools/report/facts.h"
#include "tools/show/authors.h"
#include "tools/text/hunks.h"

#define COMMAND_LIMIT 400

struct html_page {
	struct buf html;
	struct report_facts facts;
	struct authors authors;
	/* How much of the page's limits is used. */
	size_t open_lines;
	size_t image_bytes;
};

/* Adds @markup with the next argument in place of each "%s", a string that stays text, and each "%z", a
 * size_t.
 */
void page_add(struct html_page *page, const char *markup, ...);
void page_add_text(struct html_page *page, const char *bytes, size_t length);
/* Text that keeps its line breaks, cut to about @limit bytes. */
void page_add_lines(struct html_page *page, const char *text, size_t limit);
/* "+12 −3", leaving out a 0. */
void page_add_size(struct html_page *page, struct change_size size);
/* A letter such as A or M. */
void page_add_kind(struct html_page *page, enum change_kind kind);
/* The date and time in UTC, since the reader may be anywhere. */
void page_add_time(struct html_page *page, int64_t time, bool with_date);

/* The parts, in their order. Those that return a result describe failure. */
void page_add_summary(struct html_page *page);
void page_add_turns(struct html_page *page);
void page_add_tree(struct html_page *page);
int page_add_files(struct html_page *page);
int page_add_commits(struct html_page *page);
int page_add_timeline(struct html_page *page);

/* Puts stars for the credentials in @change's diff, which has hunks, or in a patch that git wrote. */
void mask_diff(const struct change *change, struct file_diff *diff);
void mask_patch(struct buf *patch);

/* The lines of the item @index, which has some. */
void page_add_hunks(struct html_page *page, size_t index, const struct file_diff *diff);
/* Whether a diff that has shown @lines may show another. */
bool page_has_room(const struct html_page *page, size_t lines);
