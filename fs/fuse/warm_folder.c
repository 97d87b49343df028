#include "fs/fuse/warm_folder.h"

#include "fs/fuse/own_calls.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

/* The kernel reads no more than this for one piece of advice. */
#define ADVICE_BYTES (128 * 1024L)
/* Up to 64 reads join the queue at once, and so are answered before the listing that follows them. */
#define READS_AT_A_TIME 48

/* Not into another file system, which may be dead, nor where git does not look. */
static bool is_worth_entering(struct tree *tree, const char *folder, const struct dirent64 *entry)
{
	if (entry->d_type != DT_DIR || !name_is_valid(entry->d_name) || streq(entry->d_name, ".git") ||
	    entry->d_ino & INODE_OF_OTHER_DEVICE)
		return false;

	auto_free char *path = path_join(folder, entry->d_name);
	with_lock(tree);
	return !paths_folded(tree_rules(tree), path, S_IFDIR);
}

static void list(struct tree *tree, int fd, const char *path, struct warming *warming)
{
	_Alignas(struct dirent64) char block[64 * 1024];
	const struct dirent64 *entry;

	for (ssize_t length;
	     warming->listed < WARMED_ENTRIES && (length = getdents64(fd, block, sizeof(block))) > 0;) {
		for (ssize_t at = 0; at < length; at += entry->d_reclen) {
			entry = (const struct dirent64 *)(block + at);
			warming->listed += name_is_valid(entry->d_name);
			if (warming->subfolders && is_worth_entering(tree, path, entry))
				strings_add(warming->subfolders, entry->d_name);
		}
	}
}

static bool has_distrusted(struct tree *tree, const char *path)
{
	with_lock(tree);
	struct node *folder = tree_known_folder(tree, path);

	return folder && folder_distrusted_count(folder);
}

static void renew_attributes(struct tree *tree, int fd, const char *path)
{
	char block[64 * 1024];

	while (lseek(fd, COOKIE_OF_DISTRUSTED, SEEK_SET) >= 0 && getdents64(fd, block, sizeof(block)) > 0 &&
	       has_distrusted(tree, path))
		;
}

static size_t claim_reads(struct tree *tree, const char *path, int64_t *budget, struct file_to_read **ret)
{
	with_lock(tree);
	struct node *folder = tree_known_folder(tree, path);

	return folder ? folder_claim_reads(folder, budget, ret) : 0;
}

/* Returns the number of reads, which it does not wait for. */
static size_t start_reading(int dir_fd, const struct file_to_read *file)
{
	auto_close_own int fd = open_beneath(dir_fd, file->name, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	size_t reads = 0;

	for (int64_t at = 0; fd >= 0 && at < file->size; at += ADVICE_BYTES, reads++)
		posix_fadvise(fd, at, ADVICE_BYTES, POSIX_FADV_WILLNEED);
	return reads;
}

static void read_files(struct tree *tree, int fd, const char *path, struct warming *warming)
{
	auto_free struct file_to_read *files = NULL;
	size_t reads = 0;

	warming->read = claim_reads(tree, path, warming->budget, &files);
	for (size_t i = 0; i < warming->read; i++) {
		reads += start_reading(fd, &files[i]);
		free(files[i].name);
		if (reads >= READS_AT_A_TIME || i + 1 == warming->read) {
			renew_attributes(tree, fd, path);
			reads = 0;
		}
	}
}

void warm_folder(struct tree *tree, int fd, const char *path, struct warming *warming)
{
	struct stat st;

	list(tree, fd, path, warming);
	if (warming->budget)
		read_files(tree, fd, path, warming);
	if (has_distrusted(tree, path))
		renew_attributes(tree, fd, path);
	/* Git stats every folder and looks for its .gitignore. A listing invalidates the folder's attributes
	 * and caches no absent name, so both are asked for here. */
	fstatat(fd, "", &st, AT_EMPTY_PATH);
	fstatat(fd, ".gitignore", &st, AT_SYMLINK_NOFOLLOW);
}
