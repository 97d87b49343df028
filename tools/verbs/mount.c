/* `cowl mount`: shows a session as a folder on the host, through tools/mount. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/mount/mountfs.h"
#include "tools/verbs/verbs.h"

static int check_place(const struct project *project, const char *folder)
{
	auto_strings struct strings names = { 0 };

	/* The mount would have to look into itself. */
	if (path_below(folder, project->root) || path_below(folder, project->state_root))
		return fail(-EUSAGE,
			    "cannot mount on '%s': choose a folder outside the project and cowl's state",
			    folder);

	int r = make_folders(AT_FDCWD, folder, 0700);
	if (r == 0)
		r = list_folder(AT_FDCWD, folder, &names);
	if (r < 0)
		r = fail_errno(r, "cannot mount on '%s'", folder);
	if (r == -ENOTCONN)
		hint("an earlier mount was killed; 'fusermount3 -u %s' removes it", folder);
	return r == 0 && names.count ? fail(-ENOTEMPTY, "cannot mount on '%s': it is not empty", folder) : r;
}

static int serve(struct fuse *fuse, const struct workspace *workspace, const char *folder, bool writable)
{
	if (fuse_set_signal_handlers(fuse_get_session(fuse)) < 0 || fuse_mount(fuse, folder) < 0) {
		int r = fail(-EIO, "cannot mount on '%s'", folder);

		hint("this verb needs fusermount3, from the package fuse3, and an open /dev/fuse");
		return r;
	}
	notice("'%s' is at %s%s, until Ctrl-C", workspace->session->name, folder,
	       writable ? "" : ", read-only");

	/* A signal gives its number, and is the usual way to end. */
	int r = fuse_loop(fuse);
	fuse_remove_signal_handlers(fuse_get_session(fuse));
	fuse_unmount(fuse);
	return r < 0 ? fail_errno(r, "the mount on '%s' broke", folder) : EXIT_DONE;
}

static int mount_on(struct workspace *workspace, const char *folder, bool writable)
{
	/* Nothing that the session wrote is to be executed on the host. */
	auto_free char *options =
		xformat("%s,noexec,nosuid,nodev,default_permissions,fsname=cowl,subtype=cowl",
			writable ? "rw" : "ro");
	char *words[] = { "cowl", "-o", options, NULL };
	struct fuse_args arguments = FUSE_ARGS_INIT(countof(words) - 1, words);
	struct fuse_operations operations = { 0 };
	struct mountfs fs = { workspace };

	mountfs_add_reading(&operations);
	if (writable)
		mountfs_add_writing(&operations);

	struct fuse *fuse = fuse_new(&arguments, &operations, sizeof(operations), &fs);
	fuse_opt_free_args(&arguments);
	if (!fuse)
		return fail(-EIO, "cannot set up the mount");

	int r = serve(fuse, workspace, folder, writable);
	fuse_destroy(fuse);
	return r;
}

static int run_mount(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };

	if (args->word_count != 1)
		return fail(-EUSAGE, "usage: cowl mount [--write] DIR");
	int r = workspace_open(args, &workspace);
	if (r < 0)
		return r;

	auto_free char *typed = path_absolute(workspace.project.cwd, args->words[0]);
	auto_free char *folder = resolve_links(typed);
	r = check_place(&workspace.project, folder);
	return r < 0 ? r : mount_on(&workspace, folder, args_has(args, "write"));
}

const struct verb mount_verb = {
	.name = "mount",
	.words = "DIR",
	.summary = "Show the session's project in a folder, for an editor or a diff tool, until Ctrl-C",
	.options =
		(const struct option_spec[]){
			{ "write", 0, NULL, "Let edits there change the session" },
			{ 0 },
		},
	.run = run_mount,
};
