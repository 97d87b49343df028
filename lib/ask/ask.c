/* The side that asks. */
#include <inttypes.h>
#include <poll.h>
#include <sys/file.h>

#include "lib/ask/folder.h"
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

/* How soon an asker sees that the last listener has gone. */
#define RECHECK_MS 200
#define LARGEST_KEY_LIST (1024 * 1024)

static bool anyone_to_ask(int folder_fd, enum question_kind kind, bool wake)
{
	int listeners = pipes_visit(folder_fd, LISTENER_PREFIX, wake);

	if (kind != QUESTION_HOST)
		listeners += pipes_visit(folder_fd, PROMPTER_PREFIX, wake);
	return listeners > 0;
}

/* Numbers are never used twice, so that a late answer cannot land on another question. */
static int64_t next_id(int folder_fd)
{
	auto_close int fd = openat(folder_fd, "counter", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	int64_t id = 0;

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0 || pread(fd, &id, sizeof(id), 0) < 0)
		return last_error();
	id++;

	int r = pwrite_all(fd, &id, sizeof(id), 0);
	return r < 0 ? r : id;
}

static enum answer wait_for_answer(int folder_fd, int answer_fd, enum question_kind kind)
{
	int64_t end = clock_ns(CLOCK_BOOTTIME) + ASK_SECONDS * NS_PER_SECOND;
	unsigned char byte;

	for (;;) {
		/* Looked at before the pipe, since a listener may answer and leave at once. */
		bool gives_up = clock_ns(CLOCK_BOOTTIME) >= end || !anyone_to_ask(folder_fd, kind, false);

		if (read(answer_fd, &byte, 1) == 1)
			return byte <= ANSWER_SAVED ? byte : ANSWER_NO;
		if (gives_up)
			return ANSWER_NO;
		poll(&(struct pollfd){ answer_fd, POLLIN }, 1, RECHECK_MS);
	}
}

enum answer ask(const struct session *session, const struct question *question)
{
	auto_close int folder_fd = questions_open(session);
	struct question posted = *question;

	if (folder_fd < 0 || !anyone_to_ask(folder_fd, question->kind, false))
		return ANSWER_NO;

	posted.id = next_id(folder_fd);
	posted.deadline = clock_ns(CLOCK_REALTIME) + ASK_SECONDS * NS_PER_SECOND;
	if (posted.id < 0)
		return ANSWER_NO;

	auto_free char *question_name = xformat("%" PRId64 ".question", posted.id);
	auto_free char *answer_name = xformat("%" PRId64 ".answer", posted.id);
	auto_json json_t *object = question_to_json(&posted);
	auto_close int answer_fd = pipe_create(folder_fd, answer_name);
	enum answer answer = ANSWER_NO;

	if (answer_fd >= 0 && write_json(folder_fd, question_name, object, false) >= 0 &&
	    anyone_to_ask(folder_fd, question->kind, true))
		answer = wait_for_answer(folder_fd, answer_fd, question->kind);

	unlinkat(folder_fd, question_name, 0);
	unlinkat(folder_fd, answer_name, 0);
	anyone_to_ask(folder_fd, question->kind, true);
	return answer;
}

bool ask_has_listener(const struct session *session)
{
	auto_close int folder_fd = openat(session->dir_fd, ASK_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return folder_fd >= 0 && pipes_visit(folder_fd, LISTENER_PREFIX, false) > 0;
}

void ask_granted_keys(const struct session *session, struct strings *out)
{
	auto_free char *saved = path_join(session->project->state_dir, GRANTED_KEYS);
	auto_buf struct buf text = { 0 };

	/* Without the files no key is granted, and the user is asked. */
	read_file(session->dir_fd, GRANTED_KEYS, LARGEST_KEY_LIST, &text);
	read_file(AT_FDCWD, saved, LARGEST_KEY_LIST, &text);
	strings_split(out, buf_text(&text), "\n");
}
