#include "lib/base/verb.h"

#include <sys/param.h>

#include "lib/base/buf.h"
#include "lib/base/error.h"

static const struct option_spec common_options[] = {
	{ "session", 's', "NAME", "Use this session instead of the current one" },
	{ "folder", 'C', "DIR", "Start from this folder" },
	{ "help", 'h', NULL, "Show this help" },
	{ 0 },
};

/* Steps through the verb's own options and then the common ones, starting from NULL. */
static const struct option_spec *next_option(const struct verb *verb, const struct option_spec *spec)
{
	spec = spec ? spec + 1 : verb->options;
	if (spec && spec->name)
		return spec;
	return spec == &common_options[countof(common_options) - 1] ? NULL : common_options;
}

const char *args_value(const struct args *args, const char *name)
{
	for (size_t i = args->option_count; i-- > 0;)
		if (streq(args->options[i].spec->name, name))
			return args->options[i].value;
	return NULL;
}

bool args_has(const struct args *args, const char *name)
{
	return args_value(args, name);
}

void args_values(const struct args *args, const char *name, struct strings *out)
{
	for (size_t i = 0; i < args->option_count; i++)
		if (streq(args->options[i].spec->name, name))
			strings_add(out, args->options[i].value);
}

/* A swap of two neighbours is the commonest slip, and counts as one edit. */
static size_t edit_distance(const char *a, const char *b)
{
	const size_t rows = strnlen(a, 256) + 1;
	const size_t width = strnlen(b, 256) + 1;
	auto_free size_t *table = xalloc(rows * width * sizeof(size_t));

	for (size_t i = 0; i < rows; i++) {
		for (size_t j = 0; j < width; j++) {
			size_t *cell = &table[i * width + j];

			*cell = i + j;
			if (i && j)
				*cell = MIN(*(cell - width - 1) + (a[i - 1] != b[j - 1]),
					    MIN(*(cell - width), *(cell - 1)) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				*cell = MIN(*cell, *(cell - 2 * width - 2) + 1);
		}
	}
	return table[rows * width - 1];
}

const char *nearest_name(const char *typed, const struct strings *names)
{
	const char *nearest = NULL;
	size_t best = MIN(strlen(typed) / 2, 3) + 1;

	strings_foreach(name, names) {
		size_t distance = edit_distance(typed, *name);

		if (distance < best) {
			best = distance;
			nearest = *name;
		}
	}
	return nearest;
}

static int refuse_option(const struct verb *verb, const char *dashes, const char *typed)
{
	auto_strings struct strings names = { 0 };

	for (const struct option_spec *spec = NULL; (spec = next_option(verb, spec));)
		strings_add(&names, spec->name);

	const char *nearest = nearest_name(typed, &names);
	int r = fail(-EUSAGE, "'cowl %s' has no option '%s%s'", verb->name, dashes, typed);
	if (nearest)
		hint("did you mean '--%s'?", nearest);
	hint("'cowl help %s' lists its options", verb->name);
	return r;
}

/* Taking only the last of two would act on what the user may not have meant, without a word. */
static int refuse_second_value(const struct args *args, const struct option_spec *spec, const char *value)
{
	static const char *const single[] = { "NAME", "SESSION", "POINT", "TURN", "DIR", "FILE" };
	const char *earlier = args_value(args, spec->name);

	if (spec->value && earlier && is_among(spec->value, single) && !streq(earlier, value))
		return fail(-EUSAGE, "'--%s' takes one value, but got '%s' and '%s'", spec->name, earlier,
			    value);
	return 0;
}

static const struct option_spec *find_option(const struct verb *verb, const char *name)
{
	const struct option_spec *spec = NULL;

	while ((spec = next_option(verb, spec)) && !streq(spec->name, name))
		;
	return spec;
}

/* Takes the value from @attached, else from the next word. */
static int add_option(struct args *args, const struct option_spec *spec, const char *attached, char ***next)
{
	if (!spec->value && attached)
		return fail(-EUSAGE, "'--%s' takes no value", spec->name);
	if (spec->value && !attached && !(attached = *(*next)++))
		return fail(-EUSAGE, "'--%s' needs a value: %s", spec->name, spec->value);
	if (refuse_second_value(args, spec, attached ?: "") < 0)
		return -EUSAGE;
	*array_push(args->options, args->option_count) =
		(struct given_option){ spec, attached ? attached : "" };
	return 0;
}

static int parse_long(const struct verb *verb, struct args *args, const char *word, char ***next)
{
	const char *equals = strchrnul(word, '=');
	auto_free char *name = xstrndup(word, equals - word);
	const struct option_spec *spec = find_option(verb, name);

	return spec ? add_option(args, spec, *equals ? equals + 1 : NULL, next)
		    : refuse_option(verb, "--", name);
}

static int parse_letters(const struct verb *verb, struct args *args, const char *letters, char ***next)
{
	for (; *letters; letters++) {
		const struct option_spec *spec = NULL;

		while ((spec = next_option(verb, spec)) && spec->letter != *letters)
			;
		if (!spec)
			return refuse_option(verb, "-", letters);

		int r = add_option(args, spec, spec->value && letters[1] ? letters + 1 : NULL, next);
		if (r < 0 || spec->value)
			return r;
	}
	return 0;
}

static int parse(const struct verb *verb, char **next, struct args *args)
{
	bool options_ended = false;
	int r = 0;

	while (r == 0 && *next) {
		char *word = *next++;

		if (options_ended || word[0] != '-' || !word[1]) {
			*array_push(args->words, args->word_count) = word;
			options_ended |= verb->takes_command;
		} else if (streq(word, "--")) {
			options_ended = true;
		} else if (word[1] == '-') {
			r = parse_long(verb, args, word + 2, &next);
		} else {
			r = parse_letters(verb, args, word + 1, &next);
		}
	}
	*array_push(args->words, args->word_count) = NULL;
	args->word_count--;
	if (r == 0 && args->word_count && !verb->words)
		return fail(-EUSAGE, "'cowl %s' takes no argument, but got '%s'", verb->name, args->words[0]);
	return r;
}

static void verb_print_help(const struct verb *verb, FILE *out)
{
	fprintf(out, "usage: cowl %s [OPTIONS]%s%s\n\n%s\n\n", verb->name, verb->words ? " " : "",
		verb->words ? verb->words : "", verb->summary);
	for (const struct option_spec *spec = NULL; (spec = next_option(verb, spec));) {
		auto_buf struct buf usage = { 0 };

		/* A verb may have its own form of a common option. */
		if (find_option(verb, spec->name) != spec)
			continue;
		if (spec->letter)
			buf_printf(&usage, "-%c, ", spec->letter);
		buf_printf(&usage, "%s--%s", spec->letter ? "" : "    ", spec->name);
		if (spec->value)
			buf_printf(&usage, " %s", spec->value);
		fprintf(out, "  %-28s  %s\n", usage.data, spec->help);
	}
}

static void args_free(struct args *args)
{
	free(args->options);
	free(args->words);
}

int verb_run(const struct verb *verb, char **argv)
{
	auto_with(args_free) struct args args = { 0 };
	int r = parse(verb, argv, &args);

	if (r < 0)
		return r;
	if (args_has(&args, "help")) {
		verb_print_help(verb, stdout);
		return EXIT_DONE;
	}

	const char *folder = args_value(&args, "folder");
	if (folder && chdir(folder) < 0)
		return fail_errno(last_error(), "cannot start from '%s'", folder);
	return verb->run(&args);
}
