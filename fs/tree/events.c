#include "fs/tree/events.h"

#include "fs/tree/node.h"

/* One save is several events on the host. Those within this time become one. */
#define SETTLE_NS (10 * NS_PER_MS)
#define MERGED_WITHIN 32
#define QUEUE_LIMIT 100000

struct queued_event {
	struct watch_event what;
	int64_t due;
	struct queued_event *prev, *next;
};

static struct watch_event *find_recent(const struct node *folder, const char *name)
{
	struct queued_event *oldest = folder->tree->events;
	struct queued_event *item = oldest ? oldest->prev : NULL;

	for (int tried = 0; item && tried < MERGED_WITHIN; tried++, item = item == oldest ? NULL : item->prev)
		if (item->what.folder == folder && streq(item->what.name, name))
			return &item->what;
	return NULL;
}

static struct watch_event *add(struct node *folder, const char *name)
{
	struct tree *tree = folder->tree;
	struct watch_event *recent = find_recent(folder, name);

	/* Only what the kernel knows can be watched. */
	if (recent || !folder->lookups || tree->event_count >= QUEUE_LIMIT)
		return recent;

	struct queued_event *item = xalloc(sizeof(*item));
	item->what = (struct watch_event){ node_pin(folder), xstrdup(name) };
	item->due = clock_ns(CLOCK_MONOTONIC) + SETTLE_NS;
	DL_APPEND(tree->events, item);
	if (!tree->event_count++)
		pthread_cond_signal(&tree->event_added);
	return &item->what;
}

void event_for_name(struct node *folder, const char *name, bool is_new)
{
	struct watch_event *event = add(folder, name);

	if (event)
		event->is_new |= is_new;
}

void event_for_node(struct node *node)
{
	for (const struct entry *entry = node->entries; entry && !node->folder; entry = entry->alias)
		add(entry->parent, entry->name);
}

void event_for_loss(const struct entry *entry)
{
	struct watch_event *event = add(entry->parent, entry->name);

	if (event && !event->lost)
		event->lost = node_pin(entry->node);
}

/* The kernel marks for good a node that it has seen deleted, so one that lives on or may come back is
 * replaced by a copy. */
static void replace_if_alive(struct node **lost)
{
	if ((*lost)->gone && !(*lost)->record.id)
		return;

	auto_node struct node *alive = *lost;
	struct record record = record_new(alive->folder ? S_IFDIR : S_IFREG, NULL);
	*lost = node_new(alive->tree, &record);
	node_set_gone(*lost);
}

static struct watch_event take_oldest(struct tree *tree)
{
	auto_free struct queued_event *item = tree->events;

	DL_DELETE(tree->events, item);
	tree->event_count--;
	return item->what;
}

bool tree_next_event(struct tree *tree, struct watch_event *ret)
{
	tree->event_under_way = false;
	while (!tree->events_ended) {
		const struct timespec due = time_from_ns(tree->events ? tree->events->due : 0);

		if (!tree->events)
			pthread_cond_wait(&tree->event_added, &tree->lock);
		else if (tree->events->due > clock_ns(CLOCK_MONOTONIC))
			pthread_cond_clockwait(&tree->event_added, &tree->lock, CLOCK_MONOTONIC, &due);
		else if (tree->leased)
			tree_wait(tree);
		else
			break;
	}
	if (tree->events_ended)
		return false;
	tree->event_under_way = true;
	*ret = take_oldest(tree);
	if (ret->lost)
		replace_if_alive(&ret->lost);
	return true;
}

bool node_may_get_event(const struct node *node)
{
	const struct tree *tree = node->tree;

	if (node->lookups)
		return false;
	/* The host's event for a very new file may not have been read yet. */
	return tree->events || tree->event_under_way ||
	       (node->record.ctime > tree->started_at &&
		node->record.ctime > clock_ns(CLOCK_REALTIME) - NS_PER_SECOND);
}

void watch_event_free(struct watch_event *event)
{
	node_unpin(&event->lost);
	node_unpin(&event->folder);
	free(take(event->name));
}

void tree_end_events(struct tree *tree)
{
	pthread_mutex_lock(&tree->lock);
	tree->events_ended = true;
	pthread_cond_signal(&tree->event_added);
	pthread_mutex_unlock(&tree->lock);
}

void events_free(struct tree *tree)
{
	while (tree->events) {
		struct watch_event event = take_oldest(tree);

		watch_event_free(&event);
	}
}
