/* Records which session is current: the one that a verb works on unless -s names another. Runs, `switch`,
 * `import` and `undo` change that. */
#pragma once

#include "lib/session/session.h"

/* NULL if there is none. The caller frees it. */
char *current_name(const struct project *project);
bool session_is_current(const struct session *session);
/* "" for the current session, else " -s NAME": what a command that cowl suggests needs after its verb. */
never_null char *session_picker(const struct session *session);
/* For a verb that works on @session alone: has every command that it suggests name it, unless it is current.
 */
void session_pick_in_suggestions(const struct session *session);

int session_make_current(const struct session *session);
/* The same for a run, which must not take the place of another that is going on. Then it gives that one's
 * name in @ret_busy instead. The caller is a client of @session already. */
int session_make_current_unless_busy(const struct session *session, char **ret_busy);
/* The same for a session that is imported or brought back, and says so if it does not become current. */
int session_arrive(const struct session *session);
/* The same for `cowl switch`. Until another becomes current, that counts as naming it with -s. */
int session_choose(const struct session *session);
bool session_is_chosen(const struct session *session);

/* If @name is current, @new_name is from now on, or with NULL none is. */
int current_replace(const struct project *project, const char *name, const char *new_name);
