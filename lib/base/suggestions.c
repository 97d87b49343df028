#include "lib/base/suggestions.h"

#include <limits.h>

#include "lib/base/buf.h"
#include "lib/base/strings.h"

#define OPENING "'cowl "

static char picked[NAME_MAX + 1];

void suggestions_pick(const char *session)
{
	snprintf(picked, sizeof(picked), "%s", session);
}

static bool lacks_session(const char *command, const char *end)
{
	static const char *const verbs[] = { "allow",    "apply",   "blame",   "checkpoint", "deny",
					     "diff",     "discard", "explain", "log",        "publish",
					     "requests", "revert",  "review",  "rollback",   "shell",
					     "status",   "sync",    "turns" };
	auto_free char *verb = xstrndup(command, strcspn(command, " '"));

	if (is_among(verb, verbs))
		return !memmem(command, end - command, " -s ", strlen(" -s "));
	/* After a command's words, the option would be the command's. */
	return after_prefix(command, "run'");
}

char *suggestions_complete(const char *text)
{
	struct buf out = { 0 };

	for (const char *command, *end;
	     *picked && (command = strstr(text, OPENING)) && (end = strchr(command + 1, '\''));
	     text = end + 1) {
		buf_add(&out, text, end - text);
		if (lacks_session(command + strlen(OPENING), end))
			buf_printf(&out, " -s %s", picked);
		buf_putc(&out, '\'');
	}
	buf_puts(&out, text);
	return buf_take(&out);
}
