/* Leaves a note for the agent, for `cowl note` and the review. */
#pragma once

#include "lib/store/notes.h"

#define NOTE_MAX_TEXT 4000

/* Reads the path, the line numbers and the text of @note. Its lines are the caller's if it has any, as for
 * lines that the session removed; else they are read from the session's file, or from the base of a deleted
 * one. Returns the journal entry's number, or -errno, described: -ENOENT for no such file. */
int64_t note_add(struct store *store, const struct user_note *note);
/* Adds all or none, so that the agent hears of them together. They come with their lines; no file is read. */
int notes_add(struct store *store, const struct user_notes *notes);
