#include "launcher/tty/host_clipboard.h"

#include <poll.h>
#include <signal.h>
#include <sys/param.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/spawn.h"

#define CHUNK 65536
#define MAX_IMAGE_BYTES (64UL * 1024 * 1024)
/* The user's keys wait meanwhile. */
#define TIMEOUT_MS 3000

static const char *const image_types[] = { "image/png", "image/jpeg", "image/webp", "image/gif",
					   "image/bmp" };

static const struct clipboard_tool {
	const char *variable;
	const char *program;
	const char *list_types;
	/* The type follows. */
	const char *fetch;
} tools[] = {
	{ "WAYLAND_DISPLAY", "wl-paste", "--list-types", "--no-newline --type" },
	{ "DISPLAY", "xclip", "-selection clipboard -o -t TARGETS", "-selection clipboard -o -t" },
};

static int read_in_time(int fd, struct buf *out)
{
	const int64_t end = clock_ns(CLOCK_MONOTONIC) / NS_PER_MS + TIMEOUT_MS;

	while (out->length <= MAX_IMAGE_BYTES) {
		const int64_t left = end - clock_ns(CLOCK_MONOTONIC) / NS_PER_MS;
		if (poll(&(struct pollfd){ fd, POLLIN }, 1, (int)MAX(left, 0)) < 1)
			return -ETIMEDOUT;

		ssize_t length = read(fd, buf_reserve(out, CHUNK), CHUNK);
		buf_resize(out, out->length + MAX(length, 0));
		if (length <= 0)
			return or_errno((int)length);
	}
	return -EFBIG;
}

/* Returns its exit status or -errno. */
static int run(const char *program, const char *options, const char *type, struct buf *out)
{
	auto_strings struct strings argv = { 0 };
	int ends[2];

	strings_add(&argv, program);
	strings_split(&argv, options, " ");
	strings_split(&argv, type, " ");
	if (pipe2(ends, O_CLOEXEC) < 0)
		return last_error();

	auto_close int read_fd = ends[0];
	pid_t pid =
		spawn_start(&(struct spawn){ (const char *const *)argv.items,
					     SPAWN_FDS(SPAWN_NULL, ends[1], SPAWN_NULL), .detached = true });
	close(ends[1]);
	if (pid < 0)
		return pid;

	int r = read_in_time(read_fd, out);
	if (r < 0)
		kill(-pid, SIGKILL);

	int status = process_wait(pid);
	return r < 0 ? r : status;
}

/* The types are asked for first, since some owners answer any request with their text. */
static int read_with(const struct clipboard_tool *tool, const char *program, const char **ret_type,
		     struct buf *out)
{
	auto_buf struct buf listing = { 0 };
	auto_strings struct strings offered = { 0 };
	int r = run(program, tool->list_types, "", &listing);

	strings_split(&offered, buf_text(&listing), "\r\n");
	for (size_t i = 0; r == 0 && i < countof(image_types); i++) {
		if (!strings_has(&offered, image_types[i]))
			continue;
		r = run(program, tool->fetch, image_types[i], out);
		if (r == 0 && out->length)
			*ret_type = image_types[i];
		break;
	}
	return r < 0 ? fail_errno(r, "cannot read the clipboard with %s", tool->program) : 0;
}

int host_clipboard_image(const char *untrusted, const char **ret_type, struct buf *out)
{
	bool has_desktop = false;

	for (size_t i = 0; i < countof(tools); i++) {
		auto_free char *program =
			getenv(tools[i].variable) ? spawn_find(tools[i].program, untrusted) : NULL;

		if (program)
			return read_with(&tools[i], program, ret_type, out);
		has_desktop |= !!getenv(tools[i].variable);
	}
	return has_desktop ? fail(-ENOENT, "Ctrl-V pastes an image only if wl-paste or xclip is installed")
			   : 0;
}
