/* `cowl restore`. A shared file is written straight to the host, where no discard or rollback reaches. */
#include "launcher/verbs/subject.h"
#include "launcher/verbs/verbs.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/places.h"
#include "lib/session/shared_versions.h"

static const struct option_spec options[] = {
	{ "list", 0, NULL, "List the versions that were kept" },
	{ "version", 0, "N", "Take the Nth latest, not the latest" },
	OPTION_JSON,
	{ 0 },
};

static void list_versions(const struct shared_versions *versions, bool as_json)
{
	auto_json json_t *report = json_pack("{s[]}", "versions");

	for (size_t i = 0; i < versions->count; i++) {
		const struct shared_version *version = &versions->items[i];
		time_t seconds = version->time / NS_PER_SECOND;
		struct tm parts;
		char when[32];

		strftime(when, sizeof(when), "%FT%TZ", gmtime_r(&seconds, &parts));
		json_array_append_new(json_object_get(report, "versions"),
				      json_pack("{sisssIsb}", "version", (int)i + 1, "replaced", when,
						"bytes", (json_int_t)version->length, "before_run",
						version->before_run));
		if (!as_json)
			printf("%zu  replaced %s  %jd bytes%s\n", i + 1, when, (intmax_t)version->length,
			       version->before_run ? "  from before a run" : "");
	}
	if (as_json)
		json_print_line(stdout, report);
}

/* Replaces @path in one step, and keeps its mode. */
static int replace(const char *path, int from_fd, int64_t length)
{
	auto_free char *folder = path_parent(path);
	auto_free char *temporary = xformat("%s/.cowl-XXXXXX", folder);
	int r = make_folders(AT_FDCWD, folder, 0700);
	auto_close int fd = r < 0 ? r : or_errno(mkostemp(temporary, O_CLOEXEC));
	struct stat st;

	if (fd < 0)
		return fd;
	r = copy_whole(from_fd, fd, length);
	if (r == 0 && stat(path, &st) == 0)
		r = or_errno(fchmod(fd, st.st_mode & 0777));
	if (r == 0)
		r = or_errno(fsync(fd)) ?: or_errno(rename(temporary, path));
	if (r < 0)
		unlink(temporary);
	return r;
}

/* What it replaces is kept as a version too, so a restore can be taken back by another. That may push out the
 * version itself, which is therefore opened first. */
static int put_back(const struct project *project, const char *path, const struct shared_version *version)
{
	auto_close int state_fd = project_open_state(project);
	if (state_fd < 0)
		return state_fd;

	auto_close int fd = or_errno(open(version->file, O_RDONLY | O_CLOEXEC));
	int r = fd < 0 ? fd : shared_keep_latest(project, path, INT64_MAX);
	if (r == 0)
		r = replace(path, fd, version->length);
	return r < 0 ? fail_errno(r, "cannot restore '%s'", path) : 0;
}

static int restore_version(const struct args *args, const struct project *project, const char *path,
			   const struct shared_versions *versions)
{
	const char *text = args_value(args, "version") ?: "1";
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	if (*end || !number || number > versions->count)
		return fail(-EUSAGE, "'--version' takes a number from 1 to %zu here, not '%s'",
			    versions->count, text);

	int r = put_back(project, path, &versions->items[number - 1]);
	if (r < 0)
		return r;

	auto_free char *shown = project_show_path(project, path);
	auto_free char *safe = escape_line(shown);
	auto_json json_t *report = json_pack("{si}", "version", (int)number);
	json_set_path(report, "path", shown);
	if (args_has(args, "json"))
		json_print_line(stdout, report);
	else
		printf("Restored %s.\n", safe);
	return EXIT_DONE;
}

static int restore(const struct args *args)
{
	auto_project struct project project = { 0 };
	auto_shared_versions struct shared_versions versions = { 0 };
	int r = args->word_count == 1 ? project_find(&project)
				      : fail(-EUSAGE, "'cowl restore' takes one path");
	if (r < 0)
		return r;

	auto_free char *typed = word_to_path(&project, args->words[0]);
	auto_free char *path = path_resolve(&project, typed, NULL);
	shared_versions_find(&project, path, &versions);
	if (!versions.count) {
		r = fail(-ENOENT, "no earlier version of '%s' was kept", args->words[0]);
		hint("this is for shared files that the jail has written to");
		hint("'cowl discard PATH' and 'cowl rollback' take back staged changes, such as a deletion");
		return r;
	}
	if (!args_has(args, "list"))
		return restore_version(args, &project, path, &versions);
	list_versions(&versions, args_has(args, "json"));
	return EXIT_DONE;
}

const struct verb restore_verb = {
	.name = "restore",
	.words = "PATH",
	.summary = "Bring back what a shared file, such as a login, held before the jail changed it",
	.options = options,
	.run = restore,
};
