/* The input is a configuration file, and also an srt file. What either makes must compile and decide. */
#include <sys/stat.h>

#include "lib/policy/builder.h"
#include "lib/policy/paths.h"
#include "tests/fuzz/fuzz.h"

static const struct project project = {
	.root = (char *)"/nowhere/home/project",
	.cwd = (char *)"/nowhere/home/project",
	.home = (char *)"/nowhere/home",
};

static void read_as(const struct config_document *document, bool srt)
{
	auto_builder struct builder builder = { .project = &project };
	struct origin origin = { LAYER_USER, "input", project.root };
	auto_paths struct paths *paths = NULL;

	if (builder_init(&builder, &project) < 0)
		abort();
	if ((srt ? add_srt_document(&builder, document) : add_document(&builder, &origin, document)) < 0)
		return;
	policy_list_add(builder.policy, "store", "/nowhere/home/.state");
	if (paths_compile(builder.policy, &paths) < 0 ||
	    paths_decide(paths, "/nowhere/home/.state/a", S_IFREG).access != ACCESS_HIDDEN ||
	    paths_decide(paths, project.root, S_IFDIR).access < ACCESS_READ_ONLY)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_document struct config_document document = { 0 };
	auto_buf struct buf bytes = { 0 };

	buf_add(&bytes, data, size);
	if (document_parse("input", &bytes, &document) == 0) {
		read_as(&document, false);
		read_as(&document, true);
	}
	return 0;
}
