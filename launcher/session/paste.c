#include "launcher/session/paste.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>

#include "launcher/inside/inside.h"
#include "launcher/jail/pasted_copies.h"
#include "launcher/session/supervisor.h"
#include "launcher/tty/host_clipboard.h"
#include "launcher/tty/pasted_paths.h"
#include "lib/base/base64.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/process.h"
#include "lib/policy/pasted.h"
#include "lib/session/daemon.h"

#define MAX_PATHS 200
#define MAX_PROBLEMS 10
#define IMAGE_MS 5000
#define BASE64 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

static void note_problem(struct paste *paste, int result)
{
	if (result < 0 && paste->problems.count < MAX_PROBLEMS &&
	    !strings_has(&paste->problems, error_message(result)))
		strings_add(&paste->problems, error_message(result));
	error_clear();
}

static int announce(const struct session *session, const struct strings *paths)
{
	int r = paths->count ? daemon_call(session, json_pack("{ss}", "op", "policy"), NULL) : 0;

	for (size_t i = 0; r == 0 && i < paths->count; i++)
		r = daemon_call(session,
				json_pack("{ss s{ss so ss}}", "op", "record", "entry", "op", "policy", "path",
					  json_exact(paths->items[i]), "detail", RULE_PASTED),
				NULL);
	return r;
}

/* Adds the file's path to @fresh if the policy has changed for it. */
static int show_file(const struct session *session, const char *written, struct strings *fresh)
{
	auto_free char *path = *written == '~' ? path_absolute(session->project->home,
							       written + 1 + strspn(written + 1, "/"))
					       : path_absolute("/", written);
	struct pasted_file file = { 0 };
	int r = policy_add_pasted(session, path, &file);
	auto_free char *real = file.path;

	if (r <= 0)
		return r;
	if (file.is_new)
		strings_add(fresh, real);

	auto_close int root_fd = supervisor_jail_root(session);
	r = root_fd < 0 ? root_fd : pasted_copy_make(session, root_fd, real, &file);
	return r < 0 || streq(path, real) ? r : pasted_copy_make(session, root_fd, path, &file);
}

/* A terminal changes line breaks and drops controls as it pastes, so only letters and digits are compared. */
static void add_letters(const char *bytes, size_t length, struct buf *out)
{
	for (size_t i = 0; i < length; i++)
		if (isalnum((unsigned char)bytes[i]))
			buf_putc(out, bytes[i]);
}

/* Whether the command may have put @text on the clipboard itself, under --terminal desktop. */
static bool may_come_from_jail(const struct escape_filter *filter, const char *text)
{
	auto_strings struct strings copies = { 0 };
	auto_buf struct buf pasted = { 0 };
	bool may = false;

	add_letters(text, strlen(text), &pasted);
	strings_split(&copies, buf_text(&filter->copied), "\n");
	strings_foreach(copy, &copies) {
		const char *padding = *copy + strspn(*copy, BASE64);
		auto_buf struct buf decoded = { 0 };
		auto_buf struct buf letters = { 0 };

		base64_decode(*copy, &decoded);
		add_letters(buf_text(&decoded), decoded.length, &letters);
		/* Terminals disagree on what broken base64 says. */
		may |= padding[strspn(padding, "=")] || strstr(buf_text(&letters), buf_text(&pasted));
	}
	return may;
}

static void show_files(struct paste *paste, const struct strings *paths)
{
	auto_strings struct strings fresh = { 0 };

	if (paths->count > MAX_PATHS)
		note_problem(paste,
			     fail(-E2BIG, "only the first %d paths of a paste open their files", MAX_PATHS));
	for (size_t i = 0; i < paths->count && i < MAX_PATHS; i++)
		note_problem(paste, show_file(paste->session, paths->items[i], &fresh));
	note_problem(paste, announce(paste->session, &fresh));
}

static void take_text(struct paste *paste, const struct terminal *terminal, const char *text,
		      bool is_bracketed)
{
	auto_strings struct strings paths = { 0 };

	pasted_paths_find(text, is_bracketed, &paths);
	if (paths.count && may_come_from_jail(&terminal->filter, text))
		note_problem(
			paste,
			fail(-EPERM, "a pasted path opened no file, since the command may have copied it"));
	else
		show_files(paste, &paths);
}

/* A process of its own keeps the time even if cowl is suspended or killed. */
static void remove_image_later(struct paste *paste, int run_fd)
{
	paste->remover = fork();
	if (paste->remover == 0) {
		setsid();
		process_silence(STDIN_FILENO, STDERR_FILENO);
		process_close_others(run_fd);
		process_title_set("cowl-paste");
		poll(NULL, 0, IMAGE_MS);
	}
	if (paste->remover <= 0)
		unlinkat(run_fd, path_name(INSIDE_CLIPBOARD), 0);
	if (paste->remover == 0)
		_exit(EXIT_DONE);
}

static void remove_image(struct paste *paste, int run_fd)
{
	if (paste->remover > 0 && kill(paste->remover, SIGKILL) == 0)
		process_wait(paste->remover);
	paste->remover = 0;
	unlinkat(run_fd, path_name(INSIDE_CLIPBOARD), 0);
}

/* The jail may have left anything under that name. */
static int write_new(int run_fd, const char *name, const char *heading, const struct buf *image)
{
	auto_close int fd = open_beneath(run_fd, name, O_WRONLY | O_CREAT | O_EXCL, 0400);
	int r = fd < 0 ? fd : write_all(fd, heading, strlen(heading)) ?: write_all(fd, image->data, image->length);

	return r < 0 ? fail_errno(r, "cannot pass the clipboard's image to the jail") : 0;
}

/* Puts a paste of the image's path in the place of the key. The file stays, since it is read with the prompt.
 */
static int paste_as_path(int run_fd, const char *type, const struct buf *image, struct key_place key,
			 struct buf *typed)
{
	auto_free char *name =
		xformat("pasted-%" PRId64 ".%s", clock_ns(CLOCK_REALTIME) / NS_PER_MS, path_name(type));
	struct buf replaced = { 0 };
	int r = write_new(run_fd, name, "", image);

	if (r < 0)
		return r;
	buf_add(&replaced, typed->data, key.start);
	buf_printf(&replaced, "\033[200~/run/%s\033[201~", name);
	buf_add(&replaced, typed->data + key.end, typed->length - key.end);
	buf_free(typed);
	*typed = replaced;
	return 0;
}

static int take_paste_key(struct paste *paste, struct key_place key, struct buf *typed)
{
	auto_buf struct buf image = { 0 };
	const char *type = NULL;
	int r = host_clipboard_image(project_untrusted_folder(paste->session->project), &type, &image);
	if (!type && paste->remover <= 0)
		return r;

	auto_close int root_fd = supervisor_jail_root(paste->session);
	auto_close int run_fd = root_fd < 0 ? root_fd : open_beneath(root_fd, "run", O_PATH | O_DIRECTORY, 0);
	if (run_fd < 0)
		return fail_errno(run_fd, "cannot pass the clipboard's image to the jail");
	remove_image(paste, run_fd);
	if (!type)
		return r;
	if (paste->images_as_paths)
		return paste_as_path(run_fd, type, &image, key, typed);

	auto_free char *heading = xformat("%s\n", type);
	r = write_new(run_fd, path_name(INSIDE_CLIPBOARD), heading, &image);
	remove_image_later(paste, run_fd);
	return r;
}

static void follow_keys(void *context, struct terminal *terminal, const struct keys_found *found)
{
	struct paste *paste = context;

	strings_foreach(text, &found->pastes)
		take_text(paste, terminal, *text, true);
	take_text(paste, terminal, buf_text(&found->text), false);
	if (found->paste_key.end && found->paste_key.end <= terminal->typed.length)
		note_problem(paste, take_paste_key(paste, found->paste_key, &terminal->typed));
}

/* What the command writes into a pipeline may reach the terminal, and no filter sees it. */
static bool is_piped(int stream)
{
	struct stat st;

	return fstat(stream, &st) == 0 && (S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode));
}

void paste_watch(struct paste *paste, struct terminal *terminal)
{
	/* Unfiltered output can make some terminals type whatever it likes. */
	if (terminal->filter.rights == TERMINAL_ALL || is_piped(STDOUT_FILENO) || is_piped(STDERR_FILENO))
		return;
	terminal->on_keys = follow_keys;
	terminal->on_keys_context = paste;
}

void paste_attached(const struct session *session, const struct strings *addresses)
{
	auto_with(paste_close) struct paste paste = { session };
	auto_strings struct strings paths = { 0 };

	strings_foreach(address, addresses) {
		/* A fragment names the lines that the user has selected. */
		auto_free char *file = xstrndup(*address, strcspn(*address, "#?"));

		pasted_paths_find(file, false, &paths);
	}
	show_files(&paste, &paths);
}

void paste_close(struct paste *paste)
{
	strings_foreach(problem, &paste->problems)
		notice("%s", *problem);
	strings_free(&paste->problems);
}
