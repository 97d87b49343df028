/* Shows the programs on PATH and the run's command, with as much around them as they need. add_visible()
 * calls it at the start of a run. */
#include <fnmatch.h>

#include "lib/base/dead_mounts.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/glob.h"
#include "lib/policy/reveal.h"

/* As in PACKAGE/dist/bin/command. */
#define FOLDERS_UP_TO_PACKAGE 3

static bool holds(const char *folder, const char *name)
{
	auto_free char *path = path_join(folder, name);

	return access(path, F_OK) == 0;
}

static bool holds_any(const char *folder, const struct strings *names)
{
	strings_foreach(name, names)
		if (holds(folder, *name))
			return true;
	return false;
}

static void reveal_parts(struct revealer *revealer, const char *folder, const struct strings *names)
{
	strings_foreach(name, names) {
		auto_free char *path = path_join(folder, *name);

		free(reveal(revealer, path));
	}
}

/* A tool keeps its logins in its dot folder too, and people keep all sorts of things in ~/Downloads. */
static bool holds_more_than_a_program(const struct revealer *revealer, const char *folder)
{
	const char *in_home = path_below(folder, revealer->project->home) ?: "";
	const char *name = after_prefix(in_home, ".config/") ?: after_prefix(in_home, ".");

	return (name && !strchr(name, '/')) || strings_has(&revealer->needed.never_a_package, in_home);
}

static void reveal_package(struct revealer *revealer, const char *folder, bool only_parts)
{
	if (!only_parts && !holds_more_than_a_program(revealer, folder)) {
		reveal_exactly(revealer, folder);
	} else if (may_reveal(revealer, folder)) {
		reveal_parts(revealer, folder, &revealer->needed.installation);
		reveal_parts(revealer, folder, &revealer->needed.installation_extras);
	}
}

/* Programs in PREFIX/bin need the rest of PREFIX. Being on PATH brings in nothing else of a checkout. */
static void reveal_installation(struct revealer *revealer, const char *bin, bool is_linked)
{
	auto_free char *prefix = path_parent(bin);

	if (!streq(path_name(bin), "bin") || is_shown_anyway(revealer, prefix) ||
	    !may_reveal(revealer, prefix) || !holds_any(prefix, &revealer->needed.installation))
		return;

	const bool is_checkout = holds(prefix, ".git");
	if (is_linked || !is_checkout)
		reveal_package(revealer, prefix, is_checkout);
}

/* An unpacked archive has no mark of a package, but is mostly named after its program. */
static bool is_named_after(const char *folder, const char *program)
{
	const size_t stem = strcspn(path_name(program), ".");

	return stem > 1 && strncasecmp(path_name(folder), path_name(program), stem) == 0;
}

static bool is_unpacked(const struct revealer *revealer, const char *folder, const char *link,
			const char *program)
{
	return !holds(folder, ".git") && (is_named_after(folder, link) || is_named_after(folder, program) ||
					  holds_any(folder, &revealer->needed.installation));
}

static void reveal_package_around(struct revealer *revealer, const char *link, const char *program)
{
	auto_free char *folder = path_parent(program);

	for (int up = 0; up < FOLDERS_UP_TO_PACKAGE && may_reveal(revealer, folder); up++) {
		const char *below = path_below(program, folder);
		const bool is_near = !up || (up == 1 && after_prefix(below, "bin/"));

		if (holds_any(folder, &revealer->needed.package) ||
		    (is_near && is_unpacked(revealer, folder, link, program))) {
			reveal_package(revealer, folder, false);
			return;
		}

		auto_free char *child = folder;
		folder = path_parent(child);
	}
}

void reveal_program(struct revealer *revealer, const char *path)
{
	auto_free char *real = reveal(revealer, path);
	struct stat st;

	if (!real || is_shown_anyway(revealer, real) || stat(real, &st) < 0 || !S_ISREG(st.st_mode))
		return;

	auto_free char *folder = path_parent(real);
	char *modules = strstr(folder, "/node_modules/");
	const bool is_linked = lstat(path, &st) == 0 && S_ISLNK(st.st_mode);

	if (is_linked || path_below(folder, revealer->project->home))
		reveal_installation(revealer, folder, is_linked);
	if (modules) {
		modules[strlen("/node_modules")] = '\0';
		reveal_exactly(revealer, folder);
	} else if (is_linked) {
		reveal_package_around(revealer, path, real);
	}
}

void reveal_linked_programs(struct revealer *revealer, const char *folder)
{
	const char *project = project_untrusted_folder(revealer->project);
	auto_strings struct strings targets = { 0 };

	if (strings_has(&revealer->searched, folder) || (project && path_below(folder, project)))
		return;
	strings_add(&revealer->searched, folder);

	const struct home_listing *listing = listing_of(&revealer->builder->listings, folder, false);
	for (size_t i = 0; i < listing->names.count; i++) {
		if (listing->types[i] != DT_LNK && listing->types[i] != DT_UNKNOWN)
			continue;

		auto_free char *path = path_join(folder, listing->names.items[i]);
		auto_free char *target = NULL;
		/* Most links lead to a neighbour, into the system, or as shims do all to one program. */
		if (read_link(AT_FDCWD, path, &target) < 0 || !strchr(target, '/') ||
		    strings_has(&targets, target))
			continue;

		auto_free char *next = path_absolute(folder, target);
		if (!path_is_system(next))
			reveal_program(revealer, path);
		strings_push(&targets, take(target));
	}
}

/* Outside the home, cowl-fs serves the folder in place of a read-only mount, so that its files are checked.
 */
void reveal_path_folder(struct revealer *revealer, const char *folder)
{
	const char *home = revealer->project->home;

	if (strings_has(&revealer->on_path, folder) ||
	    listed_type(&revealer->builder->listings, home, folder) == DT_WHT)
		return;
	strings_add(&revealer->on_path, folder);

	auto_free char *real = reveal_links_to(revealer, folder);
	const char *project = project_untrusted_folder(revealer->project);
	if (!real || path_is_system(real) || (project && path_below(real, project)) ||
	    !may_reveal(revealer, real))
		return;
	if (path_below(real, home) || path_below(folder, home)) {
		reveal_exactly(revealer, real);
		reveal_installation(revealer, real, false);
	} else {
		auto_free char *pattern = glob_quote(real);

		policy_list_add(revealer->builder->policy, "programs", pattern);
	}
	reveal_linked_programs(revealer, real);
}

/* Even an empty home must hold the command, and the interpreter that npm's programs run on. */
static void reveal_command(struct revealer *revealer, const struct strings *folders, const char *command)
{
	strings_foreach(folder, folders) {
		auto_free char *path =
			path_absolute(strchr(command, '/') ? revealer->project->cwd : *folder, command);
		auto_free char *real =
			!path_in_dead_mount(path) && access(path, X_OK) == 0 ? realpath(path, NULL) : NULL;

		if (!real)
			continue;
		if (!strchr(command, '/'))
			reveal_program(revealer, path);
		if (!path_is_system(real) && !strchr(command, '/'))
			reveal_sourced_by(revealer, path);
		if (path_has_part(real, "node_modules") && !streq(command, "node"))
			reveal_command(revealer, folders, "node");
		return;
	}
}

/* Whoever names a program by its path means to run it, wherever it lies. */
static void reveal_named_program(struct revealer *revealer, const char *command)
{
	auto_free char *path = path_absolute(revealer->project->cwd, command);
	struct stat st;

	if (stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0)
		reveal_program(revealer, path);
}

void reveal_programs(struct revealer *revealer, const char *command)
{
	auto_strings struct strings written = { 0 };
	auto_strings struct strings folders = { 0 };

	if (command && strchr(command, '/'))
		reveal_named_program(revealer, command);
	strings_split(&written, getenv("PATH") ?: "", ":");
	strings_foreach(folder, &written) {
		auto_free char *clean = path_absolute(revealer->project->cwd, *folder);

		/* Of the system's folders, only this one has links that people made. /mnt/c is Windows under
		 * WSL. */
		if (streq(clean, "/usr/local/bin") && !revealer->home_is_empty)
			reveal_linked_programs(revealer, clean);
		else if (!path_is_system(clean) && fnmatch("/mnt/?/*", clean, 0) != 0)
			strings_push(&folders, take(clean));
	}
	if (command)
		reveal_command(revealer, &folders, command);
	strings_foreach(folder, &folders)
		if (!revealer->home_is_empty)
			reveal_path_folder(revealer, *folder);
}
