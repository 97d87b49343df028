/* `cowl requests`: lists the jail's questions, waits for them, and takes the user's answers. */
#include "launcher/verbs/verbs.h"

#include <inttypes.h>
#include <poll.h>
#include <termios.h>

#include "lib/ask/ask.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/json_values.h"

#define ANSWER_COUNT (ANSWER_SAVED + 1)

static const struct {
	char key;
	const char *label;
} choices[ANSWER_COUNT] = {
	[ANSWER_NO] = { 'n', "[n]o (default)" },
	[ANSWER_ONCE] = { 'o', "[o]nce" },
	[ANSWER_SESSION] = { 's', "for the [s]ession" },
	[ANSWER_SAVED] = { 'a', "[a]lways in this project" },
};

static int64_t seconds_left(const struct question *question)
{
	int64_t left = question->deadline - clock_ns(CLOCK_REALTIME);

	return left > 0 ? (left + NS_PER_SECOND - 1) / NS_PER_SECOND : 0;
}

static void print_question(const struct question *question, bool as_json)
{
	if (as_json) {
		auto_json json_t *object = json_pack("{sI ss so so sI}", "id", (json_int_t)question->id,
						     "kind", question_kind_name(question->kind), "command",
						     json_text_or_null(question->command), "reason",
						     json_text_or_null(question->reason), "seconds_left",
						     (json_int_t)seconds_left(question));

		json_set_path(object, "subject", question->subject);
		json_print_line(stdout, object);
	} else {
		auto_free char *line = question_describe(question);

		printf("%" PRId64 "  %s\n", question->id, line);
	}
	fflush(stdout);
}

static const struct question *find_question(const struct questions *questions, int64_t id)
{
	for (size_t i = 0; i < questions->count; i++) {
		if (questions->items[i].id == id)
			return &questions->items[i];
	}
	return NULL;
}

/* An answer's name, or its key. Negative for anything else. */
static int parse_answer(const char *word)
{
	for (int answer = 0; answer < ANSWER_COUNT; answer++) {
		if (streq(word, answer_name(answer)) || (word[0] == choices[answer].key && !word[1]))
			return answer;
	}
	return -EINVAL;
}

static void print_choices(const struct question *question)
{
	for (int i = 1; i <= ANSWER_COUNT; i++) {
		if (question_takes(question, i % ANSWER_COUNT))
			printf("  %s", choices[i % ANSWER_COUNT].label);
	}
	printf("  (%" PRId64 " s) ", seconds_left(question));
	fflush(stdout);
}

/* Returns -ENOENT if the question goes meanwhile, and -EPIPE at the end of the input. */
static int read_answer(const struct session *session, const struct ask_listener *listener,
		       const struct question *question)
{
	char line[256];

	for (print_choices(question); ask_is_waiting(session, question->id); ask_listener_drain(listener)) {
		struct pollfd fds[] = { { STDIN_FILENO, POLLIN }, { listener->fd, POLLIN } };

		/* An asker that is killed rings no bell. */
		if (poll(fds, countof(fds), (seconds_left(question) + 1) * 1000) < 0 || !fds[0].revents)
			continue;

		ssize_t length = read(STDIN_FILENO, line, sizeof(line) - 1);
		if (length <= 0)
			return -EPIPE;
		line[length] = '\0';
		line[strcspn(line, "\n")] = '\0';

		int answer = *line ? parse_answer(line) : ANSWER_NO;
		if (answer >= 0 && question_takes(question, answer))
			return answer;
		print_choices(question);
	}
	return -ENOENT;
}

static int converse(const struct session *session, const struct ask_listener *listener,
		    const struct question *question)
{
	/* What was typed before the question appeared is no answer to it. */
	tcflush(STDIN_FILENO, TCIFLUSH);
	print_question(question, false);

	int answer = read_answer(session, listener, question);
	if (answer == -ENOENT)
		puts("\n  no longer waiting");
	if (answer < 0)
		return answer == -EPIPE ? answer : 0;

	if (ask_answer(session, question, answer) < 0) {
		error_report(-EIO);
		ask_answer(session, question, ANSWER_NO);
		error_clear();
	}
	return 0;
}

static int watch(const struct session *session, bool interactive, bool as_json)
{
	auto_listener struct ask_listener listener = { .fd = -1 };
	auto_strings struct strings shown = { 0 };
	int r = ask_listen(session, false, &listener);

	if (r < 0)
		return r;
	notice("waiting for questions from '%s'; Ctrl-C stops", session->name);

	for (;;) {
		auto_questions struct questions questions = { 0 };
		bool idle = true;

		ask_listener_drain(&listener);
		r = ask_list(session, &questions);
		for (size_t i = 0; r >= 0 && idle && i < questions.count; i++) {
			auto_free char *id = xformat("%" PRId64, questions.items[i].id);

			if (strings_has(&shown, id))
				continue;
			strings_push(&shown, take(id));
			idle = false;
			if (interactive)
				r = converse(session, &listener, &questions.items[i]);
			else
				print_question(&questions.items[i], as_json);
		}
		if (r < 0)
			return r == -EPIPE ? 0 : r;

		/* With no question on the screen, only a hang-up of the terminal matters. */
		struct pollfd fds[] = { { listener.fd, POLLIN }, { STDOUT_FILENO, 0 } };
		if (idle && poll(fds, countof(fds), -1) > 0 && fds[1].revents)
			return 0;
	}
}

static int answer_one(const struct session *session, const struct questions *questions, char **words)
{
	auto_listener struct ask_listener listener = { .fd = -1 };
	char *end;
	int64_t id = strtoll(words[0], &end, 10);
	int answer = words[1] ? parse_answer(words[1]) : 0;

	if (*end || end == words[0] || answer < 0 || (words[1] && words[2]) ||
	    (!words[1] && !isatty(STDIN_FILENO)))
		return fail(-EUSAGE, "give a question's number, and then once, session, save or no");

	const struct question *question = find_question(questions, id);
	if (!question)
		return fail(-ENOENT, "question %" PRId64 " does not wait for an answer", id);
	if (words[1])
		return ask_answer(session, question, answer);

	int r = ask_listen(session, true, &listener);
	if (r >= 0)
		r = converse(session, &listener, question);
	return r == -EPIPE ? 0 : r;
}

static int run_on_session(const struct session *session, const struct args *args)
{
	auto_questions struct questions questions = { 0 };
	bool as_json = args_has(args, "json");
	bool interactive =
		!as_json && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !args_has(args, "list");

	if (!args->word_count && (interactive || args_has(args, "watch")))
		return watch(session, interactive, as_json);

	int r = ask_list(session, &questions);
	if (r < 0 || args->word_count)
		return r < 0 ? r : answer_one(session, &questions, args->words);

	for (size_t i = 0; i < questions.count; i++)
		print_question(&questions.items[i], as_json);
	if (!questions.count && !as_json)
		printf("No questions from '%s'.\n", session->name);
	return 0;
}

static int run(const struct args *args)
{
	auto_project struct project project = { 0 };
	auto_session struct session *session = NULL;
	int r = project_find(&project);

	if (r >= 0)
		r = session_open(&project, args_value(args, "session"), &session);
	return r < 0 ? r : run_on_session(session, args);
}

const struct verb requests_verb = {
	.name = "requests",
	.words = "[NUMBER [once|session|save|no]]",
	.summary = "Show and answer questions from the jail",
	.options =
		(const struct option_spec[]){
			{ "list", 0, NULL, "Print the waiting questions and stop, even on a terminal" },
			{ "watch", 0, NULL, "Keep listening, and print each question as it comes" },
			OPTION_JSON,
			{ 0 },
		},
	.run = run,
};
