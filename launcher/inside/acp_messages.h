/* Judges the messages of the Agent Client Protocol between an editor and an agent in the jail, for `cowl
 * acp`. An editor reads files and runs commands for its agent, on the host. So those services are taken out
 * of what it offers, and of the agent's calls only those pass that show something to the user or ask them. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/json.h"

struct session;

/* Start it as { 0 }. */
struct acp_exchange {
	/* Whole lines, for the caller to send and remove. */
	struct buf to_editor;
	struct buf to_agent;
	/* May be NULL. Gives a text to add to a prompt, or NULL. */
	char *(*fetch_news)(const struct session *session);
	const struct session *session;

	/* The prompts under way: for each of the protocol's sessions the id of the request. */
	json_t *prompts;
	/* In version 2 a prompt's answer only says that it has arrived. */
	bool ends_by_update;
};

/* What one line meant, for the caller to act on before it sends the line. Start it as { 0 }. */
struct acp_effects {
	/* The text of a prompt that begins, or NULL; and the addresses of what the user has attached. */
	char *prompt;
	struct strings attached;
	/* The folder that the editor wants the agent to work in, or NULL. */
	char *folder;
	/* The last prompt under way has ended. */
	bool finished;
	/* The agent has asked the user, or the user has answered. */
	bool asked;
	bool answered;
	/* For the user, or NULL. Not escaped. */
	char *complaint;
};

/* @line lacks its line break, and may be changed. */
void acp_from_editor(struct acp_exchange *exchange, char *line, size_t length, struct acp_effects *out);
void acp_from_agent(struct acp_exchange *exchange, char *line, size_t length, struct acp_effects *out);

void acp_effects_free(struct acp_effects *effects);
void acp_exchange_free(struct acp_exchange *exchange);
