/* `cowl export`: its command line, and where its output goes. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/policy.h"
#include "tools/apply/apply.h"
#include "tools/archive/archive.h"
#include "tools/ui/terminal.h"
#include "tools/verbs/verbs.h"

#define MAX_SLUG 52

static void warn_of_gaps(const struct project *project, const struct strings *withheld)
{
	strings_foreach(path, withheld) {
		auto_free char *shown = project_show_path(project, *path);

		notice("left out the content of '%s', which is kept from jails", shown);
	}
}

static int write_archive(struct workspace *workspace, FILE *out)
{
	auto_strings struct strings withheld = { 0 };
	auto_json json_t *policy = NULL;
	struct paths *usual_rules = NULL;

	int r = policy_build(&workspace->project, NULL, &policy);
	if (r == 0)
		r = paths_compile(policy, &usual_rules);
	if (r < 0)
		return r;

	r = archive_export(workspace->session, usual_rules, out, &withheld);
	paths_free(&usual_rules);
	/* A pipe cannot be synced. */
	if (r == 0 && (fflush(out) == EOF || (fsync(fileno(out)) < 0 && errno != EINVAL)))
		r = fail_errno(last_error(), "cannot write the export");
	if (r == 0)
		warn_of_gaps(&workspace->project, &withheld);
	return r;
}

/* An ordinary file is replaced only once the new one is whole. */
static int export_file(struct workspace *workspace, const char *path)
{
	struct stat st;

	if (streq(path, "-"))
		return isatty(STDOUT_FILENO) ? fail(-EUSAGE, "an export is not for a terminal; name a file")
					     : write_archive(workspace, stdout);

	const bool in_place = lstat(path, &st) == 0 && !S_ISREG(st.st_mode);
	auto_free char *unfinished = xformat("%s.XXXXXX", path);
	int fd = in_place ? open(path, O_WRONLY | O_TRUNC | O_CLOEXEC) : mkostemp(unfinished, O_CLOEXEC);
	auto_fclose FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
	if (!out)
		return fail_errno(last_error(), "cannot write '%s'", path);

	int r = write_archive(workspace, out);
	if (r == 0 && !in_place && rename(unfinished, path) < 0)
		r = fail_errno(last_error(), "cannot write '%s'", path);
	if (r < 0 && !in_place)
		unlink(unfinished);
	if (r == 0)
		notice("exported '%s' to %s; 'cowl import' takes it in another clone",
		       workspace->session->name, path);
	return r;
}

/* "0001-Words-of-the-subject.patch", as git would. */
static char *patch_name(size_t number, const char *patch)
{
	const char *header = strstr(patch, "\nSubject: ");
	const char *subject = header ? header + strlen("\nSubject: ") : "";
	struct buf name = { 0 };
	bool apart = true;

	if (after_prefix(subject, "[PATCH"))
		subject += strcspn(subject, "]\n");
	buf_printf(&name, "%04zu", number);
	for (; *subject && *subject != '\n' && name.length < MAX_SLUG; subject++) {
		bool plain =
			strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", *subject);

		if (plain)
			buf_printf(&name, "%s%c", apart ? "-" : "", *subject);
		apart = !plain;
	}
	buf_puts(&name, ".patch");
	return buf_take(&name);
}

static int export_patches(struct workspace *workspace, const char *folder)
{
	auto_changes struct changes changes = { 0 };
	auto_strings struct strings patches = { 0 };

	int r = changes_load(workspace, CHANGES_SKIM_FOLDED | CHANGES_HOLDS_ONLY, &changes);
	if (r == 0)
		r = apply_as_patches(&changes, &patches);
	if (r < 0)
		return r;
	r = make_folders(AT_FDCWD, folder, 0777);
	if (r < 0)
		return fail_errno(r, "cannot make '%s'", folder);

	for (size_t i = 0; i < patches.count; i++) {
		auto_free char *name = patch_name(i + 1, patches.items[i]);
		auto_free char *path = path_join(folder, name);

		r = write_file(AT_FDCWD, path, patches.items[i], strlen(patches.items[i]), false);
		if (r < 0)
			return fail_errno(r, "cannot write '%s'", path);
		paint_line(stdout, TINT_PLAIN, "%s", path);
	}
	if (!patches.count)
		notice("'%s' has nothing that would become a commit", workspace->session->name);
	return 0;
}

static int run_export(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };
	const char *file = args_value(args, "output");
	const char *folder = args_value(args, "patches");

	if (!file == !folder)
		return fail(-EUSAGE, "'cowl export' takes either -o FILE or --patches DIR");

	int r = workspace_open(args, &workspace);
	if (r < 0)
		return r;
	return file ? export_file(&workspace, file) : export_patches(&workspace, folder);
}

const struct verb export_verb = {
	.name = "export",
	.summary = "Write the session as one file, or as patches",
	.options =
		(const struct option_spec[]){
			{ "output", 'o', "FILE",
			  "The whole session with its history, for 'cowl import'; - is standard output" },
			{ "patches", 0, "DIR", "The commits that apply would make, for 'git am'" },
			{ 0 },
		},
	.run = run_export,
};
