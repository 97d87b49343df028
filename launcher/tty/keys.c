#include "launcher/tty/keys.h"

#include <sys/param.h>

#define ESCAPE '\033'
#define WITH_CONTROL(key) ((key)&0x1f)
#define DETACH_KEY '\\'
#define PASTE_KEY 'v'
#define PASTE_START "200~"
#define PASTE_END "\033[201~"
#define MAX_CONTROL_BYTES 64

/* What follows the escape that starts a string. The same plus 0x40 is its form as a single character. */
#define STRING_STARTS "]P_^X"
#define HIGH_STRING_END 0x9c

/* Bits of a key's modifiers, which are sent plus one. */
#define MODIFIER_CONTROL 4
#define MODIFIER_LOCKS (64 | 128)
#define EVENT_RELEASE 3

static void enter(struct key_scanner *scanner, enum key_state state)
{
	scanner->state = state;
	if (scanner->held.length)
		buf_resize(&scanner->held, 0);
}

static bool is_one_of(int byte, const char *set)
{
	return byte > 0 && strchr(set, byte);
}

static bool is_in_string(const struct key_scanner *scanner)
{
	return scanner->state == KEYS_IN_STRING || scanner->state == KEYS_IN_STRING_END;
}

static void note_key(struct keys_found *found, long key, size_t length, size_t end)
{
	struct key_place *place = key == DETACH_KEY  ? &found->detach
				  : key == PASTE_KEY ? &found->paste_key
						     : NULL;

	if (place && !place->end)
		*place = (struct key_place){ end - MIN(length, end), end };
}

/* The key that was pressed with Ctrl alone, or 0. The kitty protocol sends KEY:SHIFTED:BASE;MODIFIERS:EVENT
 * u, and modifyOtherKeys sends 27;MODIFIERS;KEY ~. */
static long key_with_control(const char *sequence)
{
	long numbers[3][3] = { 0 };
	size_t field = 0;
	size_t part = 0;
	char *at = (char *)sequence;

	for (; field < 3 && part < 3 && *at >= '0' && *at <= ';'; at++) {
		numbers[field][part] = strtol(at, &at, 10);
		if (*at != ';' && *at != ':')
			break;
		field += *at == ';';
		part = *at == ';' ? 0 : part + 1;
	}
	if (numbers[1][0] < 1 || ((numbers[1][0] - 1) & ~MODIFIER_LOCKS) != MODIFIER_CONTROL ||
	    numbers[1][1] == EVENT_RELEASE)
		return 0;
	if (streq(at, "~"))
		return numbers[0][0] == 27 ? numbers[2][0] : 0;
	/* On a keyboard of another script, the key counts as the one in its place on an American one. */
	return streq(at, "u") ? numbers[0][numbers[0][0] > 127 ? 2 : 0] : 0;
}

static void take_text(struct key_scanner *scanner, unsigned char byte, size_t end, struct keys_found *found)
{
	if (byte == ESCAPE)
		enter(scanner, KEYS_IN_ESCAPE);
	else if (byte == WITH_CONTROL(DETACH_KEY) || byte == WITH_CONTROL(PASTE_KEY))
		note_key(found, byte == WITH_CONTROL(PASTE_KEY) ? PASTE_KEY : DETACH_KEY, 1, end);
	else if (byte)
		buf_putc(&found->text, (char)byte);
}

static void take_control(struct key_scanner *scanner, unsigned char byte, size_t end,
			 struct keys_found *found)
{
	if (byte < ' ' || scanner->held.length > MAX_CONTROL_BYTES) {
		enter(scanner, KEYS_IN_TEXT);
		take_text(scanner, byte, end, found);
		return;
	}
	buf_putc(&scanner->held, (char)byte);
	if (byte < '@')
		return;
	note_key(found, key_with_control(scanner->held.data), scanner->held.length + 2, end);
	enter(scanner, streq(scanner->held.data, PASTE_START) ? KEYS_IN_PASTE : KEYS_IN_TEXT);
}

static void take_pasted(struct key_scanner *scanner, unsigned char byte, struct keys_found *found)
{
	const size_t bracket = strlen(PASTE_END);

	if (scanner->held.length <= KEYS_MAX_PASTE + bracket)
		buf_putc(&scanner->held, (char)byte);
	scanner->closed = (char)byte == PASTE_END[scanner->closed] ? scanner->closed + 1 : byte == ESCAPE;
	if (scanner->closed < bracket)
		return;
	if (scanner->held.length <= KEYS_MAX_PASTE + bracket)
		strings_push(&found->pastes, xstrndup(scanner->held.data, scanner->held.length - bracket));
	scanner->closed = 0;
	enter(scanner, KEYS_IN_TEXT);
}

/* The control that @byte is, alone or as the end of the character of that number; else 0. */
static int high_control(struct key_scanner *scanner, unsigned char byte)
{
	const bool is_control = (byte & 0xe0) == 0x80 && (!scanner->lacking || scanner->previous == 0xc2);

	if (byte >= 0xc2)
		scanner->lacking = byte >= 0xf0 ? 3 : byte >= 0xe0 ? 2 : 1;
	else
		scanner->lacking = byte >= 0x80 && scanner->lacking ? scanner->lacking - 1 : 0;
	scanner->previous = byte;
	return is_control ? byte : 0;
}

static void take_byte(struct key_scanner *scanner, unsigned char byte, size_t end, struct keys_found *found)
{
	const int high = high_control(scanner, byte);

	if (scanner->state == KEYS_IN_PASTE) {
		take_pasted(scanner, byte, found);
	} else if (is_in_string(scanner)) {
		if (byte == '\a' || high == HIGH_STRING_END ||
		    (byte == '\\' && scanner->state == KEYS_IN_STRING_END))
			scanner->state = KEYS_IN_TEXT;
		else
			scanner->state = byte == ESCAPE ? KEYS_IN_STRING_END : KEYS_IN_STRING;
	} else if (is_one_of(high - 0x40, STRING_STARTS)) {
		enter(scanner, KEYS_IN_STRING);
	} else if (scanner->state == KEYS_IN_CONTROL) {
		take_control(scanner, byte, end, found);
	} else if (scanner->state == KEYS_IN_TEXT) {
		take_text(scanner, byte, end, found);
	} else if (byte != ESCAPE) {
		enter(scanner, byte == '['                      ? KEYS_IN_CONTROL
			       : is_one_of(byte, STRING_STARTS) ? KEYS_IN_STRING
								: KEYS_IN_TEXT);
	}
}

/* Esc and Alt-P look like the start of a sequence. That they were keys shows when the next read starts with
 * what cannot go on from there. No answer holds a control, since the escape filter lets no question have one.
 */
static void end_what_was_typed(struct key_scanner *scanner, const char *bytes, size_t length)
{
	const bool may_end_string = *bytes == '\a' || (*bytes == ESCAPE && (length == 1 || bytes[1] == '\\'));

	if ((scanner->state == KEYS_IN_ESCAPE && !is_one_of(*bytes, "[" STRING_STARTS)) ||
	    (is_in_string(scanner) && (unsigned char)*bytes < ' ' && !may_end_string))
		enter(scanner, KEYS_IN_TEXT);
}

void keys_scan(struct key_scanner *scanner, const char *bytes, size_t length, struct keys_found *out)
{
	if (length)
		end_what_was_typed(scanner, bytes, length);

	bool has_string = is_in_string(scanner);
	for (size_t i = 0; i < length; i++) {
		take_byte(scanner, bytes[i], i + 1, out);
		has_string |= is_in_string(scanner);
	}
	/* Text beside an answer could be a part of it that looked like its end. */
	if (has_string)
		buf_free(&out->text);
}

void keys_found_free(struct keys_found *found)
{
	strings_free(&found->pastes);
	buf_free(&found->text);
}

void key_scanner_free(struct key_scanner *scanner)
{
	buf_free(&scanner->held);
}
