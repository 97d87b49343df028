/* Questions from a running session to its user, and their answers. They pass through files and named pipes
 * in the session's folder, so asking needs no more than the right to make, open and remove those there.
 * The daemon, the gate and `cowl request` ask; `cowl requests`, the review and the gate's prompts answer. */
#pragma once

#include "lib/base/json.h"
#include "lib/session/session.h"

#define ASK_SECONDS 30
#define ASK_FOLDER "questions"

enum question_kind {
	/* The subject is an absolute path. */
	QUESTION_PATH,
	/* HOST:PORT. Only put to someone who is listening, never as a prompt. */
	QUESTION_HOST,
	/* A key's fingerprint; the reason holds its comment. */
	QUESTION_SIGNATURE,
	/* What `cowl allow` takes, a path being absolute, with the agent's reason. */
	QUESTION_REQUEST,
	/* The address of a login page, to be opened in the user's browser. */
	QUESTION_LOGIN,
	/* A rule for one request, as `cowl allow` takes it; the reason says what that would change. */
	QUESTION_WRITE,
	/* The host that would give an agent a login in the place of one that works. */
	QUESTION_NEW_LOGIN,
};

enum answer {
	ANSWER_NO,
	ANSWER_ONCE,
	ANSWER_SESSION,
	ANSWER_SAVED,
};

/* All its text comes from the jail: escape it before showing it. */
struct question {
	enum question_kind kind;
	const char *subject;
	/* Either may be NULL. */
	const char *command;
	const char *reason;
	/* Set by ask_list(): the number to answer by, and when time runs out, on CLOCK_REALTIME. */
	int64_t id;
	int64_t deadline;
};

/* ---- Asking */

/* Blocks for up to ASK_SECONDS; any thread may call it. Gives ANSWER_NO at once if nobody can be asked, and
 * on any failure. Before ANSWER_SESSION or ANSWER_SAVED arrives, the session's policy has been changed, which
 * takes a "policy" request to the daemon: do not hold what that needs. */
enum answer ask(const struct session *session, const struct question *question);
/* Whether a program such as `cowl requests` is waiting for questions. */
bool ask_has_listener(const struct session *session);
/* Adds the fingerprints of the keys that may sign without a question, by an earlier answer. */
void ask_granted_keys(const struct session *session, struct strings *out);

/* ---- Answering */

struct questions {
	/* Oldest first. */
	struct question *items;
	size_t count;
	struct strings texts;
};

#define auto_questions auto_with(questions_free)

/* The questions that wait for an answer now. */
int ask_list(const struct session *session, struct questions *ret);
void questions_free(struct questions *questions);
bool ask_is_waiting(const struct session *session, int64_t id);
/* One escaped line, such as "'curl example.org' wants to connect to example.org:443". */
never_null char *question_describe(const struct question *question);
const char *question_kind_name(enum question_kind kind);
/* Whether @answer makes sense: a request cannot be granted once, and a login page only once. */
bool question_takes(const struct question *question, enum answer answer);
/* "no", "once", "session" or "save". */
const char *answer_name(enum answer answer);

/* Carries out a lasting answer, by running `cowl allow`, and then passes it on. Prints nothing.
 * -ENOENT, described, if the question has gone. */
int ask_answer(const struct session *session, const struct question *question, enum answer answer);

struct ask_listener {
	/* Readable when a question has come or gone. Call ask_listener_drain(), then ask_list(). */
	int fd;
	char *path;
};

#define auto_listener auto_with(ask_listener_close)

/* From now until it is closed, the session has someone to ask. With @prompts_only it does not count for
 * unknown hosts. The session need not be running yet. Start a listener as { .fd = -1 }. */
int ask_listen(const struct session *session, bool prompts_only, struct ask_listener *ret);
void ask_listener_drain(const struct ask_listener *listener);
void ask_listener_close(struct ask_listener *listener);
