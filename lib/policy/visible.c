/* What the shadow home needs besides dot entries. Only the few folders in which dotfile managers put their
 * links are listed; nothing is walked. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/builder.h"
#include "lib/policy/glob.h"

#define MAX_FOLDERS_SEARCHED 200
#define MAX_ALTERNATES_BYTES 65536

static bool exists_in(const char *folder, const char *name)
{
	auto_free char *path = path_join(folder, name);

	return access(path, F_OK) == 0;
}

static bool is_in_dot_entry(const struct project *project, const char *path)
{
	const char *rest = path_below(path, project->home);

	return rest && *rest == '.';
}

/* A link or a variable must not open up a whole home, a whole disk or what the jail has its own of. */
static bool may_reveal(const struct project *project, const char *path)
{
	if (path_below(project->home, path) || path_below(project->root, path) ||
	    path_below(path, project->root))
		return false;
	if (path_below(path, project->home))
		return true;
	return strchr(path + 1, '/') && !path_is_system(path) && !path_below(path, "/run") &&
	       !streq(path, "/var/tmp");
}

static void reveal_exactly(struct builder *builder, const char *path)
{
	const struct project *project = builder->project;
	auto_free char *pattern = glob_quote(path);
	bool shown_anyway =
		is_in_dot_entry(project, path) && !streq(policy_text(builder->policy, "home"), "empty");

	if (!shown_anyway && may_reveal(project, path) && access(path, F_OK) == 0)
		policy_list_add(builder->policy, "visible", pattern);
}

/* Reveals @path and the links in the home that lead to it. Returns where it really is, or NULL if the project
 * decides that. */
static char *reveal(struct builder *builder, const char *path)
{
	auto_strings struct strings links = { 0 };
	auto_free char *real = path_resolve(builder->project, path, &links);

	if (links_touch_project(builder->project, &links))
		return NULL;
	strings_foreach(link, &links) {
		auto_free char *link_path = pattern_literal_part(*link, NULL);

		if (path_below(link_path, builder->project->home))
			reveal_exactly(builder, link_path);
	}
	reveal_exactly(builder, real);
	return take(real);
}

/* Programs in PREFIX/bin need the rest of PREFIX, unless that is a checkout or holds everyone's data. */
static void reveal_installation(struct builder *builder, const char *bin)
{
	auto_free char *prefix = path_parent(bin);

	if (!streq(path_name(bin), "bin") || !path_below(prefix, builder->project->home) ||
	    streq(path_name(prefix), ".local") || exists_in(prefix, ".git"))
		return;
	if (exists_in(prefix, "lib") || exists_in(prefix, "libexec") || exists_in(prefix, "pkg"))
		reveal_exactly(builder, prefix);
}

static void reveal_program(struct builder *builder, const char *path)
{
	auto_free char *real = reveal(builder, path);
	if (!real)
		return;

	auto_free char *folder = path_parent(real);
	char *modules = strstr(folder, "/node_modules/");

	reveal_installation(builder, folder);
	if (modules && path_below(folder, builder->project->home)) {
		modules[strlen("/node_modules")] = '\0';
		reveal_exactly(builder, folder);
	}
}

/* Reveals the targets of the links in @folder, and adds its folders to @below, which may be NULL. */
static void search_folder(struct builder *builder, const char *folder, bool may_be_mount,
			  struct strings *below)
{
	const struct home_listing *listing = listing_of(&builder->listings, folder, may_be_mount);
	bool is_home = streq(folder, builder->project->home);

	for (size_t i = 0; i < listing->names.count; i++) {
		unsigned char type = listing->types[i];
		bool may_be_link = type == DT_LNK || type == DT_UNKNOWN;

		if ((type != DT_DIR && !may_be_link) || (is_home && *listing->names.items[i] != '.'))
			continue;

		auto_free char *path = path_join(folder, listing->names.items[i]);
		if (may_be_link)
			reveal_program(builder, path);
		if (below && below->count < MAX_FOLDERS_SEARCHED)
			strings_push(below, take(path));
	}
}

static void reveal_link_targets(struct builder *builder)
{
	const char *home = builder->project->home;
	auto_free char *config = path_join(home, ".config");
	auto_free char *pattern = glob_quote(config);
	auto_strings struct strings configs = { 0 };
	auto_strings struct strings folders = { 0 };

	strings_push(&folders, path_join(home, ".local/bin"));
	strings_push(&folders, path_join(home, ".local/share"));
	search_folder(builder, home, true, &folders);
	places_of(&builder->places, pattern, &configs);
	strings_foreach(place, &configs) {
		auto_free char *folder = pattern_literal_part(*place, NULL);

		search_folder(builder, folder, true, &folders);
	}
	strings_foreach(folder, &folders)
		if (!streq(*folder, config))
			search_folder(builder, *folder, false, NULL);
}

static void path_folders_in_home(const struct project *project, struct strings *out)
{
	auto_strings struct strings folders = { 0 };

	strings_split(&folders, getenv("PATH") ?: "", ":");
	strings_foreach(folder, &folders) {
		auto_free char *clean = path_absolute(project->cwd, *folder);
		auto_free char *real = path_is_system(clean) ? NULL : path_resolve(project, clean, NULL);

		if (real && (path_below(real, project->home) || path_below(clean, project->home)))
			strings_push(out, take(clean));
	}
}

static void reveal_path_folders(struct builder *builder, const struct strings *folders)
{
	strings_foreach(folder, folders) {
		auto_free char *real = reveal(builder, *folder);

		if (!real)
			continue;
		reveal_installation(builder, real);
		if (!is_in_dot_entry(builder->project, real) && may_reveal(builder->project, real))
			search_folder(builder, real, false, NULL);
	}
}

/* Even an empty home must hold the command, and the interpreter that npm's programs run on. */
static void reveal_command(struct builder *builder, const struct strings *folders, const char *command)
{
	strings_foreach(folder, folders) {
		auto_free char *path =
			path_absolute(strchr(command, '/') ? builder->project->cwd : *folder, command);
		auto_free char *real = realpath(path, NULL);

		if (!real)
			continue;
		reveal_program(builder, path);
		if (path_has_part(real, "node_modules") && !streq(command, "node"))
			reveal_command(builder, folders, "node");
		return;
	}
}

/* Whoever names a program by its path means to run it, wherever it lies. */
static void reveal_named_program(struct builder *builder, const char *command)
{
	auto_free char *path = path_absolute(builder->project->cwd, command);
	struct stat st;

	if (stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0)
		reveal_program(builder, path);
}

static int reveal_toolchains(struct builder *builder)
{
	auto_strings struct strings lines = { 0 };
	int r = data_lines("toolchains", &lines);
	if (r < 0)
		return r;

	strings_foreach(line, &lines) {
		auto_free char *pattern = NULL;

		if (pattern_expand(builder->project, builder->project->home, *line, true, &pattern) == 0) {
			auto_free char *path = pattern_literal_part(pattern, NULL);

			if (listed_type(&builder->listings, builder->project->home, path) != DT_WHT)
				free(reveal(builder, path));
		}
	}
	error_clear();
	for (size_t i = 1; i < builder->places.moved.count; i += 2) {
		auto_free char *path = pattern_literal_part(builder->places.moved.items[i], NULL);

		free(reveal(builder, path));
	}
	return 0;
}

/* A repository made with --shared or --reference keeps objects in another, and git is lost without them. What
 * that one borrows in turn is not followed: its list is a file like any other, which a session may write. */
static void reveal_borrowed_objects(struct builder *builder)
{
	auto_free char *objects = path_join(builder->project->git_common_dir, "objects");
	auto_free char *list = path_join(objects, "info/alternates");
	auto_strings struct strings lenders = { 0 };
	auto_buf struct buf text = { 0 };

	if (read_file(AT_FDCWD, list, MAX_ALTERNATES_BYTES, &text) < 0)
		return;
	strings_split(&lenders, buf_text(&text), "\n");
	strings_foreach(lender, &lenders) {
		auto_free char *path = path_absolute(objects, *lender);
		auto_free char *real = realpath(path, NULL);

		if (real && streq(path_name(real), "objects") && exists_in(real, "../HEAD"))
			free(reveal(builder, path));
	}
}

int add_visible(struct builder *builder, const char *command)
{
	auto_strings struct strings folders = { 0 };

	if (builder->project->git_common_dir)
		reveal_borrowed_objects(builder);
	if (command && strchr(command, '/'))
		reveal_named_program(builder, command);
	path_folders_in_home(builder->project, &folders);
	if (streq(policy_text(builder->policy, "home"), "empty")) {
		if (command)
			reveal_command(builder, &folders, command);
		return 0;
	}
	reveal_path_folders(builder, &folders);
	reveal_link_targets(builder);
	return reveal_toolchains(builder);
}
