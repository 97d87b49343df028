#include "lib/base/error.h"

#include "lib/base/escape.h"
#include "lib/base/suggestions.h"

static _Thread_local char message[2048];
static _Thread_local char hints[2048];

void error_describe(int error, const char *format, ...)
{
	/* The arguments may include the description that is being replaced. */
	auto_free char *text = xformat_rest(format, format);

	snprintf(message, sizeof(message), "%s%s%s", text, error ? ": " : "", error ? strerror(-error) : "");
	hints[0] = '\0';
}

void hint(const char *format, ...)
{
	size_t used = strlen(hints);
	auto_free char *completed = suggestions_complete(format);
	auto_free char *text = xformat_rest(format, completed);
	auto_free char *safe = escape_line(text);

	snprintf(hints + used, sizeof(hints) - used, "%s\n", safe);
}

const char *error_message(int error)
{
	return message[0] ? message : strerror(-error);
}

const char *error_hints(void)
{
	return hints;
}

void error_clear(void)
{
	message[0] = hints[0] = '\0';
}

int error_report(int error)
{
	char *rest = hints;

	fflush(stdout);
	notice("%s", error_message(error));
	for (char *line; (line = strsep(&rest, "\n"));)
		if (*line)
			fprintf(stderr, "hint: %s\n", line);
	error_clear();
	if (error == -EUSAGE)
		return EXIT_USAGE;
	return error == -EDECISION ? EXIT_DECISION : EXIT_FAILED;
}

void notice(const char *format, ...)
{
	auto_free char *completed = suggestions_complete(format);
	auto_free char *text = xformat_rest(format, completed);
	auto_free char *safe = escape_line(text);

	fprintf(stderr, "cowl: %s\n", safe);
}
