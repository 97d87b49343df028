/* Reads a project's .cowl.json and ignore files into the policy, and keeps the record of `cowl trust`. These
 * files may come from a stranger or from an agent's applied change, so without that trust they can only
 * tighten. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/builder.h"
#include "lib/policy/glob.h"
#include "lib/policy/ignore_file.h"
#include "lib/policy/trust.h"

/* In the project's state folder, which no jail can see: a copy of what was accepted. */
#define TRUSTED_COPY "trusted"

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
	builder->was_trusted = read_file(AT_FDCWD, copy_path, 2 * CONFIG_MAX_BYTES + 1, &copy) == 0;
	builder->untrusted = !builder->was_trusted || !buf_equal(&copy, &bytes);
	r = add_document(builder, &(struct origin){ LAYER_PROJECT, PROJECT_CONFIG, project->root },
			 &document);
	builder->untrusted = false;
	return r;
}

static int unless_missing(int result)
{
	if (result != -ENOENT)
		return result;
	error_clear();
	return 0;
}

/* Whoever runs in a subfolder expects the file that they see there to hold. `cowl trust` never covers it. */
static int add_subfolder_configs(struct builder *builder, const char *folder)
{
	const char *relative = path_below(folder, builder->project->root);
	if (!relative || !*relative)
		return 0;

	auto_free char *parent = path_parent(folder);
	auto_free char *path = path_join(folder, PROJECT_CONFIG);
	auto_free char *source = path_join(relative, PROJECT_CONFIG);
	int r = add_subfolder_configs(builder, parent);

	builder->untrusted = true;
	if (r == 0)
		r = unless_missing(
			add_config_file(builder, &(struct origin){ LAYER_PROJECT, source, folder }, path));
	builder->untrusted = false;
	return r;
}

int add_project_files(struct builder *builder)
{
	const struct project *project = builder->project;
	auto_json json_t *lines = json_array();
	int r = unless_missing(add_config(builder));

	if (r == 0)
		r = add_subfolder_configs(builder, project->cwd);
	for (size_t i = 0; r == 0 && i < IGNORE_FILE_COUNT; i++) {
		const char *name = ignore_file_names[i];

		r = unless_missing(ignore_file_read(project->home, project->root, name, name, lines));
	}
	array_foreach(line, lines)
		policy_insert(builder->policy, "ignore", line);
	return r;
}

static void drop_looser_values(struct builder *builder, const struct option_spec *key)
{
	json_t *entries = policy_entries(builder->policy, key->name);

	for (size_t i = 0; i < json_array_size(entries);) {
		const json_t *entry = json_array_get(entries, i);
		const char *below = i ? json_get_string(json_array_get(entries, i - 1), "value") : NULL;

		if (!json_object_get(entry, "untrusted") ||
		    key_is_as_tight(key, json_get_string(entry, "value"), below)) {
			i++;
			continue;
		}
		strings_add(&builder->skipped, key->name);
		json_array_remove(entries, i);
	}
}

void settle_untrusted(struct builder *builder)
{
	auto_buf struct buf names = { 0 };

	for (const struct option_spec *key = NULL; (key = key_next(key));)
		if (!key_is_list(key))
			drop_looser_values(builder, key);
	strings_sort_unique(&builder->skipped);
	strings_foreach(name, &builder->skipped)
		buf_printf(&names, "%s'%s'", names.length ? ", " : "", *name);
	if (names.length)
		notice("warning: skipping %s in %s, which %s; read it, then run 'cowl trust'",
		       buf_text(&names), PROJECT_CONFIG,
		       builder->was_trusted ? "has changed since you trusted it" : "you have not trusted");
}

static int check_config(const struct project *project, const struct config_document *document)
{
	struct origin origin = { LAYER_PROJECT, PROJECT_CONFIG, project->root };
	auto_builder struct builder builder = { 0 };
	int r = builder_init(&builder, project);

	if (r == 0)
		r = add_document(&builder, &origin, document);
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
