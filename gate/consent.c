#include "gate/consent.h"

#include "gate/jail_helper.h"
#include "gate/jobs.h"
#include "gate/server.h"
#include "lib/ask/ask.h"
#include "lib/base/hash.h"

struct waiter {
	void (*answered)(bool granted, void *context);
	void *context;
	struct waiter *prev, *next;
};

struct host_question {
	char *subject;
	struct socket_ends ends;
	enum answer answer;
	struct waiter *waiters;
	struct host_question *prev, *next;
};

static struct host_question *inquiries;

static void put_question(void *context)
{
	struct host_question *inquiry = context;
	auto_free char *command = owner_command(jail_helper_find_owner(&inquiry->ends));

	inquiry->answer = ask(server.session, &(struct question){ QUESTION_HOST, inquiry->subject, command });
}

static void on_answered(void *context)
{
	auto_free struct host_question *inquiry = context;

	DL_DELETE(inquiries, inquiry);
	while (inquiry->waiters) {
		auto_free struct waiter *waiter = inquiry->waiters;

		DL_DELETE(inquiry->waiters, waiter);
		waiter->answered(inquiry->answer != ANSWER_NO, waiter->context);
	}
	free(inquiry->subject);
}

static struct host_question *find_or_start(const char *subject, const struct socket_ends *ends)
{
	struct host_question *inquiry;

	DL_FOREACH(inquiries, inquiry) {
		if (streq(inquiry->subject, subject))
			return inquiry;
	}
	if (server.stopping || jobs_are_full(QUEUE_QUESTIONS) || !ask_has_listener(server.session))
		return NULL;

	inquiry = xalloc(sizeof(*inquiry));
	*inquiry = (struct host_question){ xstrdup(subject), *ends };
	DL_APPEND(inquiries, inquiry);
	job_start(QUEUE_QUESTIONS, put_question, on_answered, inquiry);
	return inquiry;
}

bool consent_seek(const char *host, int port, const struct socket_ends *ends,
		  void (*answered)(bool granted, void *context), void *context)
{
	auto_free char *subject = xformat("%s:%d", host, port);
	struct host_question *inquiry = find_or_start(subject, ends);

	if (!inquiry)
		return false;

	struct waiter *waiter = xalloc(sizeof(*waiter));
	*waiter = (struct waiter){ answered, context };
	DL_APPEND(inquiry->waiters, waiter);
	return true;
}

void consent_withdraw(const void *context)
{
	struct host_question *inquiry;
	struct waiter *waiter;

	DL_FOREACH(inquiries, inquiry) {
		DL_SEARCH_SCALAR(inquiry->waiters, waiter, context, context);
		if (waiter) {
			DL_DELETE(inquiry->waiters, waiter);
			free(waiter);
		}
	}
}
