#include "fs/fuse/rights.h"

#include "lib/base/path.h"
#include "lib/confine/confine.h"

/* A shared file is replaced by rename, and its folder may not exist yet. */
static char *folder_to_write(const char *shared)
{
	char *folder = xstrndup(shared, strcspn(shared, "*?["));
	struct stat st;

	while (*folder && (stat(folder, &st) < 0 || !S_ISDIR(st.st_mode))) {
		auto_free char *child = folder;

		folder = path_parent(child);
	}
	return folder;
}

int give_up_rights(struct server *server)
{
	auto_strings struct strings readable = { 0 };
	auto_strings struct strings writable = { 0 };

	strings_foreach(path, paths_shared(tree_rules(server->tree)))
		strings_push(&writable, folder_to_write(*path));
	strings_add(&writable, server->session->project->state_dir);
	strings_add(&readable, "/");
	return confine(
		&(struct confinement){ .calls = CALLS_HELPER, .readable = &readable, .writable = &writable });
}
