/* What a project says about its own jail. It may come from a stranger, or from an agent's applied change. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/builder.h"
#include "lib/policy/glob.h"
#include "lib/policy/trust.h"

/* In the project's state folder, which no jail can see: a copy of what was accepted. */
#define TRUSTED_COPY "trusted"

static const char *const ignore_files[] = { ".cursorignore", ".aiignore", ".geminiignore" };

/* Appends the srt file that @document names, since that can loosen as much as the document itself. */
static void append_settings(const struct project *project, const struct config_document *document,
			    struct buf *bytes)
{
	const char *text = json_get_string(document->object, "settings");
	auto_free char *quoted = glob_quote(text ?: "");
	auto_free char *pattern = NULL;

	if (!text || pattern_expand(project, project->root, quoted, true, &pattern) < 0)
		return;

	auto_free char *path = pattern_literal_part(pattern, NULL);
	buf_putc(bytes, '\0');
	/* One that cannot be read stops the run later, with the reason. */
	(void)read_file(AT_FDCWD, path, CONFIG_MAX_BYTES, bytes);
}

/* Gives the parsed file, and in @bytes all that trust covers. */
static int load_config(const struct project *project, struct buf *bytes, struct config_document *ret)
{
	auto_free char *path = path_join(project->root, PROJECT_CONFIG);
	int r = config_read(path, PROJECT_CONFIG, bytes);

	if (r == 0)
		r = document_parse(PROJECT_CONFIG, bytes, ret);
	if (r == 0)
		append_settings(project, ret, bytes);
	return r;
}

static void warn_of_skipped(const struct strings *skipped, bool was_trusted)
{
	auto_buf struct buf names = { 0 };

	strings_foreach(name, skipped)
		buf_printf(&names, "%s'%s'", names.length ? ", " : "", *name);
	notice("warning: skipping %s in %s, which %s; read it, then run 'cowl trust'", buf_text(&names),
	       PROJECT_CONFIG, was_trusted ? "has changed since you trusted it" : "you have not trusted");
}

static int add_config(struct builder *builder)
{
	const struct project *project = builder->project;
	auto_document struct config_document document = { 0 };
	auto_buf struct buf bytes = { 0 };
	int r = load_config(project, &bytes, &document);
	if (r < 0)
		return r;

	auto_free char *copy_path = path_join(project->state_dir, TRUSTED_COPY);
	auto_buf struct buf copy = { 0 };
	bool was_trusted = read_file(AT_FDCWD, copy_path, 2 * CONFIG_MAX_BYTES + 1, &copy) == 0;
	bool trusted = was_trusted && copy.length == bytes.length &&
		       memcmp(buf_text(&copy), buf_text(&bytes), bytes.length) == 0;
	struct origin origin = { LAYER_PROJECT, PROJECT_CONFIG, project->root };
	auto_strings struct strings skipped = { 0 };

	r = add_document(builder, &origin, &document, trusted ? NULL : &skipped);
	if (r == 0 && skipped.count)
		warn_of_skipped(&skipped, was_trusted);
	return r;
}

/* Its lines become rules that the jail can list, so a link must not make a secret one. */
static int read_ignore_file(const struct project *project, const char *name, struct buf *out)
{
	auto_free char *path = path_join(project->root, name);
	auto_free char *real = realpath(path, NULL);

	if (real && !has_suffix(real, "ignore"))
		return fail(-EINVAL, "%s is a link to '%s', which is no ignore file", name, real);
	return config_read(path, name, out);
}

static void trim_unquoted_spaces(char *line)
{
	for (size_t end = strlen(line); end && strchr(" \t", line[end - 1]); line[--end] = '\0')
		if (end > 1 && line[end - 2] == '\\')
			return;
}

static int add_ignore_file(struct builder *builder, const char *name)
{
	struct origin origin = { LAYER_PROJECT, name, NULL };
	auto_buf struct buf bytes = { 0 };
	auto_buf struct buf text = { 0 };
	int r = read_ignore_file(builder->project, name, &bytes);
	if (r < 0)
		return r;

	text_normalize(&bytes, &text);
	if (memchr(buf_text(&text), '\0', text.length))
		return fail(-EINVAL, "%s holds a NUL byte; save it as UTF-8", name);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		trim_unquoted_spaces(line);

		const char *glob = line + (*line == '!');
		if (*line == '#' || !glob[strspn(glob, "/")])
			continue;
		if (strlen(line) > RULE_MAX_BYTES)
			return fail(-EINVAL, "%s has a line longer than the limit of %d bytes", name,
				    RULE_MAX_BYTES);

		auto_free char *pattern = glob_in_folder(builder->project->root, glob);
		entry_append(policy_add(builder->policy, "ignore", &origin, line), "patterns", pattern);
	}
	return 0;
}

int add_project_files(struct builder *builder)
{
	int r = add_config(builder);

	for (size_t i = 0; (r == 0 || r == -ENOENT) && i < countof(ignore_files); i++)
		r = add_ignore_file(builder, ignore_files[i]);
	if (r < 0 && r != -ENOENT)
		return r;
	error_clear();
	return 0;
}

static int check_config(const struct project *project, const struct config_document *document)
{
	struct origin origin = { LAYER_PROJECT, PROJECT_CONFIG, project->root };
	auto_builder struct builder builder = { 0 };
	int r = builder_init(&builder, project);

	if (r == 0)
		r = add_document(&builder, &origin, document, NULL);
	if (r == 0)
		r = add_profiles(&builder, NULL);
	return r < 0 ? r : add_settings(&builder);
}

int trust_accept(const struct project *project, json_t **ret)
{
	auto_document struct config_document document = { 0 };
	auto_buf struct buf bytes = { 0 };
	int r = load_config(project, &bytes, &document);
	if (r == -ENOENT)
		return fail(r, "there is no %s in %s", PROJECT_CONFIG, project->root);
	if (r == 0)
		r = check_config(project, &document);
	if (r < 0)
		return r;

	auto_close int state_fd = project_open_state(project);
	if (state_fd < 0)
		return state_fd;
	r = write_file(state_fd, TRUSTED_COPY, buf_text(&bytes), bytes.length, true);
	if (r < 0)
		return fail_errno(r, "cannot record the trust in %s", project->state_dir);
	*ret = take(document.object);
	return 0;
}

int trust_revoke(const struct project *project)
{
	auto_free char *path = path_join(project->state_dir, TRUSTED_COPY);
	int r = or_errno(unlink(path));

	if (r == -ENOENT)
		return fail(r, "this project's %s is not trusted", PROJECT_CONFIG);
	return r < 0 ? fail_errno(r, "cannot remove '%s'", path) : 0;
}
