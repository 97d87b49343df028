/* Finds, in what the user's terminal sends, the few things that cowl acts on: the key that detaches, the
 * paste key, and pasted text. terminal.c calls it.
 *
 * The terminal's answers to the jail's questions arrive among the keys, and some repeat the jail's own text.
 * They are strings, as from "ESC ]" to "ESC \", and nothing inside a string counts. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/strings.h"

/* A longer paste is passed over. */
#define KEYS_MAX_PASTE 65536

enum key_state {
	KEYS_IN_TEXT,
	KEYS_IN_ESCAPE,
	/* After "ESC [". */
	KEYS_IN_CONTROL,
	KEYS_IN_STRING,
	/* After an escape in a string. */
	KEYS_IN_STRING_END,
	/* Between the brackets that a terminal puts around a paste. */
	KEYS_IN_PASTE,
};

/* Start it as { 0 }. */
struct key_scanner {
	enum key_state state;
	/* The unfinished control sequence or paste. */
	struct buf held;
	/* How many bytes the unfinished UTF-8 character lacks. */
	unsigned lacking;
	/* How much of a paste's closing bracket has come. */
	size_t closed;
	unsigned char previous;
};

/* Where a key lies in the bytes of one read. */
struct key_place {
	size_t start;
	/* 0 if the key is not there. */
	size_t end;
};

/* Start it as { 0 }. */
struct keys_found {
	/* Ctrl-\ and Ctrl-V: as control characters, in the kitty protocol, or as modifyOtherKeys has them. */
	struct key_place detach;
	struct key_place paste_key;
	/* The bracketed pastes that have ended. */
	struct strings pastes;
	/* The plain text, which is a paste too if the program has asked for no brackets. */
	struct buf text;
};

/* @bytes must be all that one read gave. */
void keys_scan(struct key_scanner *scanner, const char *bytes, size_t length, struct keys_found *out);
void keys_found_free(struct keys_found *found);
void key_scanner_free(struct key_scanner *scanner);
