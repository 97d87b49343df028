#include "fs/fuse/scans.h"

#include "fs/fuse/warmer.h"
#include "lib/base/clock.h"

/* Each lookup of a file adds one to a credit, and each other request takes two. From the first figure on, the
 * jail counts as scanning. */
#define CREDIT_OF_SCAN 32
#define CREDIT_LIMIT 64
#define WAITING_LIMIT 64
/* A lookup waits no longer than this, since the listing cannot come while the program that sent it has the
 * folder locked, as for a rename. */
#define WAIT_NS (5 * NS_PER_MS)

struct waiting {
	fuse_req_t request;
	struct node *folder;
	char *name;
};

static struct {
	atomic_int credit;
	pthread_mutex_t lock;
	/* Oldest first, as the warmer takes them. */
	struct waiting waiting[WAITING_LIMIT];
	atomic_size_t count;
	atomic_int_fast64_t deadline;
} scan = { .lock = PTHREAD_MUTEX_INITIALIZER };

void scan_note_file(struct tree *tree, struct node *folder)
{
	with_lock(tree);

	folder_count_file_lookup(folder);
	if (scan.credit < CREDIT_LIMIT)
		scan.credit++;
}

void scan_note_other_work(void)
{
	if (scan.credit > 0)
		scan.credit -= 2;
}

static void reset_deadline(void)
{
	scan.deadline = clock_ns(CLOCK_MONOTONIC) + WAIT_NS;
}

bool scan_puts_off(fuse_req_t request, struct node *folder, const char *name)
{
	if (scan.credit < CREDIT_OF_SCAN)
		return false;

	struct tree *tree = tree_lock(((struct server *)fuse_req_userdata(request))->tree);
	auto_free char *path = folder_claim_listing(folder);
	tree_unlock(&tree);
	if (!path)
		return false;

	pthread_mutex_lock(&scan.lock);
	bool waits = warmer_list_next(path) && scan.count < WAITING_LIMIT;
	if (waits && !scan.count)
		reset_deadline();
	if (waits)
		scan.waiting[scan.count++] = (struct waiting){ request, folder, xstrdup(name) };
	pthread_mutex_unlock(&scan.lock);
	return waits;
}

/* Answers the lookup that waits for @folder, if any; or with NULL the oldest. */
static void answer_waiting(const struct node *folder)
{
	struct waiting found = { 0 };

	pthread_mutex_lock(&scan.lock);
	for (size_t i = 0; i < scan.count && !found.request; i++)
		if (!folder || scan.waiting[i].folder == folder) {
			found = scan.waiting[i];
			memmove(&scan.waiting[i], &scan.waiting[i + 1], (--scan.count - i) * sizeof(found));
		}
	pthread_mutex_unlock(&scan.lock);
	if (found.request)
		answer_lookup(found.request, found.folder, found.name, folder);
	free(found.name);
}

void scan_note_listing(const struct node *folder, bool for_warmer)
{
	if (!scan.count)
		return;
	answer_waiting(folder);
	if (for_warmer)
		reset_deadline();
}

bool scan_has_waiting(void)
{
	return scan.count;
}

int scan_answer_overdue(void)
{
	if (scan.count && clock_ns(CLOCK_MONOTONIC) >= scan.deadline) {
		reset_deadline();
		answer_waiting(NULL);
	}
	return scan.count ? 1 : -1;
}
