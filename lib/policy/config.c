/* Reads configuration files and profiles, which have the same keys, into the policy that build.c puts
 * together. */

#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/builder.h"
#include "lib/policy/cursor.h"

#define PROFILE_MAX_COUNT 32

static int refuse_key(const char *name)
{
	auto_strings struct strings names = { 0 };

	for (const struct option_spec *key = NULL; (key = key_next(key));)
		strings_add(&names, key->name);

	const char *nearest = nearest_name(name, &names);
	if (nearest)
		return fail(-EINVAL, "unknown key '%s'; did you mean '%s'?", name, nearest);

	int r = fail(-EINVAL, "unknown key '%s'", name);
	if (streq(name, "filesystem") || streq(name, "network"))
		hint("this looks like an srt file; pass it with --settings");
	hint("the keys are the long options of 'cowl help run'; 'cowl explain --schema' lists all");
	return r;
}

/* @value as a command line would have it; NULL if it is not of the key's type. */
static char *value_text(const struct option_spec *key, const json_t *value)
{
	enum value_kind kind = key_kind(key);

	if (kind == VALUE_SWITCH)
		return json_is_boolean(value) ? xstrdup(json_is_true(value) ? "true" : "false") : NULL;
	if (kind != VALUE_PORT && kind != VALUE_PORT_PAIR && kind != VALUE_SIZE && kind != VALUE_COUNT &&
	    kind != VALUE_TIME)
		return xstrdup_or_null(json_string_value(value));
	if (json_is_integer(value))
		return xformat("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	if (json_is_real(value))
		return xformat("%.15g", json_real_value(value));
	return xstrdup_or_null(json_string_value(value));
}

static bool names_variable(const char *text)
{
	for (; *text; text++) {
		if (*text == '$')
			return true;
		text += *text == '\\' && text[1];
	}
	return false;
}

static int add_named_profile(struct builder *builder, const char *name, bool skip_users);

/* They are read as if the file had their keys. Choosing them would drop the profile that holds otherwise. */
static int add_untrusted_profiles(struct builder *builder, const char *text)
{
	auto_strings struct strings names = { 0 };
	auto_strings struct strings skipped = builder->skipped;
	auto_strings struct strings read_before = builder->profiles;
	int r = 0;

	builder->skipped = builder->profiles = (struct strings){ 0 };
	strings_split(&names, text, ",");
	for (size_t i = 0; r == 0 && i < names.count; i++)
		r = streq(names.items[i], "none") ? -ENOENT
						  : add_named_profile(builder, names.items[i], false);
	if (r < 0 || builder->skipped.count)
		strings_add(&skipped, "profile");
	error_clear();
	strings_free(&builder->skipped);
	strings_free(&builder->profiles);
	builder->skipped = skipped;
	builder->profiles = read_before;
	skipped = read_before = (struct strings){ 0 };
	return 0;
}

static int add_untrusted(struct builder *builder, const struct origin *origin, const struct option_spec *key,
			 const char *text)
{
	bool restricts = key_only_tightens(key) || streq(key->name, "ask");

	if (streq(key->name, "profile"))
		return add_untrusted_profiles(builder, text);
	if (streq(key->name, "description") || streq(key->name, "extends"))
		return 0;
	/* A variable's value, which may be a key, would become part of a rule that the jail can ask about. */
	if (key_is_list(key) ? !restricts || names_variable(text) : key_kind(key) == VALUE_FILE) {
		strings_add(&builder->skipped, restricts ? text : key->name);
		return 0;
	}
	if (restricts)
		return add_value(builder, origin, key->name, text);

	int r = add_value(builder, origin, key->name, text);
	json_t *added = NULL;
	entries_foreach(entry, builder->policy, key->name)
		added = entry_layer(entry) == origin->layer ? entry : added;
	if (r == 0)
		json_object_set_new(added, "untrusted", json_true());
	return r;
}

static int add_one(struct builder *builder, const struct origin *origin, const struct option_spec *key,
		   const json_t *value)
{
	auto_free char *text = value_text(key, value);

	if (text)
		return builder->untrusted ? add_untrusted(builder, origin, key, text)
					  : add_value(builder, origin, key->name, text);
	if (!key->value)
		return fail(-EINVAL, "'%s' takes true or false, without quotes", key->name);
	return fail(-EINVAL, "'%s' takes %s\"%s\"%s", key->name, key_is_list(key) ? "a list: [" : "",
		    key->value, key_is_list(key) ? ", ...]" : "");
}

static int add_member(struct builder *builder, const struct origin *origin, const char *name, json_t *value)
{
	const struct option_spec *key = key_find(name);

	if (!key)
		return streq(name, "$schema") ? 0 : refuse_key(name);
	if (builder->profile && streq(name, "profile"))
		return fail(-EINVAL, "a profile builds on another with 'extends', not 'profile'");
	if (!key_is_list(key) || !json_is_array(value))
		return add_one(builder, origin, key, value);
	array_foreach(item, value) {
		int r = add_one(builder, origin, key, item);
		if (r < 0)
			return r;
	}
	return 0;
}

int add_document(struct builder *builder, const struct origin *origin, const struct config_document *document)
{
	const char *name;
	json_t *value;

	json_object_foreach(document->object, name, value) {
		int r = add_member(builder, origin, name, value);
		if (r < 0)
			return document_fail(document, name, r);
	}
	return 0;
}

static int load(const char *path, const char *name, struct config_document *ret)
{
	auto_buf struct buf bytes = { 0 };
	int r = config_read(path, name, &bytes);

	return r < 0 ? r : document_parse(name, &bytes, ret);
}

int add_config_file(struct builder *builder, const struct origin *origin, const char *path)
{
	auto_document struct config_document document = { 0 };
	int r = load(path, origin->source, &document);

	return r < 0 ? r : add_document(builder, origin, &document);
}

int add_settings(struct builder *builder)
{
	auto_free char *path = entry_text(policy_last(builder->policy, "settings"), "value");
	if (!path)
		return 0;

	auto_free char *name = path_with_tilde(builder->project->home, path);
	auto_document struct config_document document = { 0 };
	int r = load(path, name, &document);
	return r < 0 ? r : add_srt_document(builder, &document);
}

char *user_config_path(const struct project *project, const char *name)
{
	auto_free char *folder = project_config_home(project);

	return xformat("%s/cowl/%s", folder, name);
}

static char *profile_folder(const struct project *project, bool shipped)
{
	return shipped ? install_data("profiles") : user_config_path(project, "profiles");
}

/* The user's profile comes first. One that extends its own name thus reaches cowl's. NULL if none is left. */
static char *find_profile(const struct builder *builder, const char *name, bool skip_users, bool *ret_shipped)
{
	for (int shipped = skip_users; shipped <= 1; shipped++) {
		auto_free char *folder = profile_folder(builder->project, shipped);
		auto_free char *path = xformat("%s/%s.json", folder, name);
		struct stat st;

		*ret_shipped = shipped;
		if (name_is_valid(name) && lstat(path, &st) == 0)
			return take(path);
	}
	return NULL;
}

static int refuse_profile(const struct builder *builder, const char *name)
{
	auto_strings struct strings names = { 0 };
	auto_buf struct buf all = { 0 };

	for (int shipped = 0; shipped <= 1; shipped++) {
		auto_free char *folder = profile_folder(builder->project, shipped);

		(void)list_folder(AT_FDCWD, folder, &names);
	}
	strings_foreach(file, &names)
		(*file)[has_suffix(*file, ".json") ? strlen(*file) - strlen(".json") : 0] = '\0';
	strings_sort_unique(&names);
	strings_foreach(known, &names)
		buf_printf(&all, "%s%s", all.length ? ", " : "", *known);

	const char *nearest = nearest_name(name, &names);
	int r = fail(-EINVAL, "there is no profile '%s'", name);
	if (nearest && *nearest)
		hint("did you mean '%s'?", nearest);
	hint("the profiles are %s", buf_text(&all));
	return r;
}

static int add_bases(struct builder *builder, const struct config_document *document, const char *own_name,
		     bool shipped)
{
	json_t *extends = json_object_get(document->object, "extends");
	auto_json json_t *bases = json_is_array(extends) ? json_incref(extends) : json_pack("[O*]", extends);

	array_foreach(base, bases) {
		const char *name = json_string_value(base);
		int r = name ? add_named_profile(builder, name, !shipped && streq(name, own_name)) : 0;

		if (r < 0)
			return document_fail(document, "extends", r);
	}
	return 0;
}

/* Each is read once, after those it extends, which also ends a circle. */
static int add_profile(struct builder *builder, const char *name, const char *path, bool shipped)
{
	if (strings_has(&builder->profiles, path))
		return 0;
	if (builder->profiles.count == PROFILE_MAX_COUNT)
		return fail(-EINVAL, "more than the limit of %d profiles extend one another",
			    PROFILE_MAX_COUNT);
	strings_add(&builder->profiles, path);

	auto_free char *file = path_with_tilde(builder->project->home, path);
	auto_free char *source = shipped ? xformat("profile %s", name) : xstrdup(file);
	struct origin origin = { builder->untrusted ? LAYER_PROJECT : LAYER_PROFILE, source,
				 builder->project->root };
	auto_document struct config_document document = { 0 };
	int r = load(path, file, &document);
	if (r == 0)
		r = add_bases(builder, &document, name, shipped);
	if (r < 0)
		return r;
	builder->profile = name;
	builder->shipped = shipped;
	r = add_document(builder, &origin, &document);
	builder->profile = NULL;
	builder->shipped = false;
	return r;
}

static int add_named_profile(struct builder *builder, const char *name, bool skip_users)
{
	bool shipped;
	auto_free char *path = find_profile(builder, name, skip_users, &shipped);

	return path ? add_profile(builder, name, path, shipped) : refuse_profile(builder, name);
}

/* "pip3.12" is pip. */
static int add_profile_of_command(struct builder *builder, const char *command)
{
	auto_free char *name = xstrdup(path_name(command));
	bool shipped;
	auto_free char *path = find_profile(builder, name, false, &shipped);

	/* Cursor's command has the name of the profile that all agents build on. */
	if (path && shipped && streq(name, "agent") &&
	    (!strchr(command, '/') || is_link_to_cursor(command))) {
		free(take(name));
		free(take(path));
		name = xstrdup(CURSOR_PROFILE);
		path = find_profile(builder, name, false, &shipped);
	}
	for (size_t length = strlen(name); !path && length > 1 && strchr("0123456789.", name[length - 1]);) {
		name[--length] = '\0';
		path = find_profile(builder, name, false, &shipped);
	}
	if (!path)
		return 0;
	policy_add(builder->policy, "profile", &(struct origin){ LAYER_BUILT_IN, "the command's name", NULL },
		   name);
	return add_profile(builder, name, path, shipped);
}

int add_profiles(struct builder *builder, const char *command)
{
	const char *chosen = policy_text(builder->policy, "profile");
	if (!chosen)
		return command ? add_profile_of_command(builder, command) : 0;

	/* Only a command line may name a file: `cowl trust` would not cover its content. */
	bool takes_files = entry_layer(policy_last(builder->policy, "profile")) == LAYER_COMMAND_LINE;
	auto_strings struct strings names = { 0 };
	int r = 0;

	strings_split(&names, chosen, ",");
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		const char *name = names.items[i];
		auto_free char *path = path_absolute(builder->project->cwd, name);

		if (takes_files && (strchr(name, '/') || has_suffix(name, ".json")))
			r = add_profile(builder, name, path, false);
		else if (!streq(name, "none"))
			r = add_named_profile(builder, name, false);
	}
	return r;
}
