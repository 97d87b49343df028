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

/* Bits for the first rows of that table. */
#define OUTPUT_HELD 0x1U
#define ALTERNATE_SCREEN 0xeU

static void switch_modes(struct modes *screen, char *numbers, bool on)
{
	for (const char *number; (number = strsep(&numbers, ";"));)
		for (size_t i = 0; i < countof(modes); i++)
			if (modes[i].number == strtol(number, NULL, 10))
				screen->switched = (screen->switched & ~(1U << i)) |
						   (uint32_t)(on != modes[i].normally_on) << i;
}

bool modes_on_alternate_screen(const struct modes *screen)
{
	return screen->switched & ALTERNATE_SCREEN;
}

/* "> FLAGS u" pushes, "< COUNT u" pops, and "= FLAGS ; HOW u" sets all, adds some or takes some away. */
static void change_keyboard(struct keyboard_stack *stack, const char *parameters)
{
	char *rest;
	const unsigned number = strtoul(parameters + 1, &rest, 10);
	unsigned *flags = &stack->flags[stack->levels];

	if (*parameters == '>') {
		stack->levels = MIN(stack->levels + 1, MODES_KEYBOARD_LEVELS);
		stack->flags[stack->levels] = number;
	} else if (*parameters == '<') {
		stack->levels -= MIN(MAX(number, 1), stack->levels);
	} else if (*parameters == '=') {
		*flags = streq(rest, ";2") ? *flags | number : streq(rest, ";3") ? *flags & ~number : number;
	}
}

static void finish_control(struct modes *screen, char *parameters, char final)
{
	const bool is_plain = !parameters[strspn(parameters, "0123456789;:")];

	if (*parameters == '?' && (final == 'h' || final == 'l'))
		switch_modes(screen, parameters + 1, final == 'h');
	else if (*parameters && final == 'u')
		change_keyboard(&screen->keyboards[modes_on_alternate_screen(screen)], parameters);
	else if (after_prefix(parameters, ">4") && final == 'm')
		screen->keys_modified = parameters[2] == ';' ? strtoul(parameters + 3, NULL, 10) : 0;
	else if (has_suffix(parameters, " ") && final == 'q')
		screen->cursor_shape = strtoul(parameters, NULL, 10);
	else if (is_plain && final == 'r')
		screen->has_margins = parameters[strspn(parameters, "0;")];
	else if (is_plain && final == 'm')
		screen->styled = parameters[strspn(parameters, "0;")];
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

static void undo_keyboard(const struct keyboard_stack *stack, struct buf *out)
{
	if (stack->levels)
		buf_printf(out, "\033[<%uu", stack->levels);
	if (stack->flags[0])
		buf_puts(out, "\033[=0u");
}

static void redo_keyboard(const struct keyboard_stack *stack, struct buf *out)
{
	for (unsigned level = !stack->flags[0]; level <= stack->levels; level++)
		buf_printf(out, "\033[%c%uu", level ? '>' : '=', stack->flags[level]);
}

static void write_modes(uint32_t switched, bool to_normal, struct buf *out)
{
	for (size_t i = 0; i < countof(modes); i++)
		if (switched & (1U << i))
			buf_printf(out, "\033[?%ld%c", modes[i].number,
				   modes[i].normally_on == to_normal ? 'h' : 'l');
}

void modes_undo(const struct modes *screen, struct buf *out)
{
	/* Setting the margins moves the cursor. */
	if (screen->has_margins)
		buf_puts(out, modes_on_alternate_screen(screen) ? "\033[r" : "\0337\033[r\0338");
	undo_keyboard(&screen->keyboards[modes_on_alternate_screen(screen)], out);
	if (screen->keys_modified)
		buf_puts(out, "\033[>4m");
	if (screen->keypad)
		buf_puts(out, "\033>");
	write_modes(screen->switched, true, out);
	if (modes_on_alternate_screen(screen))
		undo_keyboard(&screen->keyboards[0], out);
	if (screen->cursor_shape)
		buf_puts(out, "\033[0 q");
	if (screen->styled)
		buf_puts(out, "\033[m");
}

void modes_redo(const struct modes *screen, struct buf *out)
{
	redo_keyboard(&screen->keyboards[0], out);
	write_modes(screen->switched & ~OUTPUT_HELD, false, out);
	if (modes_on_alternate_screen(screen))
		redo_keyboard(&screen->keyboards[1], out);
	if (screen->keys_modified)
		buf_printf(out, "\033[>4;%um", screen->keys_modified);
	if (screen->keypad)
		buf_puts(out, "\033=");
	if (screen->cursor_shape)
		buf_printf(out, "\033[%u q", screen->cursor_shape);
}
