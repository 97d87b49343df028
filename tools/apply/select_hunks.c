/* The questions of apply -p and discard -p. Like git add -p, it reads its answers from standard input, be
 * that a terminal or not. */
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/apply/select.h"
#include "tools/changes/conflict.h"
#include "tools/changes/texts.h"
#include "tools/ui/editor.h"
#include "tools/ui/terminal.h"

static const struct {
	char letter;
	const char *meaning;
} answers[] = {
	{ 'y', "yes" },
	{ 'n', "no, leave it pending" },
	{ 'a', "yes, and the rest of this file" },
	{ 'd', "no, nor the rest of this file" },
	{ 's', "split it into smaller hunks" },
	{ 'l', "ask about each of its lines" },
	{ 'm', "keep my lines" },
	{ 't', "take the session's lines" },
	{ 'e', "settle it in the editor" },
	{ 'q', "no, nor anything that follows" },
};

struct hunk_questions {
	/* "Apply" or "Discard". */
	const char *action;
	char answer;
	/* One for each added or removed line of the file. */
	bool *chosen;
};

/* The end of the input counts as 'q'. */
static char ask(const char *action, const char *what, const char *letters)
{
	for (;;) {
		auto_free char *line = NULL;
		size_t room = 0;

		paint(stdout, TINT_CYAN, "%s this %s [", action, what);
		for (const char *letter = letters; *letter; letter++)
			paint(stdout, TINT_CYAN, "%c,", *letter);
		paint(stdout, TINT_CYAN, "?]? ");
		fflush(stdout);
		ssize_t length = getline(&line, &room, stdin);
		if (length <= 0 || !isatty(STDIN_FILENO))
			putchar('\n');
		if (length <= 0)
			return 'q';
		if (*line && strchr(letters, *line))
			return *line;
		for (size_t i = 0; i < countof(answers); i++)
			if (strchr(letters, answers[i].letter))
				printf("%c - %s\n", answers[i].letter, answers[i].meaning);
	}
}

static bool goes_on_asking(const struct hunk_questions *questions)
{
	return !strchr("adq", questions->answer);
}

static void ask_line(struct hunk_questions *questions, const struct diff_line *line)
{
	const int length = (int)line->length - (line->length && line->text[line->length - 1] == '\n');

	paint_line(stdout, line->sign == '+' ? TINT_GREEN : TINT_RED, "%c%.*s", line->sign, length,
		   line->text);
	questions->answer = ask(questions->action, "line", "ynadq");
}

static void choose_lines(struct hunk_questions *questions, const struct file_diff *diff,
			 const struct hunk *hunk)
{
	const bool asks = questions->answer == 'l';

	for (size_t i = 0; i < hunk->line_count; i++) {
		const struct diff_line *line = &diff->lines[hunk->first_line + i];

		if (line->sign == ' ')
			continue;
		if (asks && goes_on_asking(questions))
			ask_line(questions, line);
		questions->chosen[line->ordinal] = strchr("ya", questions->answer);
	}
}

static void ask_hunk(struct hunk_questions *questions, const struct file_diff *diff, const struct hunk *hunk,
		     bool can_split)
{
	if (goes_on_asking(questions)) {
		hunk_print(diff, hunk, stdout);
		questions->answer = ask(questions->action, "hunk", can_split ? "ynadslq" : "ynadlq");
	}
	choose_lines(questions, diff, hunk);
}

/* @pieces has the same lines with no context. */
static void ask_hunks(struct hunk_questions *questions, const struct file_diff *diff,
		      const struct file_diff *pieces)
{
	questions->answer = 'n';
	for (size_t i = 0, end = 0; i < diff->hunk_count; i++) {
		const size_t first = end;

		while (end < pieces->hunk_count && hunk_end_ordinal(pieces, &pieces->hunks[end]) <=
							   hunk_end_ordinal(diff, &diff->hunks[i]))
			end++;
		ask_hunk(questions, diff, &diff->hunks[i], end - first > 1);
		for (size_t piece = questions->answer == 's' ? first : end; piece < end; piece++)
			ask_hunk(questions, pieces, &pieces->hunks[piece], false);
	}
}

struct buf *selection_add_text(struct selection *selection)
{
	return *array_push(selection->texts, selection->text_count) = xalloc(sizeof(struct buf));
}

/* Returns whether any of @pick stays chosen, or -errno. */
static int ask_change(struct changes *changes, bool for_discard, struct selection *selection,
		      struct pick *pick, char *answer)
{
	const struct change *change = pick->change;
	auto_free char *shown = project_show_path(&changes->workspace->project, change->path);
	auto_file_diff struct file_diff diff = { 0 };
	auto_file_diff struct file_diff pieces = { 0 };
	int r = change_diff(changes, change, DEFAULT_CONTEXT, &diff)
			?: change_diff(changes, change, DEFAULT_CONTEXT, &pieces);
	if (r < 0)
		return r;

	const size_t lines = diff.added + diff.removed;
	auto_free bool *chosen = xalloc(lines + 1);
	struct hunk_questions questions = { for_discard ? "Discard" : "Apply", .chosen = chosen };
	size_t count = 0;

	paint_line(stdout, TINT_BOLD, "%s %s", change_kind_name(change->kind), shown);
	if (!diff.hunk_count) {
		*answer = ask(questions.action, "change", "ynadq");
		return *answer == 'y' || *answer == 'a';
	}
	file_diff_regroup(&pieces, 0, NULL);
	ask_hunks(&questions, &diff, &pieces);
	*answer = questions.answer;
	for (size_t i = 0; i < lines; i++) {
		count += chosen[i];
		chosen[i] ^= for_discard;
	}
	if (count && count < lines) {
		struct buf *text = selection_add_text(selection);

		file_diff_choose_lines(&diff, chosen, text);
		pick->partial = text;
	}
	return count > 0;
}

int select_hunks(struct changes *changes, bool for_discard, struct selection *selection)
{
	size_t kept = 0;
	const char *asked = NULL;
	char answer = 'n';

	for (size_t i = 0; i < selection->count; i++) {
		struct pick *pick = &selection->picks[i];
		const struct change *change = pick->change;
		/* A dependency folder is taken whole, so it is asked about once. */
		const bool is_folded = change->ignored && change->folded;
		const bool is_answered =
			asked && is_folded && strncmp(change->path, asked, change->folded) == 0;
		int r = !change->listed || answer == 'q' || is_answered || (for_discard && is_folded)
				? 0
				: ask_change(changes, for_discard, selection, pick, &answer);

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

static int settle_in_editor(struct changes *changes, const struct judgement *judgement,
			    struct selection *selection, struct pick *pick)
{
	struct buf *text = selection_add_text(selection);
	int r = version_read(&judgement->result, TEXT_LIMIT, text)
			?: editor_change(git_summary_setting(changes->git_summary, "core.editor"),
					 path_name(pick->change->path), 0, TEXT_LIMIT, text);

	if (r == 0 && (after_prefix(buf_text(text), "<<<<<<< ") || strstr(buf_text(text), "\n<<<<<<< ")))
		return fail(-EDECISION, "nothing was applied: '%s' still has conflict markers",
			    path_name(pick->change->path));
	pick->settled = text;
	return r;
}

int select_resolutions(struct changes *changes, struct selection *selection)
{
	char answer = 0;
	int r = 0;

	for (size_t i = 0; r == 0 && answer != 'q' && i < selection->count; i++) {
		struct pick *pick = &selection->picks[i];
		auto_free char *shown = project_show_path(&changes->workspace->project, pick->change->path);
		auto_judgement struct judgement judgement = { 0 };

		r = change_judge(changes, pick->change, pick->partial, MERGE_MARKERS, &judgement);
		if (r < 0 || judgement.state != HOST_CONFLICT)
			continue;
		paint_line(stdout, TINT_ALARM, "conflict in %s: %s", shown, judgement.reason);
		answer = ask("Settle", "conflict", judgement.in_lines ? "mteq" : "mtq");
		if (answer == 'e')
			r = settle_in_editor(changes, &judgement, selection, pick);
		else if (answer != 'q')
			pick->resolution = answer == 'm' ? RESOLVE_KEEP_MINE : RESOLVE_TAKE_SESSION;
	}
	return r;
}
