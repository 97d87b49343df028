/* apply -p. Like git add -p, it reads its answers from standard input, be that a terminal or not. */
#include "tools/apply/select.h"
#include "tools/changes/texts.h"
#include "tools/ui/terminal.h"

static char ask(const char *what, bool can_split)
{
	for (;;) {
		auto_free char *line = NULL;
		size_t room = 0;

		paint(stdout, TINT_CYAN, "Apply this %s [y,n,a,d,%sq,?]? ", what, can_split ? "s," : "");
		fflush(stdout);
		ssize_t length = getline(&line, &room, stdin);
		if (length <= 0 || !isatty(STDIN_FILENO))
			putchar('\n');
		if (length <= 0)
			return 'q';
		if (*line && strchr(can_split ? "ynadqs" : "ynadq", *line))
			return *line;
		puts("y - apply it\nn - leave it pending\na - apply it and the rest of this file\n"
		     "d - leave it and the rest of this file\ns - split it into smaller hunks\n"
		     "q - leave it and all that follows");
	}
}

/* The number of the first piece, from @first on, that lies beyond @hunk. */
static size_t end_of_pieces(const struct hunk *hunk, const struct file_diff *pieces, size_t first)
{
	while (first < pieces->hunk_count &&
	       pieces->hunks[first].old_start < hunk->old_start + hunk->old_count + !hunk->old_count)
		first++;
	return first;
}

/* @pieces is the same diff with no context, and @chosen is about its hunks. Returns how many were chosen. */
static size_t ask_hunks(const struct file_diff *diff, const struct file_diff *pieces, bool *chosen,
			char *answer)
{
	size_t count = 0;

	*answer = 'n';
	for (size_t i = 0, piece = 0; i < diff->hunk_count; i++) {
		size_t end = i + 1 < diff->hunk_count ? end_of_pieces(&diff->hunks[i], pieces, piece)
						      : pieces->hunk_count;

		if (strchr("yn", *answer)) {
			hunk_print(diff, &diff->hunks[i], stdout);
			*answer = ask("hunk", end - piece > 1);
		}
		for (bool is_split = *answer == 's'; piece < end; piece++) {
			if (is_split && strchr("yns", *answer)) {
				hunk_print(pieces, &pieces->hunks[piece], stdout);
				*answer = ask("hunk", false);
			}
			chosen[piece] = strchr("ya", *answer);
			count += chosen[piece];
		}
	}
	return count;
}

/* Returns whether any of @pick stays chosen, or -errno. */
static int ask_change(struct changes *changes, struct selection *selection, struct pick *pick, char *answer)
{
	const struct change *change = pick->change;
	auto_free char *shown = project_show_path(&changes->workspace->project, change->path);
	auto_file_diff struct file_diff diff = { 0 };
	auto_file_diff struct file_diff pieces = { 0 };
	int r = change_diff(changes, change, DEFAULT_CONTEXT, &diff)
			?: change_diff(changes, change, 0, &pieces);
	if (r < 0)
		return r;

	paint_line(stdout, TINT_BOLD, "%s %s", change_kind_name(change->kind), shown);
	if (!diff.hunk_count) {
		*answer = ask("change", false);
		return *answer == 'y' || *answer == 'a';
	}

	auto_free bool *chosen = xalloc(pieces.hunk_count + 1);
	size_t count = ask_hunks(&diff, &pieces, chosen, answer);
	if (count && count < pieces.hunk_count) {
		struct buf *text = xalloc(sizeof(*text));

		file_diff_choose(&pieces, chosen, text);
		*array_push(selection->texts, selection->text_count) = text;
		pick->partial = text;
	}
	return count > 0;
}

int select_hunks(struct changes *changes, struct selection *selection)
{
	size_t kept = 0;
	const char *asked = NULL;
	char answer = 'n';

	for (size_t i = 0; i < selection->count; i++) {
		struct pick *pick = &selection->picks[i];
		const struct change *change = pick->change;
		/* A dependency folder is taken whole, so it is asked about once. */
		bool is_answered = asked && change->ignored && change->folded &&
				   strncmp(change->path, asked, change->folded) == 0;
		int r = !change->listed || answer == 'q' || is_answered
				? 0
				: ask_change(changes, selection, pick, &answer);

		if (change->listed)
			asked = change->path;
		if (r < 0)
			return r;
		if (r > 0)
			selection->picks[kept++] = *pick;
		if (change->listed && (r == 0 || pick->partial))
			selection->whole_project = false;
	}
	selection->count = kept;
	return 0;
}
