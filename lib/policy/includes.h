/* Finds the files that start-up and configuration files include, as in "source ~/.aliases" or
 * "path = ../identity", and those that these include in turn. A run shows them to the jail, and apply holds
 * back changes to them. */
#pragma once

#include "lib/base/buf.h"
#include "lib/policy/script_words.h"

/* Set the members up to add_text, of scope only home and folder, and zero the rest. Variables last from one
 * file to the next. */
struct includes {
	/* The words that a path follows. With "source" among them, files are read as scripts, and with "./" a
	 * command that is given by its path counts too. A word that ends in '=' names a file that is not read
	 * in turn, and one that ends in '/' a folder. */
	const struct strings *keywords;
	/* Whether to read a file; NULL to read all. */
	bool (*may_read)(const char *path, void *context);
	void *context;
	struct script_scope scope;
	/* Appends another version of the file, to be read too; may be NULL. */
	void (*add_text)(const char *path, struct buf *text, void *context);

	/* Absolute globs for what is included, whether or not it exists. */
	struct strings patterns;
	/* The regular files and the folders that exist, of those and of what is only named. */
	struct strings files;
	struct strings folders;

	/* The script's functions that source their argument, and the one that was defined last. */
	struct strings wrappers;
	char *function;
	struct strings read;
	int depth;
};

#define auto_includes auto_with(includes_free)

/* Passes over what cannot be read, and over the system's own files. */
void includes_read(struct includes *includes, const char *file);
void includes_free(struct includes *includes);
