/* Lists the waiting questions and carries out the user's answers, for `cowl requests`, the review screen
 * and prompts. */
#include <inttypes.h>
#include <sys/mman.h>

#include "lib/ask/folder.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/search.h"
#include "lib/base/sorted.h"
#include "lib/base/spawn.h"

#define LARGEST_TEXT (4 * 1024 * 1024)

/* Also clears away what an asker that was killed has left. */
static bool is_waiting(int folder_fd, int64_t id)
{
	auto_free char *question_name = xformat("%" PRId64 ".question", id);
	auto_free char *pipe_name = xformat("%" PRId64 ".answer", id);

	if (pipe_has_reader(folder_fd, pipe_name))
		return faccessat(folder_fd, question_name, F_OK, 0) == 0;
	if (errno == ENXIO) {
		unlinkat(folder_fd, question_name, 0);
		unlinkat(folder_fd, pipe_name, 0);
	}
	return false;
}

bool ask_is_waiting(const struct session *session, int64_t id)
{
	auto_close int folder_fd = questions_open(session);

	return is_waiting(folder_fd, id);
}

static void load_question(int folder_fd, const char *name, struct questions *questions)
{
	auto_json json_t *object = read_json(folder_fd, name, LARGEST_TEXT);
	struct question question;

	if (question_from_json(object, &questions->texts, &question) >= 0 &&
	    is_waiting(folder_fd, question.id))
		*array_push(questions->items, questions->count) = question;
}

static int compare_ids(const void *a, const void *b)
{
	return compare_numbers(&((const struct question *)a)->id, &((const struct question *)b)->id);
}

int ask_list(const struct session *session, struct questions *ret)
{
	auto_close int folder_fd = questions_open(session);
	auto_strings struct strings names = { 0 };
	struct questions questions = { 0 };
	int r = folder_fd < 0 ? folder_fd : list_folder(folder_fd, ".", &names);

	if (r < 0)
		return fail_errno(r, "cannot read the questions of '%s'", session->name);

	strings_foreach(name, &names) {
		if (has_suffix(*name, ".question"))
			load_question(folder_fd, *name, &questions);
	}
	sort_in_order(questions.items, questions.count, compare_ids);
	*ret = questions;
	return 0;
}

void questions_free(struct questions *questions)
{
	free(questions->items);
	strings_free(&questions->texts);
	*questions = (struct questions){ 0 };
}

static int run_allow(const struct session *session, const char *subject, bool save)
{
	auto_free char *cowl = install_program("cowl");
	const char *argv[10] = { cowl, "allow", "-s", session->name, "-C", session->project->root, "--save" };
	auto_close int output_fd = or_errno(memfd_create("output", MFD_CLOEXEC));
	auto_buf struct buf output = { 0 };

	argv[6 + save] = "--";
	argv[7 + save] = subject;

	int status = output_fd < 0
			     ? output_fd
			     : spawn_run(&(struct spawn){ argv, SPAWN_FDS(SPAWN_NULL, output_fd, output_fd),
							  .detached = true });
	if (status < 0)
		return fail_errno(status, "cannot run '%s'", cowl);
	if (status == 0)
		return 0;

	lseek(output_fd, 0, SEEK_SET);
	read_all(output_fd, LARGEST_TEXT, &output);

	const char *cause = after_prefix(buf_text(&output), "cowl: ") ?: buf_text(&output);
	return fail(-EINVAL, "cannot allow '%s': %.*s", subject, (int)strcspn(cause, "\n"), cause);
}

static int grant_key(const char *folder, const char *fingerprint)
{
	auto_free char *path = path_join(folder, GRANTED_KEYS);
	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (fd < 0 || dprintf(fd, "%s\n", fingerprint) < 0)
		return fail_errno(last_error(), "cannot write '%s'", path);
	return 0;
}

static int open_in_browser(const char *address)
{
	/* The shell leaves the browser to init, and the address stays one word. */
	const char *argv[] = { "sh", "-c", "command -v xdg-open && { xdg-open \"$0\" & }", address, NULL };
	const struct spawn spawn = { argv, "/bin/sh", SPAWN_FDS(SPAWN_NULL, SPAWN_NULL, SPAWN_NULL),
				     .detached = true };

	if (!after_prefix(address, "https://") || spawn_run(&spawn) != 0)
		return fail(-ENOEXEC, "cannot start a browser with xdg-open; open %s yourself", address);
	return 0;
}

static int carry_out(const struct session *session, const struct question *question, enum answer answer)
{
	bool save = answer == ANSWER_SAVED;

	if (question->kind == QUESTION_LOGIN && answer == ANSWER_ONCE)
		return open_in_browser(question->subject);
	if (answer < ANSWER_SESSION)
		return 0;
	if (question->kind == QUESTION_SIGNATURE)
		return grant_key(save ? session->project->state_dir : session->path, question->subject);
	return run_allow(session, question->subject, save);
}

int ask_answer(const struct session *session, const struct question *question, enum answer answer)
{
	auto_close int folder_fd = questions_open(session);
	auto_free char *question_name = xformat("%" PRId64 ".question", question->id);
	auto_free char *pipe_name = xformat("%" PRId64 ".answer", question->id);

	if (!question_takes(question, answer))
		return fail(-EINVAL, "'%s' is no answer to a %s question", answer_name(answer),
			    question_kind_name(question->kind));
	if (!ask_is_waiting(session, question->id))
		return fail(-ENOENT, "question %" PRId64 " no longer waits for an answer", question->id);

	int r = carry_out(session, question, answer);
	if (r < 0)
		return r;

	/* Off the list now, rather than when the asker wakes. */
	unlinkat(folder_fd, question_name, 0);
	if (pipe_send(folder_fd, pipe_name, answer) < 0 && answer == ANSWER_ONCE)
		return fail(-ENOENT, "question %" PRId64 " no longer waits for an answer", question->id);
	return 0;
}

int ask_listen(const struct session *session, bool prompts_only, struct ask_listener *ret)
{
	auto_close int folder_fd = questions_open(session);
	auto_free char *name = xformat("%s%d.%" PRId64, prompts_only ? PROMPTER_PREFIX : LISTENER_PREFIX,
				       getpid(), clock_ns(CLOCK_REALTIME));
	int fd = folder_fd < 0 ? folder_fd : pipe_create(folder_fd, name);

	if (fd < 0)
		return fail_errno(fd, "cannot listen for the questions of '%s'", session->name);
	*ret = (struct ask_listener){ fd, xformat("%s/%s/%s", session->path, ASK_FOLDER, name) };
	return 0;
}

void ask_listener_drain(const struct ask_listener *listener)
{
	char bytes[256];

	while (read(listener->fd, bytes, sizeof(bytes)) > 0)
		;
}

void ask_listener_close(struct ask_listener *listener)
{
	if (!listener->path)
		return;
	unlink(listener->path);
	free(take(listener->path));
	close_fd(&listener->fd);
}
