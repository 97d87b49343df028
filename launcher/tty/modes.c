#include "launcher/tty/modes.h"

#include <sys/param.h>

#define ESCAPE '\033'

/* The private modes of CSI ? N h and l, in the order in which they are undone. */
static const struct {
	long number;
	bool normally_on;
} modes[] = {
	{ 2026 },                       /* output held back */
	{ 1049 },     { 1047 }, { 47 }, /* the alternate screen */
	{ 9 },        { 1000 }, { 1002 }, { 1003 }, { 1005 }, { 1006 }, { 1015 }, { 1016 }, /* the mouse */
	{ 1004 },     { 2031 }, { 2048 }, /* reports of focus, colours and size */
	{ 2004 },                         /* bracketed paste */
	{ 1 },                            /* cursor keys */
	{ 7, true },                      /* wrapping */
	{ 25, true },                     /* the cursor */
};

static void switch_modes(struct modes *screen, char *numbers, bool on)
{
	for (const char *number; (number = strsep(&numbers, ";"));)
		for (size_t i = 0; i < countof(modes); i++)
			if (modes[i].number == strtol(number, NULL, 10))
				screen->switched = (screen->switched & ~(1U << i)) |
						   (uint32_t)(on != modes[i].normally_on) << i;
}

static void finish_control(struct modes *screen, char *parameters, char final)
{
	if (*parameters == '?' && (final == 'h' || final == 'l')) {
		switch_modes(screen, parameters + 1, final == 'h');
	} else if (*parameters == '>' && final == 'u') {
		screen->keyboard_levels++;
	} else if (*parameters == '<' && final == 'u') {
		unsigned long popped = MAX(strtoul(parameters + 1, NULL, 10), 1);

		screen->keyboard_levels -= MIN(popped, screen->keyboard_levels);
	} else if (after_prefix(parameters, ">4") && final == 'm') {
		screen->keys_modified = streq(parameters, ">4;1") || streq(parameters, ">4;2");
	} else if (final == 'm') {
		screen->styled = parameters[strspn(parameters, "0;")];
	}
}

static void follow_sequence(struct modes *screen, char byte)
{
	if (screen->length == 0 && byte != '[') {
		if (byte == '=' || byte == '>')
			screen->keypad = byte == '=';
		screen->in_sequence = false;
	} else if (screen->length > 0 && byte >= '@' && byte <= '~') {
		screen->sequence[screen->length] = '\0';
		finish_control(screen, screen->sequence + 1, byte);
		screen->in_sequence = false;
	} else {
		screen->sequence[screen->length++] = byte;
		screen->in_sequence = screen->length < sizeof(screen->sequence);
	}
}

void modes_follow(struct modes *screen, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (bytes[i] == ESCAPE) {
			screen->in_sequence = true;
			screen->length = 0;
		} else if (screen->in_sequence) {
			follow_sequence(screen, bytes[i]);
		}
	}
}

void modes_undo(const struct modes *screen, struct buf *out)
{
	if (screen->keyboard_levels)
		buf_printf(out, "\033[<%uu", screen->keyboard_levels);
	if (screen->keys_modified)
		buf_puts(out, "\033[>4m");
	if (screen->keypad)
		buf_puts(out, "\033>");
	for (size_t i = 0; i < countof(modes); i++)
		if (screen->switched & (1U << i))
			buf_printf(out, "\033[?%ld%c", modes[i].number, modes[i].normally_on ? 'h' : 'l');
	if (screen->styled)
		buf_puts(out, "\033[m");
}
