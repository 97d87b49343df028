/* `cowl request`: the jail can put a question, and only the user's answer changes the policy. */
#include "launcher/inside/response.h"
#include "lib/ask/ask.h"
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/policy/hosts.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_*@:[]"
#define MAX_HOST 260

/* NULL if @target is neither a path nor a host. */
static char *subject_of(const struct project *project, const char *target)
{
	const char *in_home = path_below(target, "~");

	if (in_home || target[0] == '/')
		return path_absolute(project->home, in_home ? in_home : target);
	/* The advice puts it in quotes. */
	if (is_request_rule(target))
		return strchr(target, '\'') ? NULL : xstrdup(target);
	if (target[0] == '-' || target[strspn(target, HOST_CHARACTERS)] || strlen(target) > MAX_HOST)
		return NULL;
	return xstrdup(target);
}

int question_ask(const struct session *session, const char *target, const char *reason)
{
	auto_free char *subject = subject_of(session->project, target);

	if (!subject)
		return fail(
			-EUSAGE,
			"'%s' is neither [METHODS ]HOST[:PORT][/GLOB] nor a path that starts with /, ./ or ~",
			target);

	const struct question question = { .kind = QUESTION_REQUEST, .subject = subject, .reason = reason };
	if (ask(session, &question) != ANSWER_NO) {
		notice("the user allowed '%s'", subject);
		return EXIT_DONE;
	}

	const char *quote = is_request_rule(subject) ? "'" : "";
	int r = fail(-EACCES, "'%s' was not allowed: the user said no, or was not there to answer", subject);
	hint("tell the user why you need it; outside the jail, 'cowl allow -s %s %s%s%s' grants it",
	     session->name, quote, subject, quote);
	return r;
}
