#include "tools/show/generated.h"

#include <fnmatch.h>

#include "lib/base/datafile.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/git/attributes.h"
#include "tools/show/folds.h"

#define HEAD_BYTES 400
#define ATTRIBUTES_LIMIT (1024UL * 1024)

static const char *kind_by_name(const char *name)
{
	static struct datafile_words file;
	static struct generated_name {
		const char *pattern;
		const char *kind;
	} * names;
	static size_t count;

	if (!file.at && datafile_words_open("generated", &file) < 0)
		error_clear();
	/* After the first call the file is at its end. */
	for (const char *kind; (kind = datafile_next_section(&file));)
		for (const char *pattern; (pattern = datafile_next_word(&file));)
			*array_push(names, count) = (struct generated_name){ pattern, kind };
	for (size_t i = 0; i < count; i++)
		if (fnmatch(names[i].pattern, name, 0) == 0)
			return names[i].kind;
	return NULL;
}

/* The old version decides, so that a session cannot close an edit's diff by adding the words. */
static bool says_it_is_generated(struct store *store, const struct change *change)
{
	const struct record *record = change->before->mode ? change->before : change->after;
	char head[HEAD_BYTES + 1] = { 0 };

	if (S_ISREG(record->mode) && record_pread(store, record, head, HEAD_BYTES, 0) < 0)
		error_clear();
	return strstr(head, "@generated") ||
	       (strcasestr(head, "generated") && strcasestr(head, "do not edit"));
}

static bool has_attribute(struct changes *changes, const struct change *change)
{
	const char *root = changes->workspace->project.root;
	const char *name = path_below(change->path, root);
	auto_free char *file = path_join(root, ".gitattributes");
	auto_buf struct buf text = { 0 };

	/* Few projects use it, and the others should not wait for git to start. */
	if (!name || read_file(AT_FDCWD, file, ATTRIBUTES_LIMIT, &text) < 0 ||
	    !strstr(buf_text(&text), "linguist-generated"))
		return false;

	struct repo *repo = git_summary_repo(changes->git_summary, root);
	int r = repo ? is_marked_generated(repo, name) : 0;
	if (r < 0)
		error_clear();
	return r > 0;
}

const char *change_generated(struct changes *changes, const struct change *change)
{
	if (change_stands_out(change) || change_is_folder(change))
		return NULL;

	const char *kind = kind_by_name(path_name(change->from ?: change->path));
	if (!kind &&
	    (says_it_is_generated(changes->workspace->store, change) || has_attribute(changes, change)))
		return "generated";
	return kind;
}
