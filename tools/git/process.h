/* Starts git for the rest of tools/git: once for a question, or as a process that stays and answers many. It
 * is the only place that does, so hooks, the file system monitor and the network are switched off here. */
#pragma once

#include <sys/types.h>

#include "tools/git/repo.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct git_call {
	const char *const *words;
	/* "KEY=VALUE" for git's -c, and for the environment. Both may be NULL. */
	const struct strings *settings;
	const char *const *environment;
	/* Standard input is one of these, or empty; standard output is appended to one of these, or dropped.
	 */
	const struct buf *input;
	const char *input_file;
	struct buf *output;
	const char *output_file;
	/* Another work tree to run in. */
	const char *work_tree;
	/* Leaves out the quarantine, so that objects are written to the repository itself. */
	bool on_host;
	/* Lets git find the repository from the work tree, with its own checks. */
	bool discover;
	/* A partial clone may fetch what it lacks. Never for a name that the session chose. */
	bool may_fetch;
	/* Exit status 1 is an answer, and is returned. */
	bool may_deny;
};

/* The git on PATH, passing over folders that a session of @project could have filled. */
int git_find_program(const struct project *project, char **ret);
/* Fails if one of the files that every git reads is on a dead mount. Without it, other files would be
 * ignored. */
int git_check_user_files(const struct project *project);
int git_run(const struct repo *repo, const struct git_call *call);
/* The same, for the first line of the output. */
int git_run_line(const struct repo *repo, const struct git_call *call, char **ret);
/* The same, for the name of an object, which is unset if git denies or says nothing. Returns 0 or -errno. */
int git_run_oid(const struct repo *repo, struct git_call call, struct oid *ret);
/* The same, adding each line that is not empty. */
int git_run_lines(const struct repo *repo, struct git_call call, struct strings *out);

/* A git that stays, and answers each line that it is sent. */
struct git_server;

void git_server_stop(struct git_server **variable);
/* Sends @question and a line break, after starting @call if *@variable is NULL. The answer has no line break,
 * and lasts until the next call. With NULL, it reads a further line of the last answer. */
int git_server_ask(const struct repo *repo, const struct git_call *call, struct git_server **variable,
		   const char *question, const char **ret);
/* Appends the next @length bytes of the output. */
int git_server_read(struct git_server *server, size_t length, struct buf *out);

/* @path in the quotes that git takes on a line. */
never_null char *git_quote(const char *path);
