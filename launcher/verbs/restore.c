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

static void list_versions(const struct strings *versions, bool as_json)
{
	auto_json json_t *report = json_pack("{s[]}", "versions");

	for (size_t i = 0; i < versions->count; i++) {
		time_t seconds = strtoll(path_name(versions->items[i]), NULL, 10) / NS_PER_SECOND;
		struct stat st = { 0 };
		struct tm parts;
		char when[32];

		(void)stat(versions->items[i], &st);
		strftime(when, sizeof(when), "%FT%TZ", gmtime_r(&seconds, &parts));
		json_array_append_new(json_object_get(report, "versions"),
				      json_pack("{sisssI}", "version", (int)i + 1, "replaced", when, "bytes",
						(json_int_t)st.st_size));
		if (!as_json)
			printf("%zu  replaced %s  %jd bytes\n", i + 1, when, (intmax_t)st.st_size);
	}
	if (as_json)
		json_print_line(stdout, report);
}

/* What it replaces is kept as a version too, so a restore can be taken back by another. */
static int put_back(const struct project *project, const char *path, const char *version)
{
	auto_buf struct buf content = { 0 };
	struct stat st;
	bool existed = stat(path, &st) == 0;
	int r = read_file(AT_FDCWD, version, SHARED_SIZE_LIMIT, &content);

	if (r == 0 && existed && (size_t)st.st_size > SHARED_SIZE_LIMIT)
		return fail(-EFBIG, "cannot restore '%s': it is now too large to be kept; move it away first",
			    path);
	if (r == 0)
		r = shared_keep(project, path);
	if (r == 0)
		r = write_file(AT_FDCWD, path, buf_text(&content), content.length, true);
	if (r == 0 && existed)
		r = or_errno(chmod(path, st.st_mode & 0777));
	return r < 0 ? fail_errno(r, "cannot restore '%s'", path) : 0;
}

static int restore_version(const struct args *args, const struct project *project, const char *path,
			   const struct strings *versions)
{
	const char *text = args_value(args, "version") ?: "1";
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	if (*end || !number || number > versions->count)
		return fail(-EUSAGE, "'--version' takes a number from 1 to %zu here, not '%s'",
			    versions->count, text);

	int r = put_back(project, path, versions->items[number - 1]);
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
	auto_strings struct strings versions = { 0 };
	int r = args->word_count == 1 ? project_find(&project)
				      : fail(-EUSAGE, "'cowl restore' takes one path");
	if (r < 0)
		return r;

	auto_free char *typed = word_to_path(&project, args->words[0]);
	auto_free char *path = path_resolve(&project, typed, NULL);
	r = shared_versions(&project, path, &versions);
	if (r < 0)
		return r;
	if (!versions.count) {
		r = fail(-ENOENT, "no earlier version of '%s' was kept", args->words[0]);
		hint("this is for shared files, in the project whose session changed them");
		hint("'cowl discard PATH' and 'cowl rollback' take back staged changes");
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
