/* cowl list: the sessions of one project, or of all. */
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/session/current.h"
#include "lib/store/applied.h"
#include "tools/show/describe.h"
#include "tools/verbs/show.h"
#include "tools/verbs/verbs.h"

struct session_listing {
	const char *state;
	bool current;
	int64_t last_used;
	size_t changes;
	/* Ignored, or outside the project. */
	size_t others;
	uint64_t disk;
};

/* Forks share content by hard links, so each is charged its part. */
static uint64_t disk_use(int parent_fd, const char *name)
{
	auto_strings struct strings names = { 0 };
	struct stat st;

	if (fstatat(parent_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;

	uint64_t bytes = (uint64_t)st.st_blocks * 512;
	if (!S_ISDIR(st.st_mode))
		return bytes / (st.st_nlink ? st.st_nlink : 1);

	auto_close int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 && list_folder(fd, ".", &names) >= 0)
		strings_foreach(child, &names)
			bytes += disk_use(fd, *child);
	return bytes;
}

static int count_changes(struct workspace *workspace, struct session_listing *listing)
{
	auto_changes struct changes changes = { 0 };

	int r = changes_load(workspace, CHANGES_UNINSPECTED, &changes);
	if (r < 0)
		return r;
	for (const struct change *change = changes.items; change < changes.items + changes.count; change++)
		if (change->listed)
			++*(change_is_committable(change) ? &listing->changes : &listing->others);
	return store_last_used(workspace->store, &listing->last_used);
}

/* One session that cannot be read must not hide the rest. */
static struct session_listing examine(const char *root, const char *name)
{
	auto_workspace struct workspace workspace = { 0 };
	struct session_listing listing = { "unreadable" };
	struct stat st;

	int r = workspace_open_named(root, name, &workspace);
	if (workspace.session && fstat(workspace.session->dir_fd, &st) == 0) {
		listing.last_used = time_to_ns(st.st_mtim);
		listing.disk = disk_use(workspace.session->dir_fd, ".");
	}
	if (r >= 0)
		r = count_changes(&workspace, &listing);
	if (r < 0)
		error_report(r);
	else if (session_is_running(workspace.session))
		listing.state = "running";
	else
		listing.state = store_is_applied(workspace.store) ? "applied" : "stopped";
	listing.current = workspace.session && session_is_current(workspace.session);
	error_clear();
	return listing;
}

static json_t *listing_json(const char *root, const char *name, const struct session_listing *listing)
{
	json_t *object = json_pack("{sssssbsosIsIsI}", "name", name, "state", listing->state, "current",
				   listing->current, "last_used", time_json(listing->last_used), "changes",
				   (json_int_t)listing->changes, "other_changes", (json_int_t)listing->others,
				   "disk_bytes", (json_int_t)listing->disk);

	json_set_path(object, "project", root);
	return object;
}

static void print_listing(const char *name, int width, const struct session_listing *listing)
{
	auto_buf struct buf changes = { 0 };

	buf_puts(&changes, counted(listing->changes, "change").text);
	if (listing->others)
		buf_printf(&changes, " (+%s)", count_text(listing->others).text);
	paint(stdout, listing->current ? TINT_BOLD : TINT_PLAIN, "%c %-*s", listing->current ? '*' : ' ',
	      width, name);
	paint(stdout, streq(listing->state, "running") ? TINT_GREEN : TINT_PLAIN, "  %-8s", listing->state);
	printf("  %-14s  %-22s %7s\n", age_text(listing->last_used).text, changes.data,
	       size_text(listing->disk).text);
}

/* Returns how many sessions the project has. With @json, adds them to it instead of printing. */
static int list_project(const char *root, bool titled, json_t *json)
{
	auto_project struct project project = { 0 };
	auto_strings struct strings names = { 0 };
	size_t width = 0;

	int r = project_at(root, &project);
	if (r >= 0)
		r = session_list(&project, &names);
	if (r < 0)
		return r;

	if (titled && names.count && !json) {
		const char *in_home = path_below(root, project.home);

		paint_line(stdout, TINT_CYAN, "%s%s", in_home ? "~/" : "", in_home ? in_home : root);
	}
	strings_foreach(name, &names)
		width = strlen(*name) > width ? strlen(*name) : width;
	strings_foreach(name, &names) {
		struct session_listing listing = examine(root, *name);

		if (json)
			json_array_append_new(json, listing_json(root, *name, &listing));
		else
			print_listing(*name, (int)width, &listing);
	}
	return (int)names.count;
}

static int run_list(const struct args *args)
{
	auto_project struct project here = { 0 };
	auto_strings struct strings roots = { 0 };
	auto_json json_t *report = args_has(args, "json") ? json_pack("{s[]}", "sessions") : NULL;
	bool all = args_has(args, "all");
	bool any = false;

	int r = colour_choose(args_value(args, "color"));
	if (r >= 0)
		r = project_find(&here);
	if (r >= 0 && all)
		r = project_list_all(&here, &roots);
	else if (r >= 0)
		strings_add(&roots, here.root);

	strings_sort_unique(&roots);
	for (size_t i = 0; r >= 0 && i < roots.count; i++) {
		r = list_project(roots.items[i], all, json_object_get(report, "sessions"));
		any |= r > 0;
	}
	if (r < 0)
		return r;
	if (report)
		json_print_line(stdout, report);
	else if (!any)
		notice("%s; 'cowl run COMMAND' starts one",
		       all ? "there are no sessions" : "this project has no sessions");
	return 0;
}

const struct verb list_verb = {
	.name = "list",
	.summary = "List the sessions of this project: state, age, changes and disk use",
	.options =
		(const struct option_spec[]){
			{ "all", 'a', NULL, "List those of every project" },
			OPTION_JSON,
			OPTION_COLOR,
			{ 0 },
		},
	.run = run_list,
};
