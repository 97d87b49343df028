/* Decides what the jail may do with a path, by its name. The daemon asks at every lookup.
 * One pass over the path collects every rule that covers it; the verdict then follows from these invariants:
 *
 * 1. Nothing reveals cowl's store, or lets it be written.
 * 2. A grant (read, write, share, substitute, ask) lifts a built-in secret only if it names that secret or
 *    something in it. Granting a folder above leaves the secret hidden.
 * 3. A grant lifts a hide rule if it is more specific and from the same layer, or as specific and from
 *    a later one.
 * 4. A protect rule always wins.
 * 5. The project, and every folder on the way to something visible, can be entered. */
#include <sys/stat.h>

#include "lib/base/path.h"
#include "lib/policy/compiled.h"
#include "lib/policy/content_check.h"
#include "lib/policy/conversations.h"
#include "lib/policy/stashes.h"
#include "lib/policy/subfolder_ignores.h"

struct match {
	const struct path_rule *rule;
	/* The length of the part of the path that matched. */
	size_t depth;
};

struct findings {
	const struct paths *paths;
	const char *path;
	size_t length;
	bool is_folder;
	bool is_link;
	/* The length of the project's, git directory's or home's path, whichever holds this one most closely.
	 */
	size_t area_depth;
	bool in_project;
	bool in_home;
	/* data/home shows it. */
	bool is_listed;
	unsigned below;

	/* The deepest of each kind. */
	struct match roles[ROLE_COUNT];
	struct match grants[LAYER_COUNT];
	struct match hides[LAYER_COUNT];
	struct match ignores[IGNORE_FILE_COUNT];
	struct match grant;
	bool write_is_listed;
	/* Among secrets the last line wins, and the topmost match is what a grant must reach. */
	const struct path_rule *last_secret_line;
	struct match top_secret;
};

static void find_area(struct findings *found)
{
	const struct paths *paths = found->paths;
	const char *const project_parts[] = { paths->project, paths->git_common_dir, paths->git_dir };

	for (size_t i = 0; !found->in_project && i < countof(project_parts); i++)
		if (project_parts[i] && path_below(found->path, project_parts[i])) {
			found->in_project = true;
			found->area_depth = strlen(project_parts[i]);
		}
	if (path_below(found->path, paths->home) &&
	    (!found->in_project || strlen(paths->home) > found->area_depth)) {
		found->in_project = false;
		found->in_home = true;
		found->area_depth = strlen(paths->home);
	}
}

/* As in git: at each depth the last line wins, and nothing in an ignored folder can be let back in. */
static void note_ignore(struct findings *found, struct match match)
{
	struct match *best = &found->ignores[match.rule->file];

	if (!best->rule || (best->depth == match.depth ? match.rule > best->rule : best->rule->negated))
		*best = match;
}

static void note_secret(struct findings *found, struct match match)
{
	if (!found->last_secret_line || match.rule > found->last_secret_line)
		found->last_secret_line = match.rule;
	if (!found->top_secret.rule && !match.rule->negated)
		found->top_secret = match;
}

/* Of a project that is the home, only what git tracks is the project's to show. */
static bool is_shown_as_project(const struct findings *found)
{
	return found->in_project && !found->paths->project_is_home;
}

static void note_listed(struct findings *found, struct match match)
{
	if (found->is_listed || is_shown_as_project(found))
		return;

	const char *usual = match.rule->usual;
	const char *rest = found->path + match.depth;
	auto_free char *moved = *usual ? xformat("%s%s", usual, rest) : NULL;
	const enum home_place place = home_list_find(found->paths->home_list, moved ?: rest + (*rest == '/'));

	found->is_listed = place >= PLACE_SETTINGS || found->paths->home_mode == HOME_FULL ||
			   (place == PLACE_ON_THE_WAY && (found->is_folder || found->is_link));
}

static bool applies(const struct findings *found, struct match match)
{
	const struct path_rule *rule = match.rule;

	if (rule->files_only)
		return match.depth == found->length && !found->is_folder;
	/* A rule for any depth does not apply to the folders above the project or the home. */
	if (rule->floating)
		return match.depth > found->area_depth;
	if (found->in_project && match.depth < found->area_depth)
		return rule->role != ROLE_SECRET &&
		       (rule->role != ROLE_HIDE || rule->layer == LAYER_SETTINGS);
	return true;
}

static void note(size_t id, size_t depth, void *context)
{
	struct findings *found = context;
	if (id == SIZE_MAX)
		return;

	const struct path_rule *rule = &found->paths->rules[id];
	struct match match = { rule, depth };
	if (!applies(found, match))
		return;
	found->roles[rule->role] = match;
	if (rule->role == ROLE_LISTED)
		note_listed(found, match);
	else if (rule->role == ROLE_SECRET)
		note_secret(found, match);
	else if (rule->role == ROLE_IGNORE)
		note_ignore(found, match);
	else if (rule->role == ROLE_HIDE)
		found->hides[rule->layer] = match;
	else if (rule->role >= ROLE_READ && rule->role <= ROLE_SOCKET)
		found->grants[rule->layer] = found->grant = match;
	if (rule->role == ROLE_WRITE || rule->role == ROLE_SHARE)
		found->write_is_listed |= rule->layer >= LAYER_SETTINGS;
}

static bool is_overruled(const struct findings *found, struct match match)
{
	for (enum layer layer = match.rule->layer; layer < LAYER_COUNT; layer++) {
		struct match grant = found->grants[layer];
		/* In an srt file, allowRead also wins a tie. */
		bool wins_ties = layer > match.rule->layer || layer == LAYER_SETTINGS;

		if (grant.rule && grant.depth + wins_ties > match.depth)
			return true;
	}
	return false;
}

static bool still_hides(const struct findings *found, struct match match)
{
	if (!match.rule || match.rule->negated || is_overruled(found, match))
		return false;
	return !found->is_folder || !(found->below & (BELOW_GRANTS_FROM(match.rule->layer) | BELOW_PROJECT));
}

static const struct path_rule *hiding_rule(const struct findings *found)
{
	if (found->length == found->area_depth)
		return NULL;
	for (size_t layer = LAYER_COUNT; found->roles[ROLE_HIDE].rule && layer-- > 0;)
		if (still_hides(found, found->hides[layer]))
			return found->hides[layer].rule;
	/* A line such as ".*" is about what an agent reads, and must not take git away. */
	for (size_t file = 0; found->roles[ROLE_IGNORE].rule && file < IGNORE_FILE_COUNT; file++)
		if (still_hides(found, found->ignores[file]) &&
		    !path_has_part(found->path + found->area_depth, ".git"))
			return found->ignores[file].rule;

	struct match nested = { 0 };
	nested.rule = subfolder_ignores_match(found->paths, found->path, found->is_folder, &nested.depth);
	return still_hides(found, nested) && !path_has_part(found->path + found->area_depth, ".git")
		       ? nested.rule
		       : NULL;
}

static bool matches_down_to(struct match match, size_t depth)
{
	return match.rule && match.depth >= depth;
}

static bool is_tracked(const struct findings *found)
{
	return found->in_project && !path_has_part(found->path + found->area_depth, ".git") &&
	       tracked_has(found->paths->tracked, found->path);
}

/* A folder may only be named like one of packages. If git tracks a file beside it, a secret is the project's
 * own. */
static bool is_own_despite_exception(const struct findings *found)
{
	if (!found->top_secret.rule || found->last_secret_line->files_only || found->is_folder ||
	    !found->in_project)
		return false;

	auto_free char *folder = path_parent(found->path);
	return strstr(path_name(found->path), ".env") && tracked_lately_had(found->paths->tracked, folder);
}

static bool is_secret_by_default(const struct findings *found)
{
	const struct path_rule *line = found->last_secret_line;

	if (!line || (line->negated && !is_own_despite_exception(found)) ||
	    found->length == found->area_depth || is_tracked(found))
		return false;
	return !line->files_only || !is_sample_or_certificate(found->paths, found->path);
}

static bool is_in_view_by_default(const struct findings *found)
{
	if (is_shown_as_project(found) || found->roles[ROLE_VISIBLE].rule || found->is_listed)
		return true;
	if (!found->in_home && !found->in_project)
		return false;
	/* What a repository nested in the home tracks does not count. */
	return found->length == found->area_depth || found->paths->home_mode == HOME_FULL ||
	       (is_tracked(found) && tracked_lately_had(found->paths->tracked, found->path));
}

/* Whether it is the project's or a tool's: in a dot entry of the home, or where one has moved. */
static bool is_projects_or_tools(const struct findings *found)
{
	const struct match listed = found->roles[ROLE_LISTED];

	return found->in_project ||
	       (listed.rule && (*listed.rule->usual || after_prefix(found->path + listed.depth, "/.")));
}

static bool grants_writing(const struct findings *found, size_t depth)
{
	return matches_down_to(found->roles[ROLE_WRITE], depth) ||
	       matches_down_to(found->roles[ROLE_SHARE], depth) ||
	       matches_down_to(found->roles[ROLE_CONVERSATION], depth) ||
	       matches_down_to(found->roles[ROLE_SUBSTITUTE], depth);
}

static const struct path_rule *write_refusing_rule(const struct findings *found)
{
	const struct paths *paths = found->paths;

	if (found->roles[ROLE_PROTECT].rule)
		return found->roles[ROLE_PROTECT].rule;
	if (paths->read_only && found->in_project &&
	    !matches_down_to(found->roles[ROLE_WRITE], found->area_depth + 1) &&
	    !matches_down_to(found->roles[ROLE_SHARE], found->area_depth + 1))
		return paths->read_only;
	return found->write_is_listed ? NULL : paths->only_listed_writes;
}

static struct verdict verdict_by(enum access access, const struct path_rule *rule)
{
	return (struct verdict){ .access = access, .rule = rule->label, .source = rule->source };
}

static struct verdict built_in_verdict(enum access access, const char *rule)
{
	return (struct verdict){ .access = access, .rule = rule, .source = "built-in" };
}

/* For a path that is absent unless a grant reaches @depth. What is granted only for reading stays so. */
static struct verdict by_grant(const struct findings *found, size_t depth, unsigned leading,
			       struct verdict absent)
{
	struct match ask = found->roles[ROLE_ASK];

	if (grants_writing(found, depth))
		return verdict_by(ACCESS_STAGED, found->grant.rule);
	if (matches_down_to(found->grant, depth))
		return verdict_by(ACCESS_READ_ONLY, found->grant.rule);
	if (matches_down_to(ask, depth) && !ask.rule->reveals_nothing &&
	    (!ask.rule->floating || absent.access == ACCESS_HIDDEN))
		return verdict_by(ACCESS_READ_ONLY, ask.rule);
	if (!(found->below & leading))
		return absent;
	if (found->in_home || found->in_project)
		return (struct verdict){ .access = ACCESS_STAGED };
	return built_in_verdict(ACCESS_READ_ONLY, RULE_OUTSIDE);
}

static struct verdict visibility(const struct findings *found)
{
	const unsigned to_grant = found->is_folder ? BELOW_GRANTS_FROM(0) | BELOW_PROJECT : 0;
	const struct path_rule *hiding = hiding_rule(found);
	struct verdict verdict = { .access = ACCESS_STAGED };

	if (!is_in_view_by_default(found)) {
		const bool is_like_home =
			found->in_home || found->in_project || found->roles[ROLE_LISTED].rule;
		struct verdict outside = is_like_home ? verdict_by(ACCESS_OUTSIDE, found->paths->home_rule)
						      : built_in_verdict(ACCESS_OUTSIDE, RULE_OUTSIDE);

		outside.protected = !is_like_home;
		verdict = by_grant(found, 0, to_grant ? to_grant | BELOW_VISIBLE : 0, outside);
		/* A tool that is allowed to read its dot folder also expects to write there. */
		if (verdict.access == ACCESS_READ_ONLY && is_projects_or_tools(found))
			verdict.access = ACCESS_STAGED;
	}
	if (hiding && (verdict.access == ACCESS_OUTSIDE || !is_tracked(found)))
		return verdict_by(ACCESS_HIDDEN, hiding);
	if (hiding)
		return verdict_by(found->is_folder ? ACCESS_STAGED : ACCESS_UNREADABLE, hiding);
	if (is_secret_by_default(found))
		return by_grant(found, found->top_secret.depth, to_grant,
				verdict_by(ACCESS_HIDDEN, found->top_secret.rule));
	return verdict;
}

static void add_sharing(const struct findings *found, mode_t mode, struct verdict *verdict)
{
	const struct path_rule *share = found->roles[ROLE_SHARE].rule;
	struct match conversation = found->roles[ROLE_CONVERSATION];

	if (!share && matches_down_to(conversation, found->length) && !found->is_folder) {
		if (!is_conversation_of(found->path, found->paths->project)) {
			*verdict = verdict_by(ACCESS_HIDDEN, conversation.rule);
			verdict->rule = RULE_ELSEWHERE;
			return;
		}
		share = conversation.rule;
	}
	if (share && !found->paths->shares_nothing && verdict->access == ACCESS_STAGED &&
	    (!mode || S_ISREG(mode) || S_ISDIR(mode)))
		*verdict = verdict_by(ACCESS_SHARED, share);
}

/* People put hooks into a git directory, and at its top a store of credentials or more settings. Git's own
 * files there are in capitals, or are few. */
static bool is_users_in_git_dir(const char *path)
{
	static const char *const gits[] = { "index", "packed-refs", "description", "shallow" };
	const char *rest = strstr(path, "/.git/") + strlen("/.git/");
	const char *name = path_name(path);

	if (rest == name)
		return (*name < 'A' || *name > 'Z') && !is_among(name, gits);
	return after_prefix(rest, "hooks/") && !has_suffix(name, ".sample");
}

/* For a file that data/secrets has a word on, or that lies in a git directory. */
static enum content_check check_for_listed(const struct findings *found)
{
	const struct path_rule *line = found->last_secret_line;
	const char *name = path_name(found->path);

	if (line && !line->negated)
		return !matches_down_to(found->grant, found->top_secret.depth) && is_tracked(found)
			       ? CHECK_TRACKED_SECRET
			       : CHECK_NOTHING;
	/* An untracked folder may only be named like one of packages, so a .env in it goes by its content. */
	if (line && !line->files_only && found->top_secret.rule && found->in_project &&
	    strstr(name, ".env") && !strstr(found->path, "/.git/"))
		return CHECK_WORK;
	if (found->in_project && is_stash_list(found->path))
		return CHECK_STASH_LIST;
	if (is_reflog(found->path) || (strstr(found->path, "/.git/") && is_users_in_git_dir(found->path)))
		return CHECK_SETTINGS;
	return (streq(name, "config") || streq(name, "config.worktree")) &&
			       (!line || strstr(found->path, ".git/"))
		       ? CHECK_SETTINGS
		       : CHECK_NOTHING;
}

static enum content_check check_for(const struct findings *found)
{
	const struct paths *paths = found->paths;
	const char *in_home = path_below(found->path, paths->home);
	const bool is_dotfile = in_home && *in_home == '.' && found->area_depth == strlen(paths->home);

	if (found->last_secret_line || (found->in_project && !path_below(found->path, paths->project)))
		return check_for_listed(found);
	if (found->in_project)
		return (is_dotfile || found->is_listed) && !is_tracked(found) ? CHECK_SETTINGS : CHECK_WORK;
	if (found->grant.rule && found->grant.rule->layer == LAYER_PROFILE &&
	    (has_suffix(found->path, ".json") || has_suffix(found->path, ".toml")))
		return CHECK_AGENT_SETTINGS;
	if (is_dotfile || found->is_listed || found->roles[ROLE_VISIBLE].rule || is_projects_or_tools(found))
		return CHECK_SETTINGS;
	return found->grant.rule || paths->home_mode == HOME_FULL ? CHECK_WORK : CHECK_SETTINGS;
}

/* A rule that names the file itself shows all of it, unless it is a profile's: that only needs the agent's
 * login. */
static void add_token_rules(const struct findings *found, struct verdict *verdict)
{
	const bool is_mixed = found->roles[ROLE_MIXED].rule;

	if (verdict->access == ACCESS_SHARED)
		return;
	if (matches_down_to(found->grant, found->length))
		verdict->scrub = is_mixed && found->grant.rule->layer == LAYER_PROFILE ? SCRUB_ALL_BUT_LOGIN
										       : SCRUB_NOTHING;
	else if (is_mixed && is_tracked(found))
		verdict->check = CHECK_TRACKED_MIXED;
	else if (is_mixed)
		verdict->scrub = SCRUB_ALL;
	else if (!matches_down_to(found->roles[ROLE_ASK], found->length))
		verdict->check = check_for(found);
}

static void add_file_rules(const struct findings *found, struct verdict *verdict)
{
	struct match substitute = found->roles[ROLE_SUBSTITUTE];
	struct match mixed = found->roles[ROLE_MIXED];
	struct match ask = found->roles[ROLE_ASK];
	const struct path_rule *reason = NULL;

	if (matches_down_to(substitute, found->length)) {
		*verdict = verdict_by(ACCESS_STAGED, substitute.rule);
		verdict->substitute = substitute.rule->substitute;
		return;
	}
	add_token_rules(found, verdict);
	if (verdict->scrub)
		reason = mixed.rule;
	if (ask.rule && !is_overruled(found, ask)) {
		verdict->ask = true;
		reason = ask.rule;
	}
	if (reason && (verdict->ask || !verdict->rule)) {
		verdict->rule = reason->label;
		verdict->source = reason->source;
	}
}

static void add_write_refusal(const struct findings *found, struct verdict *verdict)
{
	const struct path_rule *refusing = write_refusing_rule(found);

	if (refusing && verdict->access >= ACCESS_READ_ONLY) {
		verdict->access = ACCESS_READ_ONLY;
		verdict->rule = refusing->label;
		verdict->source = refusing->source;
	}
	verdict->protected |=
		refusing || verdict->access == ACCESS_READ_ONLY || verdict->access == ACCESS_UNREADABLE;
}

struct verdict paths_decide_by_name(const struct paths *paths, const char *path, mode_t mode)
{
	struct findings found = { .paths = paths,
				  .path = path,
				  .length = strlen(path),
				  .is_folder = S_ISDIR(mode),
				  .is_link = S_ISLNK(mode) };

	find_area(&found);
	found.below = globset_match(paths->patterns, path, found.is_folder, note, &found);
	if (found.roles[ROLE_STORE].rule) {
		struct verdict store = verdict_by(ACCESS_HIDDEN, found.roles[ROLE_STORE].rule);

		store.protected = true;
		return store;
	}

	struct verdict verdict = visibility(&found);
	if (verdict.access >= ACCESS_READ_ONLY) {
		if (S_ISCHR(mode) || S_ISBLK(mode))
			verdict = built_in_verdict(ACCESS_HIDDEN, RULE_DEVICE);
		else if (S_ISSOCK(mode) && !matches_down_to(found.roles[ROLE_SOCKET], found.length))
			verdict = built_in_verdict(ACCESS_HIDDEN, RULE_SOCKET);
		else
			add_sharing(&found, mode, &verdict);
	}
	if (verdict.access >= ACCESS_READ_ONLY && (!mode || S_ISREG(mode)))
		add_file_rules(&found, &verdict);
	add_write_refusal(&found, &verdict);
	return verdict;
}

bool paths_substitute(const struct paths *paths, const char *path)
{
	return globset_covers(paths->substituted, path, false) &&
	       paths_decide_by_name(paths, path, S_IFREG).substitute;
}

static void ignore_match(size_t id, size_t depth, void *context)
{
}

bool paths_pin_folder(const struct paths *paths, const char *folder)
{
	return globset_match(paths->patterns, folder, true, ignore_match, NULL) & BELOW_PINNED;
}

struct folding {
	size_t area_depth;
	size_t length;
};

static void note_folded(size_t id, size_t depth, void *context)
{
	struct folding *folding = context;

	if (!folding->length && depth > folding->area_depth)
		folding->length = depth;
}

size_t paths_folded(const struct paths *paths, const char *path, mode_t mode)
{
	struct findings found = { .paths = paths, .path = path };
	struct folding folding = { 0 };

	find_area(&found);
	folding.area_depth = found.area_depth;
	/* Under --write, a root that is itself called "build" is not what the user wants folded away. */
	if (!found.area_depth)
		strings_foreach(root, &paths->roots)
			if (path_below(path, *root))
				folding.area_depth = strlen(*root);
	globset_match(paths->folded, path, S_ISDIR(mode), note_folded, &folding);

	/* A branch may be called build/x. */
	const char *git = strstr(path + folding.area_depth, "/.git/");
	return git && (size_t)(git - path) < folding.length ? 0 : folding.length;
}

bool paths_routine(const struct paths *paths, const char *path, mode_t mode)
{
	/* An empty folder that was made to hold bookkeeping is some too. */
	return globset_covers(paths->routine, path, S_ISDIR(mode)) ||
	       (S_ISDIR(mode) && globset_match(paths->routine, path, true, ignore_match, NULL));
}
