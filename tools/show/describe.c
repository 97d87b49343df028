#include "tools/show/describe.h"

#include "tools/changes/commit_risks.h"

#include "lib/base/clock.h"
#include "lib/base/json_values.h"
#include "lib/base/path.h"
#include "lib/store/command_line.h"
#include "lib/store/notes.h"

char *command_text(const struct command *command, size_t limit)
{
	auto_strings struct strings words = { 0 };

	if (!command || !command->argv.count)
		return xstrdup("(unknown command)");
	if (command->is_script) {
		struct buf script = { 0 };

		buf_puts(&script, command->argv.items[command->argv.count - 1]);
		text_shorten(&script, limit);
		return buf_take(&script);
	}
	strings_foreach(word, &command->argv)
		strings_add(&words, limit && !words.count && **word == '/' ? path_name(*word) : *word);
	return words_text(&words, limit);
}

const struct command *entry_command(const struct commands *commands, const struct journal_entry *entry,
				    struct command *copy)
{
	const struct command *command = commands_find(commands, entry->command);
	bool is_header = false;

	if (!command || !entry->host)
		return command;
	copy->is_script = command->is_script;
	strings_foreach(word, &command->argv) {
		const char *address = strstr(*word, "://") ?: strstr(*word, entry->host);
		const char *cut = is_header || after_prefix(*word, "-H") || after_prefix(*word, "--header=")
					  ? strchr(*word, ':')
				  : address ? strchr(address, '?')
					    : NULL;

		strings_push(&copy->argv,
			     cut ? xformat("%.*s...", (int)(cut + 1 - *word), *word) : xstrdup(*word));
		is_header = streq(*word, "--header") || (**word == '-' && has_suffix(*word, "H"));
	}
	return copy;
}

static void add_path(struct buf *out, const struct project *project, const char *path)
{
	auto_free char *shown = project_show_path(project, path);

	buf_puts(out, shown);
}

static void add_aside(struct buf *out, const char *text)
{
	buf_printf(out, "%s%s", out->length ? "  " : "", text);
}

static char *note_subject(const struct project *project, const struct journal_entry *entry)
{
	auto_note struct user_note note = note_decode(entry);
	auto_free char *place = note_place(project, &note);

	return xformat("%s%s%s", place, *place ? "  " : "", note.text);
}

char *entry_subject(const struct project *project, const struct journal_entry *entry)
{
	struct buf text = { 0 };

	if (entry->op == OP_NOTE)
		return note_subject(project, entry);
	if (entry->op == OP_NEWS)
		return xstrdup("told to the agent");
	if (entry->from) {
		add_path(&text, project, entry->from);
		buf_puts(&text, " -> ");
	}
	if (entry->path)
		add_path(&text, project, entry->path);
	if (entry->host)
		buf_printf(&text, entry->port ? "%s:%d" : "%s", entry->host, entry->port);
	if (entry->op == OP_CONNECT)
		buf_printf(&text, "  %s sent, %s received", size_text(entry->bytes).text,
			   size_text(entry->bytes_received).text);
	else if (entry->bytes)
		add_aside(&text, size_text(entry->bytes).text);
	if (entry->detail)
		add_aside(&text, entry->detail);
	if (entry->rule)
		buf_printf(&text, "  (%s)", entry->rule);
	return buf_take(&text);
}

enum tint entry_tint(const struct journal_entry *entry)
{
	switch (entry->op) {
	case OP_CREATE:
	case OP_MKDIR:
	case OP_SYMLINK:
	case OP_LINK:
		return TINT_GREEN;
	case OP_DELETE:
	case OP_RMDIR:
		return TINT_RED;
	case OP_DENIED:
		return TINT_ALARM;
	case OP_CONNECT:
	case OP_REQUEST:
		return TINT_CYAN;
	case OP_READ:
		return TINT_PLAIN;
	default:
		return entry->op < OP_READ ? TINT_YELLOW : TINT_BOLD;
	}
}

enum tint change_tint(const struct change *change)
{
	if (change->kind == CHANGE_ADDED)
		return TINT_GREEN;
	if (change->kind == CHANGE_DELETED)
		return TINT_RED;
	return change->kind == CHANGE_RENAMED ? TINT_CYAN : TINT_YELLOW;
}

enum tint patch_line_tint(const char *line)
{
	if (after_prefix(line, "diff --git "))
		return TINT_BOLD;
	if (*line == '+' || *line == '-')
		return *line == '+' ? TINT_GREEN : TINT_RED;
	return *line == '@' ? TINT_CYAN : TINT_PLAIN;
}

const char *change_participle(const struct change *change)
{
	if (change->kind == CHANGE_DELETED)
		return "deleted";
	if (change->kind == CHANGE_RENAMED)
		return "moved";
	return change->kind == CHANGE_MODE ? "changed" : "written";
}

static const char *type_name(mode_t mode)
{
	if (S_ISREG(mode))
		return "file";
	if (S_ISDIR(mode))
		return "folder";
	if (S_ISLNK(mode))
		return "link";
	return S_ISFIFO(mode) ? "named pipe" : S_ISSOCK(mode) ? "socket" : "device";
}

static bool change_has_xattrs(const struct change *change)
{
	return change->after->mode && !content_equal(&change->before->xattrs, &change->after->xattrs);
}

char *change_remark(const struct change *change)
{
	mode_t before = change->before->mode;
	mode_t after = change->after->mode;
	struct buf text = { 0 };

	if (change->kind == CHANGE_TYPE)
		buf_printf(&text, "%s -> ", type_name(before));
	if (S_ISLNK(after) && change->after->target)
		buf_printf(&text, "link to %s", change->after->target);
	else if (change->kind == CHANGE_TYPE || (after && !S_ISREG(after) && !S_ISDIR(after)))
		buf_puts(&text, type_name(after));
	else if (before && after && before != after)
		buf_printf(&text, "mode %o -> %o", before & ALLPERMS, after & ALLPERMS);
	else if (!before && S_ISREG(after) && (after & S_IXUSR))
		buf_puts(&text, "executable");
	if (change_has_xattrs(change))
		buf_puts(&text, text.length ? ", extended attributes" : "extended attributes");
	return buf_take(&text);
}

char *diff_remark(const struct change *change, const struct file_diff *diff)
{
	const struct record *before = change->before;
	const struct record *after = change->after;

	if (diff->hunk_count)
		return NULL;
	if (change_is_folder(change))
		return xstrdup(change->kind == CHANGE_MODE ? "A folder." : "An empty folder.");
	if (diff->form == DIFF_UNAVAILABLE)
		return xstrdup("Its content is not available.");
	if (diff->same_bytes)
		return xstrdup(before->mode && after->mode ? "Its content is the same."
							   : "It has no content.");

	const char *what =
		(uint64_t)(before->size | after->size) > TEXT_LIMIT ? "Too large to show" : "Binary";
	if (before->mode && after->mode)
		return xformat("%s: %s before, %s now.", what, size_text(before->size).text,
			       size_text(after->size).text);
	return xformat("%s: %s.", what, size_text(after->mode ? after->size : before->size).text);
}

struct phrase time_text(int64_t time)
{
	time_t then = time_from_ns(time).tv_sec;
	time_t now = time_from_ns(clock_ns(CLOCK_REALTIME)).tv_sec;
	struct phrase phrase = { 0 };
	struct tm that_day = { 0 };
	struct tm today = { 0 };

	localtime_r(&then, &that_day);
	localtime_r(&now, &today);
	bool is_today = that_day.tm_year == today.tm_year && that_day.tm_yday == today.tm_yday;
	strftime(phrase.text, sizeof(phrase.text), is_today ? "%T" : "%F %T", &that_day);
	return phrase;
}

json_t *time_json(int64_t time)
{
	struct timespec moment = time_from_ns(time);
	struct tm parts = { 0 };
	char text[32];

	gmtime_r(&moment.tv_sec, &parts);
	strftime(text, sizeof(text), "%FT%T", &parts);
	return json_sprintf("%s.%03dZ", text, (int)(moment.tv_nsec / NS_PER_MS));
}

json_t *argv_json(const struct command *command)
{
	return command ? json_list(&command->argv, json_text_or_null) : json_array();
}

json_t *command_json(const struct command *command)
{
	json_t *object = json_pack("{sIsoso}", "id", (json_int_t)command->id, "parent",
				   json_id_or_null(command->parent), "time", time_json(command->time));

	json_set_path(object, "cwd", command->cwd ? command->cwd : "");
	json_object_set_new(object, "command", argv_json(command));
	return object;
}

static void set_shown_path(json_t *object, const char *key, const struct project *project, const char *path)
{
	auto_free char *shown = path ? project_show_path(project, path) : NULL;

	if (shown)
		json_set_path(object, key, shown);
}

static void set_text(json_t *object, const char *key, const char *text)
{
	if (text)
		json_object_set_new(object, key, json_text_or_null(text));
}

static void set_request(json_t *object, const char *detail)
{
	auto_strings struct strings words = { 0 };

	strings_split(&words, detail, " ");
	if (words.count < 2)
		return;
	set_text(object, "method", words.items[0]);
	set_text(object, "url_path", words.items[1]);
	json_object_set_new(object, "status",
			    json_id_or_null(words.count > 2 ? strtol(words.items[2], NULL, 10) : 0));
}

json_t *entry_json(const struct project *project, const struct commands *commands,
		   const struct journal_entry *entry)
{
	json_t *object = json_pack("{sIsoss}", "seq", (json_int_t)entry->seq, "time", time_json(entry->time),
				   "op", op_name(entry->op));

	set_shown_path(object, "path", project, entry->path);
	set_shown_path(object, "from", project, entry->from);
	if (entry->path)
		set_text(object, "area", area_name(project_area(project, entry->path)));
	set_text(object, "host", entry->host);
	if (entry->host)
		json_object_set_new(object, "port", json_integer(entry->port));
	if (entry->bytes || entry->op == OP_WRITE || entry->op == OP_CONNECT)
		json_object_set_new(object, "bytes", json_integer(entry->bytes));
	if (entry->op == OP_CONNECT)
		json_object_set_new(object, "bytes_received", json_integer(entry->bytes_received));
	if (entry->op == OP_REQUEST && entry->detail)
		set_request(object, entry->detail);
	set_text(object, "rule", entry->rule);
	set_text(object, entry->op == OP_CHECKPOINT ? "name" : "detail", entry->detail);
	if (entry->op == OP_NOTE) {
		auto_note struct user_note note = note_decode(entry);

		set_text(object, "detail", note.text);
	}
	json_object_set_new(object, "command_id", json_id_or_null(entry->command));

	struct command copy = { 0 };
	json_object_set_new(object, "command", argv_json(entry_command(commands, entry, &copy)));
	strings_free(&copy.argv);
	return object;
}

json_t *change_json(const struct project *project, const struct change *change)
{
	json_t *object = json_object();

	set_shown_path(object, "path", project, change->path);
	set_text(object, "area", area_name(change->area));
	set_text(object, "change", change_kind_name(change->kind));
	set_shown_path(object, "from", project, change->from);
	json_object_set_new(object, "ignored", json_boolean(change->ignored));
	if (change_has_xattrs(change))
		json_object_set_new(object, "xattrs", json_true());
	if (!change->inspected)
		return object;
	json_object_set_new(object, "conflict", json_boolean(change->host == HOST_CONFLICT));
	set_text(object, "conflict_reason", change->conflict_reason);
	json_object_set_new(object, "risk", json_text_or_null(change->risk_reason));
	if (change->risk)
		json_object_set_new(object, "held", json_boolean(change->risk == RISK_HELD));
	return object;
}

void describe_commit_risks(const struct changes *changes, const struct session_commit *commit,
			   struct strings *out)
{
	size_t count;
	const struct commit_risk *risks = commit_risks_of(changes, commit->id, &count);

	for (size_t i = 0; i < count; i++) {
		auto_free char *path = project_show_path(&changes->workspace->project, risks[i].path);

		if (!risks[i].same_as)
			strings_push(out, xformat("%s %s%s", path, risks[i].reason,
						  risks[i].risk == RISK_HELD ? " (held back)" : ""));
	}
}

static json_t *commit_risks_json(const struct changes *changes, const struct session_commit *commit)
{
	json_t *array = json_array();
	size_t count;
	const struct commit_risk *risks = commit_risks_of(changes, commit->id, &count);

	for (size_t i = 0; i < count; i++) {
		json_t *object = json_pack("{sb}", "held", risks[i].risk == RISK_HELD);

		set_shown_path(object, "path", &changes->workspace->project, risks[i].path);
		set_text(object, "risk", risks[i].reason);
		json_array_append_new(array, object);
	}
	return array;
}

json_t *commit_json(const struct changes *changes, const struct session_commit *commit)
{
	const struct project *project = &changes->workspace->project;
	json_t *object = json_object();
	json_t *swept = json_array();

	set_text(object, "id", commit->id);
	set_text(object, "subject", commit->subject);
	set_text(object, "author", commit->author);
	json_object_set_new(object, "time", time_json(commit->time));
	set_shown_path(object, "repository", project, commit->root);
	strings_foreach(path, &commit->swept) {
		auto_free char *shown = project_show_path(project, *path);

		json_array_append_new(swept, json_text_or_null(shown));
	}
	json_object_set_new(object, "swept", swept);
	json_object_set_new(object, "risks", commit_risks_json(changes, commit));
	return object;
}

const struct command *command_parent(const struct commands *commands, const struct command *command)
{
	return command->parent < command->id ? commands_find(commands, command->parent) : NULL;
}

struct command_place *commands_as_tree(const struct commands *commands)
{
	struct command_place *places = xalloc((commands->count + 1) * sizeof(*places));
	/* The size of each subtree; later, the next free place inside it. */
	auto_free size_t *room = xalloc((commands->count + 1) * sizeof(*room));
	auto_free size_t *depths = xalloc((commands->count + 1) * sizeof(*depths));
	size_t next_root = 0;

	for (size_t i = commands->count; i--;) {
		const struct command *parent = command_parent(commands, &commands->items[i]);

		room[i]++;
		if (parent)
			room[parent - commands->items] += room[i];
	}
	for (size_t i = 0; i < commands->count; i++) {
		const struct command *parent = command_parent(commands, &commands->items[i]);
		size_t *next = parent ? &room[parent - commands->items] : &next_root;
		size_t place = *next;

		*next += room[i];
		room[i] = place + 1;
		depths[i] = parent ? depths[parent - commands->items] + 1 : 0;
		places[place] = (struct command_place){ i, depths[i] };
	}
	return places;
}
