/* The questions' folder, shared by both sides:
 *
 *   ID.question   the question as JSON
 *   ID.answer     a pipe for one byte, an enum answer; the question waits for as long as it has a reader
 *   listener.N    a pipe that gets a byte whenever a question comes or goes
 *   prompter.N    the same, for the program that shows desktop and tmux prompts
 *
 * A pipe without a reader belongs to a process that has died, so nothing is ever waited for in vain. */
#pragma once

#include "lib/ask/ask.h"

#define LISTENER_PREFIX "listener."
#define PROMPTER_PREFIX "prompter."
/* In the session's folder and in the project's: one fingerprint a line. */
#define GRANTED_KEYS "signing-keys"

/* Makes the folder if need be, and returns a descriptor for it. */
int questions_open(const struct session *session);
/* Makes the pipe @name, which has its reader from the moment it has the name. -EEXIST if that is taken. */
int pipe_create(int folder_fd, const char *name);
bool pipe_has_reader(int folder_fd, const char *name);
/* -ENXIO if it has no reader. Never blocks or raises SIGPIPE. */
int pipe_send(int folder_fd, const char *name, char byte);
/* Counts the live pipes whose names start with @prefix, and with @wake sends each a byte. */
int pipes_visit(int folder_fd, const char *prefix, bool wake);

json_t *question_to_json(const struct question *question);
/* The strings of @ret are added to @texts. */
int question_from_json(const json_t *object, struct strings *texts, struct question *ret);
