#include "lib/policy/variables.h"

#include <ctype.h>
#include <limits.h>

#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/base/path.h"
#include "lib/base/spawn.h"

#define MD5_DIGITS 32

/* A dash for each UTF-16 unit but letters and digits, as JavaScript's replace() gives. */
static char *slug(const char *path)
{
	struct buf out = { 0 };

	for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
		if (isascii(*at))
			buf_putc(&out, isalnum(*at) ? (char)*at : '-');
		else if (*at >= 0xc0)
			buf_puts(&out, *at >= 0xf0 ? "--" : "-");
	}
	return buf_take(&out);
}

/* Through md5sum, since only one profile needs it and linking a library for it would slow every start. */
static char *md5(const struct project *project, const char *text)
{
	auto_buf struct buf digest = { 0 };
	auto_free char *program = spawn_find("md5sum", project_untrusted_folder(project));
	int r = program ? spawn_filter((const char *[]){ program, NULL }, text, strlen(text), &digest)
			: -ENOENT;

	return r == 0 && digest.length >= MD5_DIGITS ? xstrndup(digest.data, MD5_DIGITS) : NULL;
}

/* The folder that Gemini CLI's project @id stands for; NULL if that id is free. */
static char *gemini_owner(const struct project *project, json_t *registry, const char *id)
{
	auto_free char *marker = xformat("%s/.gemini/tmp/%s/.project_root", project->home, id);
	auto_buf struct buf owner = { 0 };
	const char *folder;
	json_t *value;

	if (read_file(AT_FDCWD, marker, PATH_MAX, &owner) == 0)
		return xstrndup(buf_text(&owner), strcspn(buf_text(&owner), "\n"));
	json_object_foreach(registry, folder, value)
		if (streq(json_string_value(value) ?: "", id))
			return xstrdup(folder);
	return NULL;
}

/* The folder's name in lower case with single dashes, and a number if another folder has that name. */
static char *gemini_project(const struct project *project)
{
	auto_free char *path = path_join(project->home, ".gemini/projects.json");
	auto_json json_t *file = json_load_file(path, 0, NULL);
	auto_free char *dashed = slug(path_name(project->cwd));
	auto_buf struct buf name = { 0 };

	for (const char *at = dashed; *at; at++)
		if (*at != '-' || (name.length && at[1] && at[1] != '-'))
			buf_putc(&name, (char)tolower((unsigned char)*at));
	if (!name.length)
		buf_puts(&name, "project");
	for (unsigned number = 0;; number++) {
		auto_free char *id = number ? xformat("%s-%u", name.data, number) : xstrdup(name.data);
		auto_free char *owner = gemini_owner(project, json_object_get(file, "projects"), id);

		if (!owner || streq(owner, project->cwd))
			return take(id);
	}
}

char *variable_value(const struct project *project, const char *name)
{
	if (streq(name, "COWL_PROJECT"))
		return xstrdup(project->root);
	if (streq(name, "COWL_PROJECT_SLUG"))
		return slug(project->root);
	if (streq(name, "COWL_FOLDER_SLUG"))
		return slug(project->cwd);
	if (streq(name, "COWL_FOLDER_MD5"))
		return md5(project, project->cwd);
	if (streq(name, "COWL_GEMINI_PROJECT"))
		return gemini_project(project);

	const char *value = getenv(name);
	return value && *value ? xstrdup(value) : NULL;
}
