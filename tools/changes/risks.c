#include "tools/changes/risks.h"

#include <elf.h>

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/policy/agent_login.h"
#include "lib/policy/places.h"
#include "tools/changes/bytecode.h"
#include "tools/changes/exposure.h"
#include "tools/changes/ignored_data.h"
#include "tools/changes/scan.h"
#include "tools/changes/texts.h"
#include "tools/ui/terminal.h"

#define SCAN_LIMIT (16UL * 1024 * 1024)
/* How much of one dependency folder is read. No commit holds it, and all of it would take seconds. */
#define FOLDER_SCAN_LIMIT (1024L * 1024)
#define LEAST_FILE_COST 2048
#define MASS_DELETION 20
#define LINK_HOPS 40

struct risk_inspector {
	struct risk_rules rules;
	bool *matched;
	/* The reason that each deletion shares when there are very many, else NULL. */
	const char *mass_deletion;
	/* A change in the dependency folder that was last read, and how much of that folder has been. */
	const struct change *in_folder;
	int64_t folder_scanned;
};

void risk_texts_free(struct risk_texts *texts)
{
	buf_free(&texts->before);
	buf_free(&texts->after);
}

static void read_texts(const struct changes *changes, const struct change *change, struct risk_texts *texts)
{
	struct store *store = changes->workspace->store;

	if (texts->read)
		return;
	texts->read = true;
	texts->unknown = change->after->mode &&
			 (!S_ISREG(change->after->mode) || change_is_withheld(changes, change) ||
			  record_read(store, change->after, SCAN_LIMIT, &texts->after) < 0);
	if (!texts->unknown && S_ISREG(change->before->mode))
		(void)record_read(store, change->before, SCAN_LIMIT, &texts->before);
	error_clear();
}

static bool counts_as_deletion(const struct change *change)
{
	return change->kind == CHANGE_DELETED && !change_is_folder(change) && change->area != AREA_GIT &&
	       !change->ignored && !change->routine && (!change->folded || change->area == AREA_PROJECT);
}

static char *find_hooks_folder(struct changes *changes)
{
	const struct project *project = &changes->workspace->project;
	const char *setting = git_summary_setting(changes->git_summary, "core.hookspath");

	if (!setting || !*setting)
		return NULL;

	const char *in_home = path_below(setting, "~");
	return in_home ? path_absolute(project->home, in_home) : path_absolute(project->root, setting);
}

void inspector_restart(struct changes *changes)
{
	struct risk_inspector *inspector = changes->inspector;
	size_t deletions = 0;

	if (!inspector)
		return;
	inspector->mass_deletion = NULL;
	inspector->in_folder = NULL;
	for (size_t i = 0; i < changes->count; i++)
		deletions += counts_as_deletion(&changes->items[i]);
	if (deletions >= MASS_DELETION) {
		char *reason = xformat("is one of %s deleted files", count_text(deletions).text);

		strings_push(&changes->texts, reason);
		inspector->mass_deletion = reason;
	}
}

static int start_inspector(struct changes *changes)
{
	if (changes->inspector)
		return 0;

	auto_with(inspector_free) struct risk_inspector *inspector = xalloc(sizeof(*inspector));
	auto_free char *hooks = find_hooks_folder(changes);

	int r = risk_rules_load(changes, hooks, &inspector->rules);
	if (r < 0)
		return r;

	inspector->matched = xalloc(inspector->rules.count + 1);
	changes->inspector = take(inspector);
	inspector_restart(changes);
	return 0;
}

void inspector_free(struct risk_inspector **inspector)
{
	if (!*inspector)
		return;
	risk_rules_free(&(*inspector)->rules);
	free((*inspector)->matched);
	free(take(*inspector));
}

static bool has_sibling(struct view *view, const struct risk_texts *texts, const char *path, const char *name)
{
	auto_free char *folder = path_parent(path);
	auto_free char *sibling = path_join(folder, name);
	const struct record *record;
	struct git_entry entry;

	if (texts->repo)
		return tree_lookup(texts->repo, texts->tree, path_below(sibling, texts->repo->root), &entry) <
			       0 ||
		       entry.mode;
	return view_stat(view, sibling, &record) >= 0 && record->mode;
}

/* Whatever reads a file line by line gets as far as its first odd byte. */
static bool starts_as_text(const struct buf *text)
{
	const char *end = memchr(buf_text(text), '\n', text->length);

	for (const char *at = buf_text(text); end && at < end; at++)
		if ((unsigned char)*at < ' ' && !strchr("\t\r\f", *at ?: 1))
			return false;
	return end || !looks_binary(text->data, text->length);
}

static bool is_program(const struct record *record)
{
	return S_ISLNK(record->mode) || (S_ISREG(record->mode) && (record->mode & 0111));
}

static void try_rule(struct changes *changes, struct change *change, const struct risk_rule *rule,
		     enum risk risk, struct risk_texts *texts)
{
	static const struct buf nothing;

	if (risk <= change->risk || (rule->program && !is_program(change->after)) ||
	    (rule->beside && !has_sibling(changes->view, texts, change->path, rule->beside)))
		return;
	if (rule->text || rule->keys.count || rule->hosts.count || rule->lines.count)
		read_texts(changes, change, texts);

	/* What a file held under another name was not in force. */
	const struct buf *before = change->from ? &nothing : &texts->before;
	const struct buf *after = &texts->after;
	auto_free char *host = rule->hosts.count ? scan_new_host(&rule->hosts, before, after) : NULL;
	if (host)
		change_add_risk(changes, change, risk, "%s %.100s%s", rule->reason, host,
				change->before->mode ? ", which it did not before" : "");
	else if (rule->hosts.count && texts->unknown)
		change_add_risk(changes, change, risk, "%s places that cannot be checked", rule->reason);
	if (rule->hosts.count ||
	    (rule->text && looks_binary(after->data, after->length) && !starts_as_text(after)) ||
	    (rule->keys.count && !texts->unknown && !scan_keys_changed(&rule->keys, before, after)) ||
	    (rule->lines.count && !texts->unknown && !scan_new_line(&rule->lines, before, after)))
		return;
	change_add_risk(changes, change, risk, "%s", rule->reason);
}

/* With @in_dependencies, tries only the rules that hold there. None gives more than @most. */
static void try_path_rules(struct changes *changes, struct change *change, bool in_dependencies,
			   enum risk most, struct risk_texts *texts)
{
	const struct risk_rules *rules = &changes->inspector->rules;
	bool *matched = changes->inspector->matched;
	bool is_link = S_ISLNK(change->after->mode);

	bool any = risk_rules_match(rules, change->path, is_link, in_dependencies, matched);
	if (change->from)
		any |= risk_rules_match(rules, change->from, false, in_dependencies, matched);
	for (size_t i = 0; any && i < rules->count; i++) {
		if (matched[i])
			try_rule(changes, change, &rules->items[i],
				 rules->items[i].risk < most ? rules->items[i].risk : most, texts);
		matched[i] = false;
	}
}

/* Where @path leads in the session's tree, as far as that can be told. */
static char *resolve_in_view(struct view *view, const char *path)
{
	auto_free char *reached = xstrdup("/");
	auto_free char *way = xstrdup(path);
	char *rest = way;
	int hops = 0;

	for (const char *name; hops < LINK_HOPS && (name = strsep(&rest, "/"));) {
		auto_free char *next = path_absolute(reached, *name ? name : ".");
		const struct record *record;

		if (view_stat(view, next, &record) < 0 || !S_ISLNK(record->mode) || !record->target) {
			free(reached);
			reached = take(next);
			continue;
		}
		rest = xformat("%s/%s", record->target, rest ? rest : "");
		free(way);
		way = rest;
		if (record->target[0] == '/')
			reached[1] = '\0';
		hops++;
	}
	error_clear();
	return take(reached);
}

/* A run follows the links of the home, as those of a manager of dotfiles. */
static void check_link_in_home(struct changes *changes, struct change *change)
{
	const struct workspace *workspace = changes->workspace;
	auto_free char *end = resolve_in_view(changes->view, change->path);
	/* A folder may be visible only as the way to something in it. */
	auto_free char *inside = path_join(end, "-");

	if (!path_is_system(end) &&
	    paths_decide(workspace->paths, inside, S_IFDIR).access == ACCESS_OUTSIDE && !answering_jail() &&
	    access(end, F_OK) == 0)
		change_add_risk(changes, change, RISK_HELD,
				"is a link that lets later runs see more of your files");
}

/* What the end of a run would not put on the host must not get there among the agent's bookkeeping. */
static void check_login(struct changes *changes, struct change *change, struct risk_texts *texts)
{
	const json_t *format = login_format(change->path);

	if (!format)
		return;
	read_texts(changes, change, texts);
	if (texts->unknown ? change->routine
			   : login_has_token(format, &texts->after, true) ||
				     (login_has_token(format, &texts->before, false) &&
				      !login_has_token(format, &texts->after, false)))
		change_add_risk(changes, change, RISK_HELD, "decides which account your agent uses");
}

int assess_name(struct changes *changes, struct change *change, bool holds_only)
{
	auto_with(risk_texts_free) struct risk_texts texts = { 0 };
	mode_t mode = change->after->mode;

	int r = start_inspector(changes);
	if (r < 0 || (change_is_folder(change) && change->kind != CHANGE_MODE))
		return r;

	if (S_ISREG(mode) && (mode & (S_ISUID | S_ISGID)))
		change_add_risk(changes, change, RISK_HELD,
				"has the %s bit, so others run it with your rights",
				mode & S_ISUID ? "setuid" : "setgid");
	try_path_rules(changes, change, change_is_dependency(change), RISK_HELD, &texts);
	/* Packages ship editor settings, hooks and workflows of their own, which little runs. */
	if (change_is_dependency(change) && mode && !holds_only)
		try_path_rules(changes, change, false, RISK_FLAGGED, &texts);
	if (S_ISLNK(mode) && changes->workspace->paths &&
	    (change->area != AREA_PROJECT || !project_untrusted_folder(&changes->workspace->project)))
		check_link_in_home(changes, change);
	if (change->area != AREA_PROJECT && change->after->size)
		check_login(changes, change, &texts);
	check_bytecode(changes, change, NULL);
	if (change->risk != RISK_HELD && change->host != HOST_SAME &&
	    wipes_ignored_data(changes, &changes->inspector->rules, change)) {
		change->risk = RISK_HELD;
		change->risk_reason = "wipes data of yours that git ignores, and so has no copy of";
	}
	return check_exposure(changes, change);
}

/* For a link that leads where @way does. */
static void check_link(struct changes *changes, struct change *change, const char *way)
{
	const struct project *project = &changes->workspace->project;
	auto_free char *end = resolve_in_view(changes->view, way);

	if (!path_below(end, project->root))
		change_add_risk(changes, change, RISK_FLAGGED, "is a link that leaves the project");
	else if (project_area(project, end) == AREA_GIT)
		change_add_risk(changes, change, RISK_FLAGGED, "is a link into a git directory");
}

static bool shows_in_diff(const struct buf *text)
{
	return !shows_as_binary(text->data, text->length) && has_few_lines(text);
}

static bool is_code(const struct changes *changes, const struct change *change, const struct buf *text)
{
	return after_prefix(buf_text(text), "#!") ||
	       (change->after->mode & S_IXUSR && !change->ignored && !after_prefix(buf_text(text), ELFMAG)) ||
	       risk_list_has(&changes->inspector->rules, "code", path_name(change->path));
}

/* Odd bytes, or a great size, must not keep a script out of the review unnoticed. */
static void check_hidden_text(struct changes *changes, struct change *change, const struct risk_texts *texts)
{
	const bool was_text = texts->before.length && shows_in_diff(&texts->before);

	if (texts->unknown) {
		if (change->after->size > (int64_t)SCAN_LIMIT &&
		    risk_list_has(&changes->inspector->rules, "code", path_name(change->path)))
			change_add_risk(changes, change, RISK_FLAGGED, "is code, and too large to check");
	} else if (!(shows_in_diff(&texts->before) && shows_in_diff(&texts->after)) &&
		   (is_code(changes, change, &texts->after) ||
		    (was_text && shows_as_binary(texts->after.data, texts->after.length)))) {
		change_add_risk(changes, change, RISK_FLAGGED,
				"is code or text that a diff shows as binary; try 'cowl diff --text'");
	}
}

static void check_text(struct changes *changes, struct change *change, struct risk_texts *texts)
{
	read_texts(changes, change, texts);
	check_hidden_text(changes, change, texts);
	if (texts->unknown || shows_as_binary(texts->after.data, texts->after.length))
		return;

	if (scan_new_bidi(&texts->before, &texts->after))
		change_add_risk(changes, change, RISK_FLAGGED,
				"has bidirectional text, which can read otherwise than it runs");

	const char *credential =
		change->risk ? NULL : scan_new_credential(change->path, &texts->before, &texts->after);
	if (credential)
		change_add_risk(changes, change, RISK_FLAGGED, "holds what looks like a new %s", credential);
}

/* A later turn finds what an earlier one left, which is no work of the user's. Once the host has moved on, as
 * by an apply, git no longer tells what was. */
static bool replaces_the_hosts(const struct changes *changes, const struct change *change)
{
	const char *path = change->from ?: change->path;
	const struct record *base = changes->until ? view_base(changes->view, path) : NULL;

	return !changes->until ||
	       (base && record_same_content(changes->workspace->store, base, change->before) == 1 &&
		view_host_moved(changes->view, path, base) <= 0);
}

static int check_users_work(struct changes *changes, struct change *change)
{
	int r = 0;

	if (!change_is_versioned(change) || !replaces_the_hosts(changes, change))
		return 0;
	if (change->host != HOST_SAME && !change_is_only_move(changes, change))
		r = git_summary_wiped(changes->git_summary, change->from ?: change->path, change->before,
				      change->after);
	if (r > 0)
		change_add_risk(changes, change, RISK_HELD, "wipes work of yours that is not committed");
	if (r == 0 && !changes->until && (r = git_summary_swept(changes->git_summary, change->path)) > 0)
		change_add_risk(changes, change, RISK_FLAGGED, "was committed with work of yours in it");
	return r < 0 ? r : 0;
}

static void check_name_for_bidi(struct changes *changes, struct change *change)
{
	const struct buf name = { (char *)change->path, strlen(change->path) };
	const char *root = changes->workspace->project.root;

	if (!change->before->mode || change->from)
		if (scan_new_bidi(&(struct buf){ (char *)root, strlen(root) }, &name))
			change_add_risk(changes, change, RISK_FLAGGED, "has bidirectional text in its name");
}

static bool is_worth_reading(const struct changes *changes, const struct change *change)
{
	struct risk_inspector *inspector = changes->inspector;
	const struct change *last = inspector->in_folder;

	if (!S_ISREG(change->after->mode) || change->after->flags & RECORD_ON_HOST ||
	    change_is_only_move(changes, change))
		return false;
	if (!change_is_dependency(change))
		return true;
	if (!last || last->folded != change->folded || strncmp(last->path, change->path, change->folded) != 0)
		inspector->folder_scanned = 0;
	inspector->in_folder = change;

	const int64_t cost = change->after->size > LEAST_FILE_COST ? change->after->size : LEAST_FILE_COST;
	if (inspector->folder_scanned + cost > FOLDER_SCAN_LIMIT)
		return false;
	inspector->folder_scanned += cost;
	return true;
}

int assess_content(struct changes *changes, struct change *change)
{
	auto_with(risk_texts_free) struct risk_texts texts = { 0 };

	if (change_is_folder(change))
		return 0;

	int r = check_users_work(changes, change);
	if (r < 0 || change->risk || change->routine)
		return r;

	if (changes->inspector->mass_deletion && counts_as_deletion(change)) {
		change->risk = RISK_FLAGGED;
		change->risk_reason = changes->inspector->mass_deletion;
	}
	check_name_for_bidi(changes, change);
	if (S_ISLNK(change->after->mode) && change->area == AREA_PROJECT)
		check_link(changes, change, change->path);
	else if (!change->risk && is_worth_reading(changes, change))
		check_text(changes, change, &texts);
	return 0;
}

int assess_committed(struct changes *changes, struct change *change, struct risk_texts *texts)
{
	int r = start_inspector(changes);

	if (r < 0)
		return r;
	try_path_rules(changes, change, false, RISK_HELD, texts);
	check_newly_tracked(changes, change);
	check_bytecode(changes, change, &texts->after);
	check_name_for_bidi(changes, change);
	if (S_ISREG(change->after->mode) && !change->risk)
		check_text(changes, change, texts);
	if (S_ISLNK(change->after->mode) && texts->after.length &&
	    path_below(change->path, changes->workspace->project.root)) {
		auto_free char *folder = path_parent(change->path);
		auto_free char *way = path_absolute(folder, change->after->target);

		check_link(changes, change, way);
	}
	return 0;
}
