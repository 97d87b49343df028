/* The rules by which a session's nodes lie over the host's files. The daemon (fs/tree/), edits (lib/edit/)
 * and views all go by these, so that each reads what the others wrote. */
#pragma once

#include "lib/policy/paths.h"
#include "lib/store/rows.h"

/* A git directory is frozen if the base of this file in it has RECORD_FROZEN. */
#define FREEZE_MARK "HEAD"

/* NODE_ROOT, NODE_HOME or NODE_PROJECT if @path is that one's, else 0. */
int64_t fixed_node_at(const struct project *project, const char *path);
const char *fixed_node_path(const struct project *project, int64_t id);
/* A folder that is stored only because something below it is, and otherwise follows the host. */
bool record_is_anchor(const struct record *record);
/* Whether the host's entries show in this folder. */
bool record_is_open_folder(const struct record *record);
/* Whether the session shows at @path what the host has under another. */
bool record_has_moved(const struct record *record, const char *path);
/* Whether it is a moved folder whose old path the host no longer has, as after the apply of that move. */
bool folder_lacks_origin(const struct record *record, const char *path);
/* Whether the file has several names, all of which must lead to one node. */
bool record_has_other_names(const struct record *record);

/* The binding of a name that the session has no file for. It hides the host's if it @covers one. */
struct binding binding_without_node(bool covers);
/* A file, folder or link that the session makes now. It borrows @target, which is NULL unless for a link. */
struct record record_new(mode_t mode, const char *target);
/* @record as the base of @path. It borrows the strings of both. */
struct record record_as_base(const struct record *record, const char *path);
/* Whether the bytes of the host's file @record at @path are worth copying only to have a base, when it is
 * deleted, renamed or replaced. Otherwise it is known by its identity. @paths may be NULL. */
bool base_is_worth_copying(const struct paths *paths, const char *path, const struct record *record);
