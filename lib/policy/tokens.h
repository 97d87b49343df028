/* Finds the credentials in a text, whatever its syntax: private keys, the shapes that services give their
 * tokens, passwords in URLs, and values by the name that they are given. data/tokens has the rules.
 * Scrubbing, the check of files, the masking of command lines and the review's warnings all use this. */
#pragma once

#include "lib/base/alloc.h"

struct token {
	size_t start;
	size_t end;
	/* What stands in its place so that the text still parses: mostly "". */
	char *filler;
	/* Such as "private key"; NULL for a guess, such as a plain word that is given as a password. */
	const char *what;
};

struct tokens {
	/* In order, and not overlapping. */
	struct token *items;
	size_t count;
};

#define auto_tokens auto_with(tokens_free)

/* @path only helps to tell the syntax. It is "" for a command line or the value of a variable. */
void tokens_find(const char *path, const char *text, size_t length, struct tokens *ret);
/* Whether @path is named like one of git's reflogs. Only the logins in URLs count there. */
bool is_reflog(const char *path);
void tokens_free(struct tokens *tokens);
/* Whether a variable of this name, such as GITHUB_TOKEN, is a secret as a whole if it has this value. */
bool variable_is_secret(const char *name, const char *value);
