/* cowl-review: the verbs that read a session or carry it out. cowl executes it with its own arguments. */
#include <locale.h>

#include "lib/base/error.h"
#include "tools/verbs/verbs.h"

static const struct verb *const verbs[] = {
	&checkpoint_verb, &rollback_verb, &revert_verb, &fork_verb,     &mount_verb,  &export_verb,
	&import_verb,     &gc_verb,       &hooks_verb,  &list_verb,     &status_verb, &diff_verb,
	&log_verb,        &turns_verb,    &blame_verb,  &summary_verb,  &review_verb, &apply_verb,
	&discard_verb,    &undo_verb,     &sync_verb,   &recover_verb,  &tie_verb,    &host_head_verb,
	&bisect_verb,     &switch_verb,   &rename_verb, &overview_verb, &note_verb,   &news_verb,
	&identify_verb,
};

static const struct verb *find_verb(const char *name)
{
	for (size_t i = 0; i < countof(verbs); i++)
		if (streq(verbs[i]->name, name))
			return verbs[i];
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
