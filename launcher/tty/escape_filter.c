#include "launcher/tty/escape_filter.h"

#include "launcher/tty/escape_rules.h"

#define BELL '\a'
#define CANCEL '\030'
#define SUBSTITUTE '\032'
#define ESCAPE '\033'
#define DELETE '\177'

#define MAX_CONTROL_BYTES 512
/* An image may come as one string. */
#define MAX_STRING_BYTES (64UL * 1024 * 1024)
/* tmux hands what follows to the terminal that it runs in. Escapes in it are doubled. */
#define TMUX_WRAPPER "Ptmux;"
#define MAX_WRAPPERS 2
#define MAX_COPIED_BYTES (4UL * 1024 * 1024)

enum terminal_rights terminal_rights_named(const char *name)
{
	return streq(name ?: "", "all")       ? TERMINAL_ALL
	       : streq(name ?: "", "desktop") ? TERMINAL_DESKTOP
					      : TERMINAL_WINDOW;
}

void escape_filter_free(struct escape_filter *filter)
{
	buf_free(&filter->held);
	buf_free(&filter->copied);
}

static void enter(struct escape_filter *filter, enum escape_state state)
{
	filter->state = state;
	filter->too_long = false;
	if (filter->held.length)
		buf_resize(&filter->held, 0);
}

static void hold(struct escape_filter *filter, char byte, size_t limit)
{
	filter->too_long |= filter->held.length >= limit;
	if (!filter->too_long)
		buf_putc(&filter->held, byte);
}

/* These bytes, alone or as the character of the same number, mean "ESC [", "ESC ]" and so on. */
static bool is_high_control(char byte)
{
	return ((unsigned char)byte & 0xe0) == 0x80;
}

static bool continues_character(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

/* The length of the UTF-8 character that starts with @byte; 1 if none does. */
static size_t character_length(char byte)
{
	unsigned char lead = byte;

	return lead < 0xc2 || lead > 0xf4 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

/* Appends one character, or the bytes of a broken one, unless a terminal could take them for a control. */
static void put_character(const char *bytes, size_t length, struct buf *out)
{
	const unsigned char lead = bytes[0];
	/* After these the low values would be a control, or a longer spelling of a shorter character. */
	const bool is_whole = length > 1 && length == character_length(bytes[0]) &&
			      !((lead == 0xc2 || lead == 0xe0) && is_high_control(bytes[1])) &&
			      !(lead == 0xf0 && (unsigned char)bytes[1] < 0x90);

	for (size_t i = 0; i < length; i++)
		buf_putc(out, is_whole || !is_high_control(bytes[i]) ? bytes[i] : '?');
}

static void flush_character(struct escape_filter *filter, struct buf *out)
{
	if (filter->held.length)
		put_character(filter->held.data, filter->held.length, out);
	enter(filter, IN_TEXT);
}

static void take_text(struct escape_filter *filter, char byte, struct buf *out)
{
	if (!continues_character(byte))
		flush_character(filter, out);
	if (byte == ESCAPE) {
		enter(filter, IN_ESCAPE);
		return;
	}
	buf_putc(&filter->held, byte);
	if (filter->held.length == character_length(filter->held.data[0]))
		flush_character(filter, out);
}

static void finish_sequence(struct escape_filter *filter, bool (*is_harmless)(const char *), struct buf *out)
{
	if (filter->rights == TERMINAL_DRAWING)
		is_harmless = sequence_draws;
	if (!filter->too_long && is_harmless(filter->held.data)) {
		buf_putc(out, ESCAPE);
		buf_add(out, filter->held.data, filter->held.length);
	}
	enter(filter, IN_TEXT);
}

/* For IN_ESCAPE and IN_CONTROL. */
static void take_in_sequence(struct escape_filter *filter, char byte, struct buf *out)
{
	const bool is_first = !filter->held.length;

	if (byte == ESCAPE || byte == CANCEL || byte == SUBSTITUTE || byte & 0x80) {
		enter(filter, IN_TEXT);
		if (byte != CANCEL && byte != SUBSTITUTE)
			take_text(filter, byte, out);
		return;
	}
	/* A terminal carries these out in the middle of a sequence, which then goes on. */
	if (byte < ' ' || byte == DELETE) {
		buf_putc(out, byte);
		return;
	}
	hold(filter, byte, MAX_CONTROL_BYTES);
	if (is_first && strchr("[]P_^X", byte))
		filter->state = byte == '[' ? IN_CONTROL : IN_STRING;
	else if (filter->state == IN_CONTROL && byte >= '@')
		finish_sequence(filter, control_is_harmless, out);
	else if (filter->state == IN_ESCAPE && byte >= '0')
		finish_sequence(filter, escape_is_harmless, out);
}

static bool is_wrapper(const struct escape_filter *filter)
{
	return after_prefix(filter->held.data, TMUX_WRAPPER);
}

static void note_copied(struct escape_filter *filter, const char *text)
{
	if (*text && !has_suffix(buf_text(&filter->copied), "!\n"))
		buf_printf(&filter->copied, "%s\n",
			   filter->copied.length + strlen(text) < MAX_COPIED_BYTES ? text : "!");
}

static void finish_wrapper(struct escape_filter *filter, struct buf *out)
{
	auto_with(escape_filter_free) struct escape_filter inner = { filter->rights,
								     .depth = filter->depth + 1 };
	auto_buf struct buf passed = { 0 };
	const size_t start = strlen(TMUX_WRAPPER);

	if (inner.depth <= MAX_WRAPPERS)
		escape_filter_feed(&inner, filter->held.data + start, filter->held.length - start, &passed);
	filter->refused_clipboard |= inner.refused_clipboard;
	note_copied(filter, buf_text(&inner.copied));
	if (!passed.length)
		return;
	buf_puts(out, "\033" TMUX_WRAPPER);
	for (size_t i = 0; i < passed.length; i++) {
		if (passed.data[i] == ESCAPE)
			buf_putc(out, ESCAPE);
		buf_putc(out, passed.data[i]);
	}
	buf_puts(out, "\033\\");
}

static void put_text(const char *text, struct buf *out)
{
	for (size_t length; *text; text += length) {
		for (length = 1; length < character_length(*text) && continues_character(text[length]);)
			length++;
		put_character(text, length, out);
	}
}

static void finish_string(struct escape_filter *filter, const char *terminator, struct buf *out)
{
	const char *sequence = filter->held.data;

	if (!filter->too_long && is_wrapper(filter)) {
		finish_wrapper(filter, out);
	} else if (!filter->too_long && string_is_harmless(sequence, filter->rights)) {
		buf_putc(out, ESCAPE);
		put_text(sequence, out);
		buf_puts(out, terminator);
		if (string_sets_clipboard(sequence))
			note_copied(filter, 1 + (strchr(sequence + strlen("]52;"), ';') ?: ";!"));
	} else {
		filter->refused_clipboard |= string_sets_clipboard(sequence);
	}
	enter(filter, IN_TEXT);
}

static void take_in_string(struct escape_filter *filter, char byte, struct buf *out)
{
	if (byte == ESCAPE)
		filter->state = IN_STRING_END;
	else if (byte == CANCEL || byte == SUBSTITUTE)
		enter(filter, IN_TEXT);
	else if (byte == BELL && !is_wrapper(filter))
		finish_string(filter, *filter->held.data == ']' ? "\a" : "\033\\", out);
	/* Terminals disagree on other controls in a string, such as the line breaks of long base64. */
	else if (((unsigned char)byte >= ' ' && byte != DELETE) || byte == BELL)
		hold(filter, byte, MAX_STRING_BYTES);
}

static void take_string_end(struct escape_filter *filter, char byte, struct buf *out)
{
	if (byte == '\\') {
		finish_string(filter, "\033\\", out);
	} else if (byte == ESCAPE && is_wrapper(filter)) {
		hold(filter, byte, MAX_STRING_BYTES);
		filter->state = IN_STRING;
	} else {
		enter(filter, IN_ESCAPE);
		take_in_sequence(filter, byte, out);
	}
}

static size_t plain_length(const char *bytes, size_t length)
{
	size_t plain = 0;

	while (plain < length && !(bytes[plain] & 0x80) && bytes[plain] != ESCAPE)
		plain++;
	return plain;
}

void escape_filter_feed(struct escape_filter *filter, const char *bytes, size_t length, struct buf *out)
{
	static void (*const takers[])(struct escape_filter *, char, struct buf *) = {
		[IN_TEXT] = take_text,
		[IN_ESCAPE] = take_in_sequence,
		[IN_CONTROL] = take_in_sequence,
		[IN_STRING] = take_in_string,
		[IN_STRING_END] = take_string_end,
	};

	for (size_t at = 0; at < length;) {
		size_t plain = filter->state == IN_TEXT && !filter->held.length
				       ? plain_length(bytes + at, length - at)
				       : 0;

		if (filter->rights == TERMINAL_ALL)
			plain = length;
		if (plain)
			buf_add(out, bytes + at, plain);
		else
			takers[filter->state](filter, bytes[at], out);
		at += plain ?: 1;
	}
}
