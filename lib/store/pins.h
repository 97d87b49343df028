/* Tells pruning which points other programs are reading. A reader holds a lock on the content folder, at the
 * offsets of its points, so a pin ends with the reader however that ends. store.h has the reader's side. */
#pragma once

#include "lib/store/db.h"

struct pins {
	struct pinned_points {
		int64_t first;
		int64_t last;
	} * items;
	size_t count;
	int fd;
};

/* Lists the pins. No new one is made until pins_release(). */
int pins_hold(struct store *store, struct pins *ret);
void pins_release(struct pins *pins);
/* Whether a point from @first to @last is pinned. */
bool pins_touch(const struct pins *pins, int64_t first, int64_t last);
