/* Works out, from the policy and the host, which folders the jail gets and how, before mount_tree.c mounts
 * anything. */
#pragma once

#include "launcher/jail/accounts.h"
#include "lib/base/json.h"
#include "lib/session/project.h"

enum part_kind {
	/* A folder of the host, read-only. */
	PART_MIRROR,
	/* A folder within a mirror, shown again in a way that no socket works through. */
	PART_OVERLAY,
	/* A part of the FUSE view that another mount would hide, put back on top. */
	PART_VIEW,
	PART_LINK,
	/* An empty folder in place of one that a mirror would show. */
	PART_MASK,
	/* A socket of the host. */
	PART_SOCKET,
};

struct part {
	enum part_kind kind;
	char *path;
	/* Of a link. */
	char *target;
	/* Of a mirror: programs keep their state in it, so all of it is shown as a PART_OVERLAY is. */
	bool may_hold_sockets;
};

struct layout {
	/* What the daemon serves. */
	struct strings roots;
	/* Folders come before what they hold. */
	struct part *parts;
	size_t part_count;
	/* What the mirrors must not show, with links resolved. */
	struct strings hidden;
	/* Of those, the files that they would. */
	struct strings masked;
	struct accounts accounts;
};

#define auto_layout auto_with(layout_free)

int layout_plan(const struct project *project, const json_t *policy, struct layout *out);
void layout_free(struct layout *layout);

/* Whether the daemon serves @path, so that nothing of the jail's own may go there. */
bool layout_serves(const struct layout *layout, const char *path);
bool layout_mirrors(const struct layout *layout, const char *path);
/* Adds "folders" and "links" to the daemon's first message. */
void layout_describe(const struct layout *layout, json_t *message);
