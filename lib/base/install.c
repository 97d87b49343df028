#include "lib/base/install.h"

#include <pthread.h>

#include "lib/base/io.h"
#include "lib/base/path.h"

/* In a build tree the programs and data/ lie side by side; test programs lie in folders below. */
static char *find_build_tree(const char *own_folder)
{
	char *folder = xstrdup(own_folder);

	for (int depth = 0; depth < 3; depth++) {
		auto_free char *marker = path_join(folder, "libbase.a");
		auto_free char *child = folder;

		if (access(marker, F_OK) == 0)
			return take(child);
		folder = path_parent(child);
	}
	free(folder);
	return NULL;
}

/* Found once, since that takes several system calls and every start reads a dozen lists. */
static char *build_tree, *helpers;

static void find_own_folders(void)
{
	auto_free char *self = NULL;

	if (read_link(AT_FDCWD, "/proc/self/exe", &self) < 0)
		self = xstrdup("/usr/bin/cowl");

	auto_free char *own_folder = path_parent(self);
	build_tree = find_build_tree(own_folder);
	helpers = path_absolute(own_folder, after_prefix(path_name(self), "cowl-") ? "." : HELPERS_FROM_BIN);
}

static char *locate(const char *in_build_tree, const char *from_helpers, const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_own_folders);

	auto_free char *folder =
		build_tree ? path_join(build_tree, in_build_tree) : path_absolute(helpers, from_helpers);
	return path_join(folder, name);
}

char *install_program(const char *name)
{
	return locate("", streq(name, "cowl") ? BIN_FROM_HELPERS : ".", name);
}

char *install_data(const char *name)
{
	return locate("data", DATA_FROM_HELPERS, name);
}
