#include "fs/fuse/consent.h"

#include "fs/fuse/pool.h"
#include "lib/ask/ask.h"
#include "lib/base/clock.h"

/* The kernel tries a failed read again, which must not ask again. */
#define REFUSAL_LASTS_NS NS_PER_SECOND

/* One question at a time, so that reads ahead on one file share an answer. */
static pthread_mutex_t asking = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint waiting;
static const struct node *refused;
static int64_t refused_at;

static void ask_user(struct server *server, struct node *node, pid_t tid)
{
	struct tree *tree = server->tree;
	auto_free char *path = node_origin(node);

	tree_unlock(&tree);
	auto_free char *line = command_line_of(server->commands, tid);
	int64_t command = command_of(server->commands, tid, ACTIVITY_OPENING);
	enum answer answer =
		path ? ask(server->session, &(struct question){ QUESTION_PATH, path, line }) : ANSWER_NO;
	tree_lock(tree);

	if (answer != ANSWER_NO) {
		node_give_consent(node);
		return;
	}
	refused = node;
	refused_at = clock_ns(CLOCK_MONOTONIC);
	tree_journal_denial(node, "", node_rule(node), "read", command);
}

int obtain_consent(struct server *server, struct node *node, pid_t tid)
{
	struct tree *tree = server->tree;

	if (!node_needs_consent(node))
		return 0;
	pool_about_to_wait();
	waiting++;
	tree_unlock(&tree);
	pthread_mutex_lock(&asking);
	tree_lock(tree);
	if (node_needs_consent(node) &&
	    (refused != node || clock_ns(CLOCK_MONOTONIC) - refused_at > REFUSAL_LASTS_NS))
		ask_user(server, node, tid);
	pthread_mutex_unlock(&asking);
	waiting--;
	return node_needs_consent(node) ? -EACCES : 0;
}

bool consent_is_pending(void)
{
	return waiting;
}
