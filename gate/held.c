#include "gate/held.h"

#include "gate/consent.h"
#include "gate/record.h"
#include "gate/server.h"
#include "gate/tokens.h"
#include "gate/writes.h"

struct held_decision {
	struct relay *relay;
	const struct dial_request *target;
	const struct socket_ends *ends;
	void (*done)(int status, void *context);
	void *context;
	struct event *start;
	struct forge_write write;
	/* How many of its paths the user has been asked about, or needed no question. */
	size_t cleared;
	struct token_exchange *exchange;
};

void held_cancel(struct held_decision *decision)
{
	consent_withdraw(decision);
	event_drop(&decision->start);
	forge_write_free(&decision->write);
	if (decision->exchange)
		token_exchange_drop(decision->exchange);
	free(decision);
}

static void finish(struct held_decision *decision, int status)
{
	decision->done(status, decision->context);
	held_cancel(decision);
}

static void refuse(struct held_decision *decision, char *rule)
{
	decision->relay->inspector.current.refusal = rule;
	finish(decision, 0);
}

static void clear_next_path(struct held_decision *decision);

static void on_write_answered(bool granted, void *context)
{
	struct held_decision *decision = context;
	struct http_request *request = &decision->relay->inspector.current;

	if (granted) {
		decision->cleared++;
		clear_next_path(decision);
		return;
	}
	/* So that the advice and the journal name the very mutation. */
	free(request->path);
	request->path = xstrdup(decision->write.paths.items[decision->cleared]);
	refuse(decision, xstrdup(RULE_NO_CONSENT));
}

static void clear_next_path(struct held_decision *decision)
{
	const struct dial_request *target = decision->target;
	struct inspector *inspector = &decision->relay->inspector;
	const char *method = inspector->current.method;

	/* From the first again, since a path may have been denied while a question waited. */
	for (size_t i = 0; i < decision->write.paths.count; i++) {
		const char *text = decision->write.paths.items[i];
		auto_url_path struct url_path path = { 0 };
		auto_free char *rule = request_rule_text(method, target->host, target->port, text);
		struct host_verdict verdict = { 0 };

		if (url_path_read(text, false, &path) == 0)
			verdict = hosts_decide_request(&server.rules, target->host, target->port, method,
						       &path);
		if (verdict.allowed ||
		    (i < decision->cleared && verdict.rule && verdict.rule->effect == EFFECT_ASK))
			continue;
		decision->cleared = i;
		if (!rule || !verdict.rule || verdict.rule->effect == EFFECT_DENY)
			refuse(decision, refusal_rule(verdict));
		else if (!consent_seek(&(struct question){ QUESTION_WRITE, rule,
							   .reason = decision->write.description },
				       decision->ends, on_write_answered, decision))
			on_write_answered(false, decision);
		return;
	}
	inspector->held.state = HELD_RELEASED;
	finish(decision, 0);
}

static void on_exchanged(int status, const char *body, void *context)
{
	struct held_decision *decision = context;
	auto_free char *line = xformat("%d From cowl", status);

	decision->exchange = NULL;
	relay_answer(decision->relay, line, "application/json", body);
	finish(decision, status);
}

static void on_login_answered(bool granted, void *context)
{
	struct held_decision *decision = context;

	if (granted)
		token_exchange_start(decision->exchange, decision->target, on_exchanged, decision);
	else
		refuse(decision, xstrdup(RULE_NEW_LOGIN));
}

static void exchange_tokens(struct held_decision *decision)
{
	const char *refusal = NULL;

	decision->exchange = token_exchange_new(&decision->relay->inspector, &refusal);
	if (!decision->exchange)
		refuse(decision, xstrdup(refusal));
	else if (!token_exchange_replaces(decision->exchange))
		on_login_answered(true, decision);
	else if (!consent_seek(&(struct question){ QUESTION_NEW_LOGIN, decision->target->host },
			       decision->ends, on_login_answered, decision))
		on_login_answered(false, decision);
}

static void on_start(int unused, short what, void *context)
{
	struct held_decision *decision = context;
	const struct inspector *inspector = &decision->relay->inspector;
	const struct http_request *request = &inspector->current;
	/* The server would also read an operation from the query. */
	bool is_whole = !http_in_body(&inspector->request_body) && !strchr(request->decoded_resource, '?');

	if (request->hold == HOLD_FOR_TOKENS) {
		exchange_tokens(decision);
		return;
	}
	forge_write_describe(request->method, request->path, &inspector->held.body, is_whole,
			     &decision->write);
	clear_next_path(decision);
}

struct held_decision *held_decide(struct relay *relay, const struct dial_request *target,
				  const struct socket_ends *ends, void (*done)(int status, void *context),
				  void *context)
{
	struct held_decision *decision = xalloc(sizeof(*decision));

	*decision = (struct held_decision){ relay, target,  ends,
					    done,  context, server_watch(-1, 0, on_start, decision) };
	event_active(decision->start, EV_TIMEOUT, 0);
	return decision;
}
