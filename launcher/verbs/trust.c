/* `cowl trust`: records that the user accepts the project's .cowl.json as it is now, or withdraws that. */
#include "lib/policy/trust.h"

#include "launcher/verbs/verbs.h"
#include "lib/base/error.h"
#include "lib/policy/keys.h"

static const struct option_spec options[] = {
	{ "revoke", 0, NULL, "Take the trust back" },
	{ 0 },
};

/* What was accepted, in a form that comments and control characters cannot disguise. */
static void print_loosening_keys(json_t *config)
{
	const char *name;
	json_t *value;

	json_object_foreach(config, name, value) {
		const struct option_spec *key = key_find(name);

		if (key && !key_only_tightens(key)) {
			printf("  %-15s ", name);
			json_print_line(stdout, value);
		}
	}
}

static int trust(const struct args *args)
{
	auto_project struct project project = { 0 };
	auto_json json_t *config = NULL;
	int r = project_find(&project);

	if (r == 0)
		r = args_has(args, "revoke") ? trust_revoke(&project) : trust_accept(&project, &config);
	if (r < 0)
		return r;
	printf(config ? "Trusted %s, until it changes.\n" : "%s can now only tighten the jail.\n",
	       PROJECT_CONFIG);
	print_loosening_keys(config);
	return EXIT_DONE;
}

const struct verb trust_verb = {
	.name = "trust",
	.summary = "Accept the project's " PROJECT_CONFIG " as it is now",
	.options = options,
	.run = trust,
};
