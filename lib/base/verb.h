/* A verb and its options are a table, from which parsing, help and completions all come. */
#pragma once

#include "lib/base/strings.h"

struct option_spec {
	/* The long name, without dashes. */
	const char *name;
	char letter;
	/* What help calls the value, or NULL for a switch. */
	const char *value;
	const char *help;
};

struct given_option {
	const struct option_spec *spec;
	/* "" for a switch. */
	const char *value;
};

/* One parsed command line. Its strings point into argv. */
struct args {
	struct given_option *options;
	size_t option_count;
	/* The words that are no options; NULL follows the last. */
	char **words;
	size_t word_count;
};

struct verb {
	const char *name;
	/* What follows the options in the usage line, such as "[PATH...]"; NULL if it takes no words. */
	const char *words;
	const char *summary;
	/* Ends with { 0 }; may be NULL. Every verb also takes -s/--session, -C/--folder and -h/--help. */
	const struct option_spec *options;
	/* The first word starts a command, whose options are its own. */
	bool takes_command;
	/* Returns an exit status, or -errno after fail(). */
	int (*run)(const struct args *args);
};

#define OPTION_JSON                                                                                          \
	{                                                                                                    \
		"json", 0, NULL, "Print JSON"                                                                \
	}

bool args_has(const struct args *args, const char *name);
/* The last value given for @name, or NULL. */
const char *args_value(const struct args *args, const char *name);
void args_values(const struct args *args, const char *name, struct strings *out);

/* Parses @argv, the words after the verb; answers --help; enters the folder of -C; runs the verb.
 * Returns an exit status, or -errno after fail(). */
int verb_run(const struct verb *verb, char **argv);

/* Of @names, the one that @typed is most likely a slip for, or NULL if none is close. */
const char *nearest_name(const char *typed, const struct strings *names);
