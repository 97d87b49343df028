/* Hands the large files that git-lfs stored in the session to the host's git-lfs, when apply takes commits. A
 * commit holds only a pointer to such a file, and its earlier versions are in no work tree. */
#include "lib/base/path.h"
#include "tools/git/blobs.h"
#include "tools/git/session_repo.h"

int session_repo_import_lfs(const struct session_repo *work)
{
	static char rule[] = "large filter=lfs -text\n";
	const struct buf attributes = { rule, strlen(rule) };
	auto_free char *folder = path_join(work->common_dir, "lfs/objects");
	const struct differences held = git_files_below(work->files, folder);
	auto_strings struct strings filters = { 0 };
	auto_blobs struct blobs *blobs = blobs_open(work->repo);

	repo_filters(work->repo, &filters);
	if (!held.count || !strings_has(&filters, "lfs"))
		return 0;

	int r = blobs_replace_attributes(blobs, ".gitattributes",
					 &(struct version){ S_IFREG, .bytes = &attributes });
	for (size_t i = 0; r == 0 && i < held.count; i++) {
		const struct version version = version_of(work->files->store, held.items[i].after);
		struct git_entry pointer;

		if (S_ISREG(version.mode) && !held.items[i].unchanged)
			r = blobs_store(blobs, "large", &version, &no_entry, &pointer);
	}
	return r;
}
