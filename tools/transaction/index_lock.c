#include "tools/transaction/index_lock.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/git/index.h"

/* An editor's git status holds the lock for a moment. */
#define LOCK_TRIES 150
#define LOCK_PAUSE (20 * NS_PER_MS)

struct names {
	char *index;
	char *lock;
	char *new;
	char *new_lock;
	/* What the lock holds. */
	char *mark;
};

#define auto_names auto_with(names_free)

static struct names names_of(const struct transaction *transaction, const char *git_dir)
{
	return (struct names){ path_join(git_dir, "index"), path_join(git_dir, "index.lock"),
			       xformat("%s/index.cowl-%s", git_dir, transaction->id),
			       xformat("%s/index.cowl-%s.lock", git_dir, transaction->id),
			       xformat("cowl %s: any cowl command in the project removes this lock\n",
				       transaction->id) };
}

static void names_free(struct names *names)
{
	free(names->index);
	free(names->lock);
	free(names->new);
	free(names->new_lock);
	free(names->mark);
}

static int write_new(const char *path, const char *text)
{
	auto_close int fd = or_errno(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));

	return fd < 0 ? fd : write_all(fd, text, strlen(text));
}

/* The lock appears with its content, where the file system has links. */
static int try_lock(const struct names *names)
{
	int r = or_errno(link(names->new_lock, names->lock));

	return r == -EPERM || r == -ENOTSUP ? write_new(names->lock, names->mark) : r;
}

static int take_lock(const struct names *names)
{
	const struct timespec pause = time_from_ns(LOCK_PAUSE);
	int r = write_new(names->new_lock, names->mark);

	for (int tries = 1; r == 0 && (r = try_lock(names)) == -EEXIST && tries < LOCK_TRIES; tries++) {
		nanosleep(&pause, NULL);
		r = 0;
	}
	unlink(names->new_lock);
	if (r != -EEXIST)
		return r < 0 ? fail_errno(r, "cannot make '%s'", names->lock) : 0;
	r = fail(-EBUSY, "cannot lock git's index: '%s' exists", names->lock);
	hint("wait for the other git command to end; if there is none, remove that file");
	return r;
}

int index_prepare(const struct transaction *transaction, const struct git_step *step)
{
	if (!step->index.count)
		return 0;

	auto_names struct names names = names_of(transaction, step->repo->git_dir);
	int r = take_lock(&names);
	return r < 0 ? r : index_write_edited(step->repo, &step->index, names.new);
}

int index_complete(const struct transaction *transaction, const struct git_step *step)
{
	if (!step->index.count)
		return 0;

	auto_names struct names names = names_of(transaction, step->repo->git_dir);
	if (step->clean_paths.count)
		index_note_times(names.new, step->root, &step->clean_paths);

	auto_close int fd = open(names.new, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		return 0;
	return fd < 0 || fsync(fd) < 0 ? fail_errno(last_error(), "cannot write '%s'", names.new) : 0;
}

static int remove_if_there(const char *path)
{
	return unlink(path) < 0 && errno != ENOENT ? last_error() : 0;
}

int index_release(const struct transaction *transaction, const struct git_step *step, bool install)
{
	auto_project struct project found = { 0 };
	auto_buf struct buf held = { 0 };

	if (!step->index.count || project_at(step->root, &found) < 0 || !found.git_dir)
		return 0;

	auto_names struct names names = names_of(transaction, found.git_dir);
	int r = read_file(AT_FDCWD, names.lock, strlen(names.mark), &held);
	bool is_ours = r == 0 && streq(buf_text(&held), names.mark);

	if (r == -ENOENT || r == -EFBIG)
		r = 0;
	if (r == 0 && is_ours && install && rename(names.new, names.index) < 0 && errno != ENOENT)
		r = last_error();
	if (r == 0)
		r = remove_if_there(names.new) ?: remove_if_there(names.new_lock);
	if (r == 0 && is_ours)
		r = remove_if_there(names.lock);
	return r < 0 ? fail_errno(r, "cannot replace '%s'", names.index) : 0;
}
