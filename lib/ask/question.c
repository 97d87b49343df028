/* Turns a question into a line for the user, and into JSON for its file. */
#include "lib/ask/folder.h"
#include "lib/base/escape.h"

/* So that the jail cannot push the subject off the screen. */
#define LONGEST_REMARK 200

static const struct {
	const char *name;
	const char *phrase;
} kinds[] = {
	[QUESTION_PATH] = { "path", "wants to read" },
	[QUESTION_HOST] = { "host", "wants to connect to" },
	[QUESTION_SIGNATURE] = { "signature", "wants a signature from the ssh key" },
	[QUESTION_REQUEST] = { "request", "asks for access to" },
	[QUESTION_LOGIN] = { "login", "wants your browser to open" },
	[QUESTION_WRITE] = { "write", "wants to send" },
	[QUESTION_NEW_LOGIN] = { "new-login", "wants to replace your login with a new one from" },
};

const char *question_kind_name(enum question_kind kind)
{
	return kinds[kind].name;
}

const char *answer_name(enum answer answer)
{
	return (const char *const[]){ "no", "once", "session", "save" }[answer];
}

bool question_takes(const struct question *question, enum answer answer)
{
	if (question->kind == QUESTION_LOGIN || question->kind == QUESTION_NEW_LOGIN)
		return answer <= ANSWER_ONCE;
	return question->kind != QUESTION_REQUEST || answer != ANSWER_ONCE;
}

static void add_remark(struct buf *out, const char *before, const char *text, const char *after)
{
	size_t length = strnlen(text, LONGEST_REMARK);

	buf_puts(out, before);
	escape_into(out, text, length, "");
	buf_printf(out, "%s%s", text[length] ? "..." : "", after);
}

char *question_describe(const struct question *question)
{
	struct buf line = { 0 };

	if (question->command && *question->command)
		add_remark(&line, "'", question->command, "'");
	else
		buf_puts(&line, "a command");
	buf_printf(&line, " %s ", kinds[question->kind].phrase);
	escape_into(&line, question->subject, strlen(question->subject), "");
	if (question->reason && *question->reason)
		add_remark(&line, " (", question->reason, ")");
	return buf_take(&line);
}

json_t *question_to_json(const struct question *question)
{
	return json_pack("{sI sI si so so so}", "id", (json_int_t)question->id, "deadline",
			 (json_int_t)question->deadline, "kind", question->kind, "subject",
			 json_exact(question->subject), "command", json_exact(question->command ?: ""),
			 "reason", json_exact(question->reason ?: ""));
}

static const char *keep_text(const json_t *object, const char *key, struct strings *texts)
{
	char *text = json_exact_value(json_object_get(object, key));

	if (text)
		strings_push(texts, text);
	return text && *text ? text : NULL;
}

int question_from_json(const json_t *object, struct strings *texts, struct question *ret)
{
	uint64_t kind = json_get_integer(object, "kind");
	const char *subject = keep_text(object, "subject", texts);

	if (kind >= countof(kinds) || !subject)
		return -EBADMSG;
	*ret = (struct question){
		.kind = kind,
		.subject = subject,
		.command = keep_text(object, "command", texts),
		.reason = keep_text(object, "reason", texts),
		.id = json_get_integer(object, "id"),
		.deadline = json_get_integer(object, "deadline"),
	};
	return 0;
}
