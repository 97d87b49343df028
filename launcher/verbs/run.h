/* The parts of `cowl run` that other verbs share. */
#pragma once

#include "launcher/session/find_session.h"
#include "lib/base/verb.h"

/* Like find_session(), for the command line @args. */
typedef int session_finder(const struct project *project, const struct args *args, json_t *policy,
			   struct found_session *out);

/* Runs the command of @args, or the user's shell, in the session that @find gives. Returns its status. */
int run_in_session(const struct args *args, session_finder *find);
/* Prints the summary of the run whose journal entries start at @since, and on a terminal asks what next. */
int run_print_summary(const struct session *session, int64_t since);
