#include "tools/git/commit.h"

#include "lib/base/error.h"
#include "tools/git/objects.h"
#include "tools/git/process.h"

static void read_header(const char *line, struct commit *commit)
{
	const char *value;

	if ((value = after_prefix(line, "tree ")) && !oid_is_set(&commit->tree))
		oid_parse(value, &commit->tree);
	else if ((value = after_prefix(line, "parent ")) && !commit->author)
		oid_parse(value, array_push(commit->parents, commit->parent_count));
	else if ((value = after_prefix(line, "author ")) && !commit->author)
		commit->author = xstrdup(value);
	else if ((value = after_prefix(line, "encoding ")) && !commit->encoding)
		commit->encoding = xstrdup(value);
}

int commit_read(struct repo *repo, const struct oid *id, struct commit *commit)
{
	auto_buf struct buf text = { 0 };
	int r = object_read_as(repo, id, OBJECT_COMMIT, &text);
	if (r < 0)
		return r;

	char *rest = text.data;
	for (const char *line; (line = strsep(&rest, "\n")) && *line;)
		read_header(line, commit);
	commit->message = xstrdup(rest ?: "");
	if (!oid_is_set(&commit->tree) || !commit->author)
		return fail(-EINVAL, "git's commit %s is damaged", id->hex);
	return 0;
}

void commit_free(struct commit *commit)
{
	free(commit->parents);
	free(commit->author);
	free(commit->encoding);
	free(commit->message);
	*commit = (struct commit){ 0 };
}

int commit_tree(struct repo *repo, const struct oid *id, struct oid *ret)
{
	auto_commit struct commit commit = { 0 };
	int r = oid_is_set(id) ? commit_read(repo, id, &commit) : 0;

	if (r == 0)
		*ret = commit.tree;
	return r;
}

const struct oid *commit_first_parent(const struct commit *commit)
{
	return commit->parent_count ? commit->parents : &no_oid;
}

int commit_edits(struct repo *repo, const struct commit *commit, struct entry_edits *out)
{
	return tree_compare(repo, commit_first_parent(commit), &commit->tree, out);
}

char *commit_subject(const char *message)
{
	message += strspn(message, "\n");
	return xstrndup(message, strcspn(message, "\n"));
}

bool commits_are_signed(const struct repo *repo)
{
	return repo_flag(repo, "commit.gpgsign", false);
}

static int find_identity(struct repo *repo, const char *variable, char **identity)
{
	int r = *identity ? 0 : git_run_line(repo, &(struct git_call){ WORDS("var", variable) }, identity);

	if (r < 0) {
		r = fail(r, "cannot make a commit: git does not know your name and address");
		hint("set user.name and user.email with 'git config --global', or apply with --no-commit");
	}
	return r;
}

void commit_author_variables(const char *author, struct strings *out)
{
	const char *open = strchrnul(author, '<');
	const char *close = strchrnul(open, '>');

	if (!*close)
		return;
	strings_push(out, xformat("GIT_AUTHOR_NAME=%.*s", (int)(open - author), author));
	strings_push(out, xformat("GIT_AUTHOR_EMAIL=%.*s", (int)(close - open - 1), open + 1));
	strings_push(out, xformat("GIT_AUTHOR_DATE=@%s", close + 1 + strspn(close + 1, " ")));
}

/* libgit2 cannot sign. */
static int write_signed(struct repo *repo, const struct commit *commit, struct oid *ret)
{
	const struct buf message = { commit->message, strlen(commit->message) };
	auto_strings struct strings environment = { 0 };
	auto_strings struct strings settings = { 0 };
	auto_strings struct strings words = { 0 };

	strings_split(&words, "commit-tree -S", " ");
	for (size_t i = 0; i < commit->parent_count; i++) {
		strings_add(&words, "-p");
		strings_add(&words, commit->parents[i].hex);
	}
	strings_add(&words, commit->tree.hex);
	strings_push(&settings, xformat("i18n.commitEncoding=%s", commit->encoding ?: "UTF-8"));
	if (commit->author)
		commit_author_variables(commit->author, &environment);

	const struct git_call call = { (const char *const *)words.items, &settings,
				       (const char *const *)environment.items, .input = &message };
	int r = git_run_oid(repo, call, ret);
	return r < 0 ? fail(r, "cannot sign the commit: %s", error_message(r)) : 0;
}

int commit_write(struct repo *repo, const struct commit *commit, bool sign, struct oid *ret)
{
	auto_buf struct buf text = { 0 };
	int r = find_identity(repo, "GIT_COMMITTER_IDENT", &repo->committer);

	if (r == 0 && !commit->author)
		r = find_identity(repo, "GIT_AUTHOR_IDENT", &repo->author);
	if (r < 0)
		return r;
	if (sign)
		return write_signed(repo, commit, ret);

	buf_printf(&text, "tree %s\n", commit->tree.hex);
	for (size_t i = 0; i < commit->parent_count; i++)
		buf_printf(&text, "parent %s\n", commit->parents[i].hex);
	buf_printf(&text, "author %s\ncommitter %s\n", commit->author ?: repo->author, repo->committer);
	if (commit->encoding)
		buf_printf(&text, "encoding %s\n", commit->encoding);
	buf_printf(&text, "\n%s", commit->message);
	return object_write(repo, OBJECT_COMMIT, &text, ret);
}

int commit_descends(struct repo *repo, const struct oid *id, const struct oid *ancestor)
{
	if (!oid_is_set(ancestor) || oid_equal(id, ancestor))
		return 1;
	if (!oid_is_set(id))
		return 0;

	int r = git_run(repo,
			&(struct git_call){ WORDS("merge-base", "--is-ancestor", ancestor->hex, id->hex),
					    .may_deny = true });
	return r < 0 ? r : r == 0;
}

int commit_patch(struct repo *repo, const struct oid *id, enum patch_form form, struct buf *out)
{
	static const char *const forms[] = {
		[PATCH_PLAIN] = "diff-tree --no-commit-id --patch",
		[PATCH_BINARY] = "diff-tree --no-commit-id --binary",
		[PATCH_TEXT] = "diff-tree --no-commit-id --patch --text",
		[PATCH_STAT] = "diff-tree --no-commit-id --stat",
		[PATCH_MAIL] =
			"format-patch -1 --stdout --no-signature --no-cover-letter --no-base --no-notes",
	};
	auto_free char *command =
		xformat("%s %s --root -M --no-color --no-ext-diff --no-textconv %s", forms[form],
			form == PATCH_MAIL ? "" : "-r --diff-merges=first-parent", id->hex);
	auto_strings struct strings words = { 0 };

	strings_split(&words, command, " ");
	return git_run(repo, &(struct git_call){ (const char *const *)words.items, .output = out,
						 .may_fetch = true });
}
