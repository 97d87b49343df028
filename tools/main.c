/* cowl-review: the verbs that read a session or carry it out. cowl executes it with its own arguments. */
#include <locale.h>

#include "lib/base/error.h"
#include "tools/verbs.h"

static const struct verb *find_verb(const char *name)
{
	const struct verb *const *const groups[] = { show_verbs, apply_verbs, history_verbs };

	for (size_t i = 0; i < countof(groups); i++)
		for (const struct verb *const *verb = groups[i]; *verb; verb++)
			if (streq((*verb)->name, name))
				return *verb;
	return NULL;
}

int main(int argc, char **argv)
{
	const struct verb *verb = argc > 1 ? find_verb(argv[1]) : NULL;

	if (!verb)
		return error_report(fail(-EUSAGE, "cowl-review is a part of cowl; see 'cowl help'"));
	setlocale(LC_CTYPE, "");

	int r = verb_run(verb, argv + 2);
	if (r >= 0 && fflush(stdout) == EOF && errno != EPIPE)
		r = fail_errno(last_error(), "cannot write the output");
	return r < 0 ? error_report(r) : r;
}
