/* Puts the layers together. They are read in the order in which they depend on one another, which is not the
 * order in which they win: the command line may name the profile. */
#include "lib/base/dead_mounts.h"
#include "lib/base/error.h"
#include "lib/policy/builder.h"
#include "lib/policy/login_rules.h"

static const struct origin built_in = { LAYER_BUILT_IN, "built-in", "/" };

int builder_init(struct builder *builder, const struct project *project)
{
	*builder = (struct builder){ .project = project, .policy = policy_new(project) };
	policy_add(builder->policy, "home", &built_in, "dotfiles");
	policy_add(builder->policy, "net", &built_in, "gate");
	policy_add(builder->policy, "terminal", &built_in, "window");
	policy_add(builder->policy, "turn-hooks", &built_in, "true");
	return places_init(&builder->places, project);
}

void builder_free(struct builder *builder)
{
	places_free(&builder->places);
	listings_free(&builder->listings);
	strings_free(&builder->profiles);
	strings_free(&builder->skipped);
	json_decref(take(builder->policy));
}

static int add_user_config(struct builder *builder)
{
	auto_free char *path = user_config_path(builder->project, "config.json");
	auto_free char *name = path_with_tilde(builder->project->home, path);
	int r = add_config_file(builder, &(struct origin){ LAYER_USER, name, builder->project->root }, path);

	if (r != -ENOENT)
		return r;
	error_clear();
	return 0;
}

static int add_command_line(struct builder *builder, const struct args *args)
{
	struct origin origin = { LAYER_COMMAND_LINE, "command line", builder->project->cwd };

	for (size_t i = 0; args && i < args->option_count; i++) {
		const struct given_option *given = &args->options[i];
		const char *name = given->spec->name;

		if (key_find(name) &&
		    add_value(builder, &origin, name, given->spec->value ? given->value : "true") < 0)
			return -EUSAGE;
	}
	return 0;
}

/* With no gate nothing can stand in for a key. The host's network gets a profile's key itself. */
static void settle_secrets(struct builder *builder)
{
	const char *net = policy_text(builder->policy, "net");

	if (streq(net, "gate"))
		return;
	entries_foreach(entry, builder->policy, "secret") {
		auto_free char *name = entry_text(entry, "value");
		auto_free char *source = entry_text(entry, "source");

		name[strcspn(name, "=")] = '\0';
		if (streq(net, "host") && entry_layer(entry) == LAYER_PROFILE)
			policy_add(builder->policy, "env", &(struct origin){ LAYER_PROFILE, source, NULL },
				   name);
	}
	policy_remove(builder->policy, "secret", LAYER_PROFILE, LAYER_PROFILE, NULL);
}

/* Whoever passes a variable by name wants its value in the jail, and not a profile's placeholder. */
static void let_variables_win(struct builder *builder)
{
	auto_rules struct rules secrets = { 0 };

	policy_rules(builder->policy, "secret", &secrets);
	entries_foreach(entry, builder->policy, "env") {
		const char *name = json_get_string(entry, "value");

		for (size_t i = 0; entry_layer(entry) > LAYER_PROFILE && i < secrets.count; i++) {
			const char *rest = after_prefix(secrets.items[i].value, name);

			if (rest && *rest == '=')
				policy_remove(builder->policy, "secret", LAYER_PROFILE, LAYER_PROFILE,
					      secrets.items[i].value);
		}
	}
}

/* ssh needs to know its hosts, and which of the agent's keys to offer. */
static int add_ssh_files(struct builder *builder)
{
	static const char *const files[] = { "~/.ssh/config", "~/.ssh/known_hosts", "~/.ssh/*.pub" };
	static const struct origin origin = { LAYER_BUILT_IN, "ssh-agent", "/" };
	int r = 0;

	for (size_t i = 0; r == 0 && policy_flag(builder->policy, "ssh-agent") && i < countof(files); i++)
		r = add_value(builder, &origin, "read", files[i]);
	return r;
}

static int add_layers(struct builder *builder, const struct args *args, const char *command)
{
	int r = add_command_line(builder, args);

	if (r == 0)
		r = add_user_config(builder);
	if (r == 0)
		r = add_project_files(builder);
	if (r == 0)
		r = add_saved(builder);
	if (r == 0)
		r = add_profiles(builder, command);
	if (r < 0)
		return r;
	settle_untrusted(builder);
	r = add_settings(builder);
	if (r == 0)
		settle_globs(builder);
	return r;
}

int policy_build(const struct project *project, const struct args *args, json_t **ret)
{
	const char *command = args && args->word_count ? args->words[0] : NULL;
	auto_builder struct builder builder = { 0 };

	auto_free char *settings = user_config_path(project, "");
	/* Going on without the user's rules could show what they hide. */
	if (path_meets_dead_mount(settings, project->home))
		return fail(-ETIMEDOUT, "cannot read your settings: '%s' is on a mount that does not answer",
			    settings);
	environment_leave_dead_mounts(project->home, project->root);

	int r = builder_init(&builder, project);
	if (r == 0)
		r = add_layers(&builder, args, command);
	if (r == 0)
		r = add_ssh_files(&builder);
	if (r == 0)
		r = add_lists(&builder);
	if (r == 0)
		r = add_visible(&builder, command);
	if (r < 0)
		return r;
	let_variables_win(&builder);
	settle_secrets(&builder);
	settle_logins(builder.policy);
	*ret = take(builder.policy);
	return 0;
}
