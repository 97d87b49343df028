/* The patterns form a tree with one step per part of a path. Matching follows all live steps at once: a
 * literal name costs one hash lookup, and a wildcard is tried only if the name's first and last bytes fit.
 * Folded patterns form a second tree, which is followed in the same pass with each name folded. */
#include <stdatomic.h>

#include "lib/base/buf.h"
#include "lib/base/hash.h"
#include "lib/policy/glob.h"

#define WILDCARD_LISTS 33

struct ending {
	size_t id;
	bool folders_only;
};

struct glob_step {
	/* For a wildcard, the bytes that a name must start and end with, or 0. */
	char first;
	char last;
	/* This step is a "**", and so stays live. */
	bool repeats;
	bool folded;
	unsigned tags_below;
	/* Most steps have one literal, and a table takes several times the room of a step. So the first is
	 * not in it. */
	struct glob_step *first_literal;
	struct glob_step *literals;
	/* A bit for the first byte of each, which spares most names the hash. */
	uint64_t literal_starts;
	/* WILDCARD_LISTS lists, or NULL; see wildcard_list(). */
	struct glob_step **wildcards;
	struct glob_step *any_depth;
	struct ending *endings;
	size_t ending_count;
	struct glob_step *next_wildcard;
	struct glob_step *next_in_set;
	UT_hash_handle hh;
	char text[];
};

struct globset {
	struct glob_step *root;
	struct glob_step *folded_root;
	struct glob_step *steps;
	/* The first is the set's own, and the second changes with each pattern. No other set has had either.
	 */
	uint64_t serial;
	uint64_t version;
};

static atomic_uint_fast64_t sets_made, patterns_added;

static struct glob_step *step_new(struct globset *set, const char *text, bool folded)
{
	struct glob_step *step = xalloc(sizeof(*step) + strlen(text) + 1);

	memcpy(step->text, text, strlen(text) + 1);
	step->folded = folded;
	LL_PREPEND2(set->steps, step, next_in_set);
	return step;
}

struct globset *globset_new(void)
{
	struct globset *set = xalloc(sizeof(*set));

	set->root = step_new(set, "", false);
	set->folded_root = step_new(set, "", true);
	set->serial = ++sets_made;
	set->version = ++patterns_added;
	return set;
}

void globset_free(struct globset **set)
{
	if (!*set)
		return;
	/* A table is reached through one of its members, so all tables go before any step. */
	for (struct glob_step *step = (*set)->steps; step; step = step->next_in_set)
		HASH_CLEAR(hh, step->literals);
	while ((*set)->steps) {
		struct glob_step *step = (*set)->steps;

		(*set)->steps = step->next_in_set;
		free(step->endings);
		free(step->wildcards);
		free(step);
	}
	free(take(*set));
}

static struct glob_step *find_literal(const struct glob_step *parent, const char *name, size_t length)
{
	struct glob_step *step = parent->first_literal;

	if (!(parent->literal_starts >> (*name & 63) & 1))
		return NULL;
	if (strncmp(step->text, name, length) != 0 || step->text[length])
		HASH_FIND(hh, parent->literals, name, length, step);
	return step;
}

static struct glob_step *add_literal(struct globset *set, struct glob_step *parent, const char *name)
{
	struct glob_step *step = find_literal(parent, name, strlen(name));

	if (!step) {
		step = step_new(set, name, parent->folded);
		parent->literal_starts |= UINT64_C(1) << (*name & 63);
		if (parent->first_literal)
			HASH_ADD_KEYPTR(hh, parent->literals, step->text, strlen(name), step);
		else
			parent->first_literal = step;
	}
	return step;
}

static char literal_byte(char byte)
{
	return strchr("*?[]\\", byte) ? 0 : byte;
}

/* Wildcards are filed by their last byte or else their first, so that a name meets few of the many that hide
 * secrets at any depth. Those that have neither are in list 0. */
static size_t wildcard_list(char byte)
{
	return byte ? 1 + (byte & 31) : 0;
}

static struct glob_step *add_wildcard(struct globset *set, struct glob_step *parent, const char *part)
{
	const char first = literal_byte(part[0]);
	const char last = literal_byte(part[strlen(part) - 1]);

	if (!parent->wildcards)
		parent->wildcards = xalloc(WILDCARD_LISTS * sizeof(struct glob_step *));

	struct glob_step **list = &parent->wildcards[wildcard_list(last ?: first)];
	for (struct glob_step *step = *list; step; step = step->next_wildcard)
		if (streq(step->text, part))
			return step;

	struct glob_step *step = step_new(set, part, parent->folded);
	step->first = first;
	step->last = last;
	LL_PREPEND2(*list, step, next_wildcard);
	return step;
}

static struct glob_step *add_any_depth(struct globset *set, struct glob_step *parent)
{
	if (parent->repeats)
		return parent;
	if (!parent->any_depth) {
		parent->any_depth = step_new(set, "**", parent->folded);
		parent->any_depth->repeats = true;
	}
	return parent->any_depth;
}

/* Cuts @pattern into its parts. Every start adds hundreds of patterns, so those are not copied. */
static void add_below(struct globset *set, struct glob_step *step, char *pattern, size_t id, unsigned tags)
{
	const bool folders_only = has_suffix(pattern, "/");

	for (char *part = pattern, *end, last = '/'; last; part = end + 1) {
		bool is_literal = true;

		for (end = part; *end && *end != '/'; end++)
			is_literal &= *end != '*' && *end != '?' && *end != '[' && *end != '\\';
		last = *end;
		*end = '\0';
		if (end == part)
			continue;
		step->tags_below |= tags;
		if (is_literal)
			step = add_literal(set, step, part);
		else
			step = streq(part, "**") ? add_any_depth(set, step) : add_wildcard(set, step, part);
	}
	set->version = ++patterns_added;
	/* A final "**" is everything inside, and not the folder itself. */
	if (step->repeats)
		step = add_wildcard(set, step, "*");
	*array_push(step->endings, step->ending_count) = (struct ending){ id, folders_only };
}

void globset_add(struct globset *set, const char *pattern, size_t id, unsigned tags)
{
	auto_free char *copy = xstrdup(pattern);

	add_below(set, set->root, copy, id, tags);
}

/* Name by name, as in matching, so that one that is not UTF-8 has no effect on the others. */
static char *fold_names(const char *pattern)
{
	struct buf folded = { 0 };
	const char *end = pattern;

	while (*end && !(*end & 0x80))
		end++;
	if (!*end)
		return glob_fold(pattern, end - pattern);
	for (const char *part = pattern; *part; part = end + !!*end) {
		end = strchrnul(part, '/');

		auto_free char *name = glob_fold(part, end - part);
		buf_printf(&folded, "%s%s", name, *end ? "/" : "");
	}
	return buf_take(&folded);
}

void globset_add_folded(struct globset *set, const char *pattern, size_t id, unsigned tags)
{
	auto_free char *folded = fold_names(pattern);

	add_below(set, set->folded_root, folded, id, tags);
	/* Folding can make these match less, as with "[!a-z]". */
	if (strpbrk(pattern, "?["))
		globset_add(set, pattern, id, tags);
}

/* The steps that a path has reached. Few are live at once, so the heap is rarely needed. */
struct live {
	const struct glob_step **steps;
	size_t count;
	size_t capacity;
	const struct glob_step *room[16];
};

static void live_init(struct live *live)
{
	live->steps = live->room;
	live->count = 0;
	live->capacity = countof(live->room);
}

static void live_free(struct live *live)
{
	if (live->steps != live->room)
		free(live->steps);
}

static void live_add(struct live *live, const struct glob_step *step)
{
	for (size_t i = 0; step->repeats && i < live->count; i++)
		if (live->steps[i] == step)
			return;
	if (live->count == live->capacity) {
		const struct glob_step **larger =
			xresize(NULL, live->capacity *= 2, sizeof(const struct glob_step *));

		memcpy(larger, live->steps, live->count * sizeof(const struct glob_step *));
		live_free(live);
		live->steps = larger;
	}
	live->steps[live->count++] = step;
}

static void live_enter(struct live *live, const struct glob_step *step)
{
	live_add(live, step);
	if (step->any_depth)
		live_add(live, step->any_depth);
}

static void try_wildcards(const struct glob_step *step, const char *name, size_t length, struct live *next)
{
	for (; step; step = step->next_wildcard)
		if ((!step->first || step->first == name[0]) &&
		    (!step->last || step->last == name[length - 1]) &&
		    (step->folded ? glob_match_folded : glob_match_text)(step->text, name, length))
			live_enter(next, step);
}

static void advance(const struct glob_step *step, const char *name, size_t length, struct live *next)
{
	const struct glob_step *literal = find_literal(step, name, length);

	if (step->repeats)
		live_add(next, step);
	if (literal)
		live_enter(next, literal);
	if (!step->wildcards)
		return;

	const size_t by_first = wildcard_list(name[0]);
	const size_t by_last = wildcard_list(name[length - 1]);
	try_wildcards(step->wildcards[0], name, length, next);
	try_wildcards(step->wildcards[by_first], name, length, next);
	if (by_last != by_first)
		try_wildcards(step->wildcards[by_last], name, length, next);
}

static bool needs_folding(const char *name, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (name[i] & 0x80 || (name[i] >= 'A' && name[i] <= 'Z'))
			return true;
	return false;
}

static void advance_all(const struct live *live, const char *name, size_t length, struct live *next)
{
	auto_free char *folded = NULL;

	next->count = 0;
	for (size_t i = 0; i < live->count; i++) {
		const struct glob_step *step = live->steps[i];

		if (step->folded && !folded && needs_folding(name, length))
			folded = glob_fold(name, length);
		if (step->folded && folded)
			advance(step, folded, strlen(folded), next);
		else
			advance(step, name, length, next);
	}
}

static void report(const struct live *live, size_t length, bool is_folder,
		   void (*visit)(size_t id, size_t length, void *context), void *context)
{
	for (size_t i = 0; i < live->count; i++)
		for (size_t j = 0; j < live->steps[i]->ending_count; j++) {
			const struct ending *ending = &live->steps[i]->endings[j];

			if (is_folder || !ending->folders_only)
				visit(ending->id, length, context);
		}
}

/* Follows the names of @path between @from and @to, starting from @pair[0]. Returns where they lead. */
static struct live *follow(struct live pair[2], const char *path, size_t from, size_t to, bool is_folder,
			   void (*visit)(size_t id, size_t length, void *context), void *context)
{
	struct live *live = &pair[0];

	for (const char *name = path + from; live->count && name < path + to;) {
		const char *end = strchrnul(name, '/');
		struct live *next = &pair[live == pair];

		if (end > name) {
			advance_all(live, name, end - name, next);
			live = next;
			report(live, end - path, is_folder || *end, visit, context);
		}
		name = end + (*end == '/');
	}
	return live;
}

/* What matching a folder gave. The next path is mostly in the same folder, and then only its last name has
 * to be matched. */
struct folder_memo {
	uint64_t version;
	size_t length;
	/* Either count may be past the room for it, which makes the memo useless. */
	size_t step_count;
	const struct glob_step *steps[16];
	size_t match_count;
	struct {
		size_t id;
		size_t length;
	} matches[16];
	char path[256];
};

static void add_to_memo(size_t id, size_t length, void *context)
{
	struct folder_memo *memo = context;

	if (memo->match_count++ < countof(memo->matches))
		memo->matches[memo->match_count - 1] = (typeof(*memo->matches)){ id, length };
}

static void start_at_root(const struct globset *set, struct live *live,
			  void (*visit)(size_t id, size_t length, void *context), void *context)
{
	live_enter(live, set->root);
	live_enter(live, set->folded_root);
	report(live, 0, true, visit, context);
}

static void fill_memo(const struct globset *set, const char *path, size_t length, struct folder_memo *memo)
{
	struct live pair[2];

	*memo = (struct folder_memo){ set->version, length };
	memcpy(memo->path, path, length);
	live_init(&pair[0]);
	live_init(&pair[1]);
	start_at_root(set, pair, add_to_memo, memo);

	const struct live *live = follow(pair, path, 0, length, true, add_to_memo, memo);
	memo->step_count = live->count;
	for (size_t i = 0; i < live->count && i < countof(memo->steps); i++)
		memo->steps[i] = live->steps[i];
	live_free(&pair[0]);
	live_free(&pair[1]);
}

/* Gives a copy without the path, since a visitor may match too. */
static bool recall_folder(const struct globset *set, const char *path, struct folder_memo *ret)
{
	static _Thread_local struct folder_memo memos[4];
	struct folder_memo *memo = &memos[set->serial % countof(memos)];
	const char *slash = strrchr(path, '/');
	const size_t length = slash ? slash - path : 0;

	if (!length || length > sizeof(memo->path))
		return false;
	if (memo->version != set->version || memo->length != length || memcmp(memo->path, path, length) != 0)
		fill_memo(set, path, length, memo);
	if (memo->step_count > countof(memo->steps) || memo->match_count > countof(memo->matches))
		return false;
	memcpy(ret, memo, offsetof(struct folder_memo, matches) + memo->match_count * sizeof(*memo->matches));
	return true;
}

unsigned globset_match(const struct globset *set, const char *path, bool is_folder,
		       void (*visit)(size_t id, size_t length, void *context), void *context)
{
	struct folder_memo folder;
	struct live pair[2];
	unsigned tags = 0;

	live_init(&pair[0]);
	live_init(&pair[1]);
	if (recall_folder(set, path, &folder)) {
		for (size_t i = 0; i < folder.match_count; i++)
			visit(folder.matches[i].id, folder.matches[i].length, context);
		for (size_t i = 0; i < folder.step_count; i++)
			pair[0].steps[pair[0].count++] = folder.steps[i];
	} else {
		folder.length = 0;
		start_at_root(set, pair, visit, context);
	}

	const struct live *live = follow(pair, path, folder.length, strlen(path), is_folder, visit, context);
	for (size_t i = 0; i < live->count; i++)
		tags |= live->steps[i]->tags_below;
	live_free(&pair[0]);
	live_free(&pair[1]);
	return tags;
}

static void note_covered(size_t id, size_t length, void *context)
{
	*(bool *)context = true;
}

bool globset_covers(const struct globset *set, const char *path, bool is_folder)
{
	bool covered = false;

	globset_match(set, path, is_folder, note_covered, &covered);
	return covered;
}
