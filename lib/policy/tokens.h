/* Finds the tokens in a file of settings, whatever its syntax: by the name that a value is given, by the
 * user part of a URL, and by the prefixes that services give their keys. */
#pragma once

#include "lib/base/alloc.h"

struct token {
	size_t start;
	size_t end;
	/* What stands in its place: mostly "". */
	char *filler;
};

struct tokens {
	/* In order, and not overlapping. */
	struct token *items;
	size_t count;
};

#define auto_tokens auto_with(tokens_free)

/* @path, which may be "", only tells shell scripts from other files. */
void tokens_find(const char *path, const char *text, size_t length, struct tokens *ret);
void tokens_free(struct tokens *tokens);
/* Whether a setting or variable of this name, such as GITHUB_TOKEN or _authToken, holds a secret. */
bool name_means_token(const char *name, size_t length);
