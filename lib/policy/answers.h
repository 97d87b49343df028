/* Reads and adds the answers to an agent's first questions, such as trust in the folder, in its settings; see
 * data/answers. kept_answers.c keeps them for later sessions, and mere_answers.c lists them as no change. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/json.h"
#include "lib/session/project.h"

struct answer_file {
	/* As data/answers has it. */
	char *name;
	/* Absolute; it may be a glob unless @is_kept. */
	char *path;
	bool is_toml;
	/* Whether later sessions get the answers. */
	bool is_kept;
	struct strings keys;
};

struct answer_files {
	struct answer_file *items;
	size_t count;
};

#define auto_answer_files auto_with(answer_files_free)
#define ANSWER_FILE_LIMIT ((size_t)16 << 20)

/* @policy, which may be NULL, tells where its agent's files are. Describes failure. */
int answer_files_load(const struct project *project, const json_t *policy, struct answer_files *files);
void answer_files_free(struct answer_files *files);

/* The answers in the hostile @text, as nested objects; NULL if it cannot be read. */
json_t *answers_read(const struct answer_file *file, const char *root, const struct buf *text);
/* Whether the two texts differ in their answers, and in nothing else. */
bool answers_alone_differ(const struct answer_file *file, const char *root, const struct buf *before,
			  const struct buf *after);
/* Gives @text the @answers that it lacks. Returns whether it has changed. */
bool answers_add(const struct answer_file *file, json_t *answers, struct buf *text);
