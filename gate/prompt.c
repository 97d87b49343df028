#include "gate/prompt.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/ask/ask.h"
#include "lib/base/buf.h"
#include "lib/base/escape.h"
#include "lib/base/install.h"
#include "lib/base/process.h"
#include "lib/base/spawn.h"

struct prompter {
	const struct session *session;
	int wire;
	struct ask_listener listener;
};

struct dialog {
	/* Adds the command, or nothing if this kind of screen is not there. */
	void (*command)(const struct session *session, const struct question *question, struct strings *out);
	/* The status with which it reports that the user closed it. Any other failure means that it cannot
	 * work. */
	int dismissed_status;
};

static const char *const labels[] = { "No", "Once", "For this session", "Always" };

static void add_shell_word(struct buf *out, const char *prefix, const char *word)
{
	buf_printf(out, " %s", prefix);
	shell_quote(out, word);
}

/* The popup runs `cowl requests`, so no text from the jail passes through tmux or a shell. */
static void tmux_command(const struct session *session, const struct question *question, struct strings *out)
{
	auto_free char *cowl = install_program("cowl");
	struct buf script = { 0 };

	if (!getenv("TMUX"))
		return;
	buf_puts(&script, "env");
	add_shell_word(&script, "HOME=", getenv("HOME") ?: "");
	add_shell_word(&script, "XDG_STATE_HOME=", getenv("XDG_STATE_HOME") ?: "");
	add_shell_word(&script, "", cowl);
	buf_puts(&script, " requests");
	add_shell_word(&script, "--folder=", session->project->root);
	add_shell_word(&script, "--session=", session->name);
	buf_printf(&script, " %" PRId64, question->id);

	strings_split(out, "tmux display-popup -E -w 90% -h 10", " ");
	strings_push(out, buf_take(&script));
}

static bool has_desktop(void)
{
	return getenv("WAYLAND_DISPLAY") || getenv("DISPLAY");
}

/* Both desktop programs read markup, and backslash escapes before that. */
static char *describe_as_markup(const struct session *session, const struct question *question)
{
	auto_free char *line = question_describe(question);
	auto_free char *text = xformat("In session %s, %s", session->name, line);
	struct buf markup = { 0 };

	for (const char *at = text; *at; at++)
		buf_printf(&markup, strchr("&<>\\", *at) ? "&#%d;" : "%c", *at);
	return buf_take(&markup);
}

static void zenity_command(const struct session *session, const struct question *question,
			   struct strings *out)
{
	auto_free char *markup = describe_as_markup(session, question);

	if (!has_desktop())
		return;
	/* Buttons only, with No first, since the window may appear under the user's typing. */
	strings_split(out, "zenity --question --switch --title=cowl --width=500", " ");
	strings_push(out, xformat("--text=%s", markup));
	for (size_t answer = 0; answer < countof(labels); answer++) {
		if (question_takes(question, answer))
			strings_push(out, xformat("--extra-button=%s", labels[answer]));
	}
}

static void notify_command(const struct session *session, const struct question *question,
			   struct strings *out)
{
	if (!has_desktop())
		return;
	strings_split(out, "notify-send --app-name=cowl --urgency=critical", " ");
	/* Desktops show three buttons at most; closing the notification says no. */
	for (size_t answer = ANSWER_ONCE; answer < countof(labels); answer++) {
		if (question_takes(question, answer))
			strings_push(out, xformat("--action=%s=%s", labels[answer], labels[answer]));
	}
	strings_add(out, "--");
	strings_add(out, "cowl");
	strings_push(out, describe_as_markup(session, question));
}

/* A notification comes first because it takes no keys away from the agent. */
static const struct dialog dialogs[] = {
	{ notify_command, 0 },
	{ tmux_command, 128 + SIGHUP },
	{ zenity_command, 1 },
};

/* Returns the dialog's status, -ENOENT if the question has gone, or -EPIPE if the run has ended. */
static int wait_for_dialog(const struct prompter *prompter, const struct question *question, pid_t pid)
{
	auto_close int pid_fd = or_errno(syscall(SYS_pidfd_open, pid, 0));
	struct pollfd fds[] = { { pid_fd, POLLIN },
				{ prompter->wire, POLLIN },
				{ prompter->listener.fd, POLLIN } };
	int r = pid_fd < 0 ? pid_fd : 0;

	while (r == 0 && !fds[0].revents) {
		poll(fds, countof(fds), ASK_SECONDS * 1000);
		ask_listener_drain(&prompter->listener);
		r = fds[1].revents ? -EPIPE : ask_is_waiting(prompter->session, question->id) ? 0 : -ENOENT;
	}
	/* On SIGINT, notify-send takes its notification back. */
	if (r < 0) {
		kill(pid, SIGINT);
		if (poll(fds, 1, 1000) < 1)
			kill(pid, SIGKILL);
	}

	int status = process_wait(pid);
	return r < 0 ? r : status;
}

static enum answer read_choice(int output_fd)
{
	char line[64] = "";

	if (pread(output_fd, line, sizeof(line) - 1, 0) < 0)
		return ANSWER_NO;
	line[strcspn(line, "\n")] = '\0';
	for (size_t answer = 0; answer < countof(labels); answer++) {
		if (streq(line, labels[answer]))
			return answer;
	}
	return ANSWER_NO;
}

/* -ENOTSUP if this dialog cannot be shown. */
static int show(const struct prompter *prompter, const struct question *question, const struct dialog *dialog)
{
	auto_close int output_fd = memfd_create("choice", MFD_CLOEXEC);
	auto_strings struct strings argv = { 0 };

	dialog->command(prompter->session, question, &argv);

	const struct spawn spawn = { (const char *const *)argv.items,
				     SPAWN_FDS(SPAWN_NULL, output_fd, SPAWN_NULL), .detached = true };
	pid_t pid = argv.count ? spawn_start(&spawn) : -1;
	if (pid < 0)
		return -ENOTSUP;

	int status = wait_for_dialog(prompter, question, pid);
	if (status < 0)
		return status == -ENOENT ? 0 : status;
	if (status != 0 && status != dialog->dismissed_status)
		return -ENOTSUP;

	/* Someone who closes the prompt while `cowl requests` runs may mean to answer there. */
	enum answer answer = read_choice(output_fd);
	if ((answer != ANSWER_NO || !ask_has_listener(prompter->session)) &&
	    ask_answer(prompter->session, question, answer) < 0)
		ask_answer(prompter->session, question, ANSWER_NO);
	return 0;
}

/* Returns 1 if it has shown a question after @last_id, and 0 if there is none. */
static int show_next(const struct prompter *prompter, int64_t *last_id)
{
	auto_questions struct questions questions = { 0 };
	int r = ask_list(prompter->session, &questions);

	for (size_t i = 0; r >= 0 && i < questions.count; i++) {
		const struct question *question = &questions.items[i];

		if (question->id <= *last_id || question->kind == QUESTION_HOST)
			continue;
		*last_id = question->id;
		r = -ENOTSUP;
		for (size_t kind = 0; r == -ENOTSUP && kind < countof(dialogs); kind++)
			r = show(prompter, question, &dialogs[kind]);
		return r < 0 ? r : 1;
	}
	return r;
}

int prompt_serve(const struct session *session, int wire, int listener_fd)
{
	const struct prompter prompter = { session, wire, { listener_fd } };
	struct pollfd fds[] = { { wire, POLLIN }, { listener_fd, POLLIN } };
	int64_t last_id = 0;

	while (!fds[0].revents) {
		ask_listener_drain(&prompter.listener);

		int r = show_next(&prompter, &last_id);
		if (r < 0)
			return r == -EPIPE || r == -ENOTSUP ? 0 : r;
		if (r == 0)
			poll(fds, countof(fds), -1);
	}
	return 0;
}
