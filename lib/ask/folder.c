#include "lib/ask/folder.h"

#include "lib/base/io.h"

int questions_open(const struct session *session)
{
	if (mkdirat(session->dir_fd, ASK_FOLDER, 0700) < 0 && errno != EEXIST)
		return last_error();
	return or_errno(openat(session->dir_fd, ASK_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

int pipe_create(int folder_fd, const char *name)
{
	auto_free char *draft = xformat("draft.%d", gettid());

	unlinkat(folder_fd, draft, 0);
	if (mkfifoat(folder_fd, draft, 0600) < 0)
		return last_error();

	/* Open for writing too, so that it never reads as ended. */
	auto_close int fd = or_errno(openat(folder_fd, draft, O_RDWR | O_NONBLOCK | O_CLOEXEC));
	int r = fd < 0 ? fd : or_errno(linkat(folder_fd, draft, folder_fd, name, 0));
	unlinkat(folder_fd, draft, 0);
	return r < 0 ? r : take_fd(&fd);
}

bool pipe_has_reader(int folder_fd, const char *name)
{
	auto_close int fd = openat(folder_fd, name, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0;
}

int pipe_send(int folder_fd, const char *name, char byte)
{
	if (!pipe_has_reader(folder_fd, name))
		return -ENXIO;

	auto_close int fd = openat(folder_fd, name, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 || write(fd, &byte, 1) < 0 ? last_error() : 0;
}

int pipes_visit(int folder_fd, const char *prefix, bool wake)
{
	auto_strings struct strings names = { 0 };
	int alive = 0;

	if (list_folder(folder_fd, ".", &names) < 0)
		return 0;

	strings_foreach(name, &names) {
		if (!after_prefix(*name, prefix))
			continue;
		if (pipe_has_reader(folder_fd, *name))
			alive++;
		else if (errno == ENXIO)
			unlinkat(folder_fd, *name, 0);
		if (wake)
			pipe_send(folder_fd, *name, '!');
	}
	return alive;
}
