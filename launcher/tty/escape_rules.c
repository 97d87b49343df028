#include "launcher/tty/escape_rules.h"

#include "lib/base/strings.h"

#define DIGITS "0123456789"

static bool starts_with_any(const char *text, const char *const *starts)
{
	while (*starts && !after_prefix(text, *starts))
		starts++;
	return *starts;
}

bool escape_is_harmless(const char *sequence)
{
	/* Outside UTF-8, bytes of ordinary text would start sequences. rxvt answers "GQ" with a line break.
	 * After " G" an answer starts with a single byte, which could pass for a part of a typed character.
	 */
	return *sequence == '%' ? streq(sequence, "%G") : !streq(sequence, "G") && !streq(sequence, " G");
}

bool control_is_harmless(const char *sequence)
{
	/* Of the window's operations, only the reports of its size and the stack of titles. */
	static const char *const window[] = { "[14t", "[14;2t", "[15t", "[16t", "[18t", "[19t",
					      "[22t", "[22;",   "[23t", "[23;", NULL };
	const size_t length = strlen(sequence);
	const char before_last = sequence[length - 2];

	switch (sequence[length - 1]) {
	case 't':
		return before_last == '$' || before_last == ' ' || starts_with_any(sequence, window);
	case 'i':
		/* Prints, or saves the screen to a file. */
		return false;
	case 'y':
		/* Checksums of single cells tell what the screen showed before the run. */
		return !strchr(sequence, '*');
	default:
		return true;
	}
}

bool sequence_draws(const char *sequence)
{
	if (*sequence != '[')
		return strchr("78DEM(", *sequence);

	const char *rest = sequence + 1 + strspn(sequence + 1, DIGITS ";:");
	return strchr("@ABCDEFGHJKLMPSTXZ`abdefmrsu", *rest);
}

/* Whether no item among the first @length bytes of @list starts with @key, or all that do are @wanted. */
static bool has_only(const char *list, size_t length, char separator, const char *key, const char *wanted)
{
	for (const char *end = list + length; list < end; list++) {
		const char *next = memchr(list, separator, end - list) ?: end;

		list += strspn(list, " ");
		if (after_prefix(list, key) && (list + strlen(wanted) != next || !after_prefix(list, wanted)))
			return false;
		list = next;
	}
	return true;
}

/* iTerm2 saves a file that is not marked inline to the user's downloads. */
static bool is_inline_image(const char *arguments)
{
	const size_t length = strcspn(arguments, ":");

	return (after_prefix(arguments, "inline=") || memmem(arguments, length, ";inline=", 8)) &&
	       has_only(arguments, length, ';', "inline", "inline=1");
}

static bool command_is_harmless(const char *command, enum terminal_rights rights)
{
	/* Titles, colours, links, the pointer, the size of text, progress, marks of a prompt, parts of
	 * images. */
	static const char *const in_window[] = { "0;",
						 "1;",
						 "2;",
						 "4;",
						 "8;",
						 "9;4;",
						 "10;",
						 "11;",
						 "12;",
						 "17;",
						 "19;",
						 "21;",
						 "22;",
						 "66;",
						 "104;",
						 "110;",
						 "111;",
						 "112;",
						 "1337;FilePart=",
						 NULL };
	static const char *const whole[] = { "104",
					     "110",
					     "111",
					     "112",
					     "117",
					     "119",
					     "9;4",
					     "133;A",
					     "133;B",
					     "133;C",
					     "133;D",
					     "1337;FileEnd",
					     "1337;ReportCellSize" };
	static const char *const on_desktop[] = { "7;", "99;", "777;notify;", NULL };
	const char *image =
		after_prefix(command, "1337;File=") ?: after_prefix(command, "1337;MultipartFile=");
	const char *message = after_prefix(command, "9;");
	const char *status = after_prefix(command, "133;D;");

	if (is_among(command, whole) || starts_with_any(command, in_window) ||
	    (image && is_inline_image(image)) || (status && !status[strspn(status, DIGITS)]))
		return true;
	/* After "9;", a number selects one of ConEmu's commands, which can start programs. */
	return rights >= TERMINAL_DESKTOP &&
	       (starts_with_any(command, on_desktop) || (message && !strspn(message, DIGITS)) ||
		string_sets_clipboard(command - 1));
}

/* Sixel images, synchronized output, and questions about the terminal. Some terminals repeat a question in
 * their answer, which arrives as typed keys, so those hold nothing but what a question needs. */
static bool device_control_is_harmless(const char *text)
{
	static const char *const settings[] = { "m", "r", "s", " q", "\"q", "\"p" };
	const char *names = after_prefix(text, "+q");
	const char *setting = after_prefix(text, "$q");

	if (setting && is_among(setting, settings))
		return true;
	return text[strspn(text, DIGITS ";")] == 'q' || streq(text, "=1s") || streq(text, "=2s") ||
	       (names && !names[strspn(names, DIGITS "abcdefABCDEF;")]);
}

bool string_is_harmless(const char *sequence, enum terminal_rights rights)
{
	if (rights == TERMINAL_DRAWING)
		return false;
	if (*sequence == ']')
		return command_is_harmless(sequence + 1, rights);
	if (*sequence == 'P')
		return device_control_is_harmless(sequence + 1);

	/* A kitty image that does not come with its data is a file of the host, which the terminal reads and
	 * may delete. */
	const char *keys = after_prefix(sequence, "_G");
	return keys && has_only(keys, strcspn(keys, ";"), ',', "t", "t=d");
}

bool string_sets_clipboard(const char *sequence)
{
	return after_prefix(sequence, "]52;") && !strchr(sequence, '?');
}
