/* `cowl checkpoint`: names the present point, or lists the named ones. A checkpoint is only a journal
 * entry. It copies nothing. */
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/edit/edit.h"
#include "lib/edit/marks.h"
#include "lib/store/journal.h"
#include "tools/changes/workspace.h"
#include "tools/history/rewind.h"
#include "tools/ui/terminal.h"
#include "tools/verbs/verbs.h"

#define MAX_NAME 200
#define STEM "checkpoint-"

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

static int check_name(const char *name)
{
	auto_free char *shown = escape_line(name);

	if (streq(name, "start") || is_number(name))
		return fail(-EUSAGE, "a checkpoint cannot be called '%s', which already names a point", name);
	if (!*name || name[0] == '-' || strlen(name) > MAX_NAME || !streq(shown, name))
		return fail(-EUSAGE,
			    "a checkpoint's name is 1 to %d bytes of plain text, not starting with '-'",
			    MAX_NAME);
	return 0;
}

struct naming {
	/* The name that was asked for, or NULL. */
	const char *wanted;
	long long highest;
	bool taken_by_user;
};

static int note_name(const struct journal_entry *entry, void *context)
{
	struct naming *naming = context;
	const char *name = entry->detail ? entry->detail : "";
	const char *digits = after_prefix(name, STEM);

	if (naming->wanted && streq(name, naming->wanted) && !entry->rule)
		naming->taken_by_user = true;
	if (digits && is_number(digits) && strlen(digits) < 18 && strtoll(digits, NULL, 10) > naming->highest)
		naming->highest = strtoll(digits, NULL, 10);
	return 0;
}

static int choose_name(struct store *store, const struct args *args, char **ret)
{
	struct naming naming = { args->words[0] };
	auto_turn struct turn latest = { 0 };
	int r = checkpoints_each(store, note_name, &naming) ?: turn_load_latest(store, &latest);

	if (r < 0)
		return r;
	/* Or an agent could decide where the user's rollback goes. */
	if (naming.taken_by_user && answering_jail())
		return fail(-EPERM, "the checkpoint '%s' is the user's; choose another name", naming.wanted);

	const int64_t turn = naming.wanted && answering_jail() ? turn_number_of(naming.wanted) : 0;
	if (turn && turn <= latest.number)
		return fail(-EPERM, "'%s' names the end of a turn; choose another name", naming.wanted);
	*ret = naming.wanted ? xstrdup(naming.wanted) : xformat(STEM "%lld", naming.highest + 1);
	return 0;
}

static int64_t add_checkpoint(struct store *store, const struct args *args, char **ret_name)
{
	auto_edit struct edit *edit = NULL;
	auto_free char *name = NULL;
	int r = edit_begin(store, &edit);

	if (r >= 0)
		r = choose_name(store, args, &name);
	if (r < 0)
		return r;

	int64_t seq = edit_journal(
		edit, &(struct journal_entry){ .op = OP_CHECKPOINT, .detail = name, .rule = asker_rule() });
	r = seq < 0 ? (int)seq : edit_commit(edit);
	if (r < 0)
		return r;
	*ret_name = take(name);
	return seq;
}

static int64_t end_turn(struct store *store, char **ret_name)
{
	auto_turn struct turn turn = { 0 };
	int r = mark_turn_checkpoint(store, &(struct turn_mark){ .from_jail = answering_jail() }, &turn);

	if (r < 0)
		return r;
	*ret_name = xformat(TURN_PREFIX "%lld", (long long)turn.number);
	return turn.to;
}

/* So that the name and the turn agree, naming the open turn ends it. Returns 1, 0 or -errno. */
static int asks_to_end_turn(struct store *store, const struct args *args)
{
	auto_turn struct turn latest = { 0 };
	const int64_t number = turn_number_of(args->words[0] ?: "");
	int64_t now;

	if (!number)
		return args_has(args, "turn");
	return store_now(store, &now) ?: turn_load_latest(store, &latest) ?: latest.open && latest.number == number;
}

static int print_json(const struct journal_entry *entry, void *context)
{
	const char *name = entry->detail ? entry->detail : "";
	json_print_new(json_pack("{so sI sb}", "name", json_text(name, strlen(name)), "seq",
				 (json_int_t)entry->seq, "from_jail", entry->rule != NULL));
	return 0;
}

static int print_line(const struct journal_entry *entry, void *count)
{
	++*(size_t *)count;
	paint(stdout, TINT_DIM, "%7lld  ", (long long)entry->seq);
	paint(stdout, TINT_BOLD, "%-24s", entry->detail ? entry->detail : "");
	paint_line(stdout, TINT_PLAIN, "  %s%s", age_text(entry->time).text,
		   entry->rule ? ", from the jail" : "");
	return 0;
}

static int list_checkpoints(const struct args *args, struct workspace *workspace)
{
	bool json = args_has(args, "json");
	size_t count = 0;
	int r = checkpoints_each(workspace->store, json ? print_json : print_line, &count);

	if (r == 0 && !json && !count)
		notice("'%s' has no checkpoints", workspace->session->name);
	return r;
}

static int run_checkpoint(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };
	auto_free char *name = NULL;

	if (args->word_count + args_has(args, "list") + args_has(args, "turn") > 1)
		return fail(-EUSAGE, "'cowl checkpoint' takes one name, or --list, or --turn");
	int r = args->word_count ? check_name(args->words[0]) : 0;
	if (r >= 0)
		r = workspace_open(args, &workspace);
	if (r < 0)
		return r;
	if (args_has(args, "list"))
		return list_checkpoints(args, &workspace);

	r = asks_to_end_turn(workspace.store, args);
	if (r < 0)
		return r;

	int64_t seq = r ? end_turn(workspace.store, &name) : add_checkpoint(workspace.store, args, &name);
	if (seq < 0)
		return (int)seq;
	if (args_has(args, "json"))
		print_json(&(struct journal_entry){ .seq = seq, .detail = name, .rule = asker_rule() }, NULL);
	else if (!args_has(args, "turn"))
		notice("checkpoint '%s' is point %lld of '%s'", name, (long long)seq,
		       workspace.session->name);
	return EXIT_DONE;
}

const struct verb checkpoint_verb = {
	.name = "checkpoint",
	.words = "[NAME]",
	.summary = "Name the session's present state",
	.options =
		(const struct option_spec[]){
			{ "list", 0, NULL, "List the checkpoints" },
			{ "turn", 0, NULL, "End a turn, name it turn-N and print nothing" },
			OPTION_JSON,
			{ 0 },
		},
	.run = run_checkpoint,
};
