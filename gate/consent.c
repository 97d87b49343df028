#include "gate/consent.h"

#include "gate/jail_helper.h"
#include "gate/jobs.h"
#include "gate/server.h"
#include "lib/base/hash.h"

struct waiter {
	void (*answered)(bool granted, void *context);
	void *context;
	struct waiter *prev, *next;
};

struct open_question {
	enum question_kind kind;
	char *subject;
	char *reason;
	struct socket_ends ends;
	enum answer answer;
	struct waiter *waiters;
	struct open_question *prev, *next;
};

static struct open_question *open_questions;

static void put_question(void *context)
{
	struct open_question *open = context;
	auto_free char *command = owner_command(jail_helper_find_owner(&open->ends));

	open->answer =
		ask(server.session, &(struct question){ open->kind, open->subject, command, open->reason });
}

static void on_answered(void *context)
{
	auto_free struct open_question *open = context;

	DL_DELETE(open_questions, open);
	while (open->waiters) {
		auto_free struct waiter *waiter = open->waiters;

		DL_DELETE(open->waiters, waiter);
		waiter->answered(open->answer != ANSWER_NO, waiter->context);
	}
	free(open->subject);
	free(open->reason);
}

static struct open_question *find_or_start(const struct question *question, const struct socket_ends *ends)
{
	struct open_question *open;

	DL_FOREACH(open_questions, open) {
		if (question->kind == QUESTION_HOST && streq(open->subject, question->subject))
			return open;
	}
	if (server.stopping || jobs_are_full(QUEUE_QUESTIONS) ||
	    (question->kind == QUESTION_HOST && !ask_has_listener(server.session)))
		return NULL;

	open = xalloc(sizeof(*open));
	*open = (struct open_question){ question->kind, xstrdup(question->subject),
					xstrdup_or_null(question->reason), *ends };
	DL_APPEND(open_questions, open);
	job_start(QUEUE_QUESTIONS, put_question, on_answered, open);
	return open;
}

bool consent_seek(const struct question *question, const struct socket_ends *ends,
		  void (*answered)(bool granted, void *context), void *context)
{
	struct open_question *open = find_or_start(question, ends);

	if (!open)
		return false;

	struct waiter *waiter = xalloc(sizeof(*waiter));
	*waiter = (struct waiter){ answered, context };
	DL_APPEND(open->waiters, waiter);
	return true;
}

void consent_withdraw(const void *context)
{
	struct open_question *open;
	struct waiter *waiter;

	DL_FOREACH(open_questions, open) {
		DL_SEARCH_SCALAR(open->waiters, waiter, context, context);
		if (waiter) {
			DL_DELETE(open->waiters, waiter);
			free(waiter);
		}
	}
}
