/* Versions of a file, against plain copies in memory: whatever is written later, a sealed one never changes,
 * and pruning harms none that it keeps.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <sys/param.h>

#include "lib/base/io.h"
#include "lib/store/content.h"
#include "lib/store/layer.h"
#include "lib/store/prune.h"
#include "lib/store/rows.h"

struct version {
	struct content content;
	int64_t sealed;
	struct buf bytes;
};

static char home[] = "/tmp/cowl-content-XXXXXX";
static struct project project;
static struct session *session;
static struct store *store;
static unsigned seed;

static int64_t below(int64_t limit)
{
	return limit > 0 ? rand_r(&seed) % limit : 0;
}

static void open_store(void)
{
	assert_int_equal(store_open(session, &store), 0);
	assert_int_equal(store_become_writer(store), 0);
}

static void commit(void)
{
	assert_int_equal(db_begin(store, true), 0);
	assert_int_equal(layer_list_put(store, &store->unsaved_layers), 0);
	layer_list_free(&store->unsaved_layers);
	store->counters.batch++;
	assert_int_equal(rows_put_counters(store, &store->counters), 0);
	assert_int_equal(db_commit(store, false), 0);
}

static void commit_and_reopen(void)
{
	commit();
	store_close(&store);
	open_store();
}

static int set_up(void **state)
{
	assert_int_equal(session_create(&project, NULL, &session), 0);
	open_store();
	return 0;
}

static int tear_down(void **state)
{
	store_close(&store);
	session_close(&session);
	return 0;
}

static struct draft draft_of(struct version *version)
{
	return (struct draft){ &version->content, &version->sealed };
}

static void grow(struct buf *bytes, size_t length)
{
	if (length <= bytes->length)
		return;
	memset(buf_reserve(bytes, length - bytes->length), 0, length - bytes->length);
	buf_resize(bytes, length);
}

static void write_random(struct version *version, int64_t offset, int64_t length)
{
	grow(&version->bytes, offset + length);
	buf_reserve(&version->bytes, 0);
	memset(version->bytes.data + offset, (int)(1 + below(255)), length);
	assert_int_equal(
		content_write(store, draft_of(version), version->bytes.data + offset, length, offset), 0);
}

static struct version seal(struct version *version)
{
	struct version copy = { version->content, version->content.length };

	version->sealed = MAX(version->sealed, version->content.length);
	buf_add(&copy.bytes, version->bytes.data, version->bytes.length);
	return copy;
}

static void assert_holds(const struct version *version)
{
	auto_free char *read = xalloc(version->bytes.length);

	assert_int_equal(content_read(store, &version->content, read, version->bytes.length, 0), 0);
	assert_int_equal(memcmp(read, buf_text(&version->bytes), version->bytes.length), 0);
}

static void change_randomly(struct version *version, int64_t scale)
{
	const int64_t size = (int64_t)version->bytes.length;
	const int64_t offset = below(size);
	const int64_t length = 1 + below(scale / 8);

	switch (below(8)) {
	case 0:
		content_cut(draft_of(version), offset);
		buf_resize(&version->bytes, offset);
		break;
	case 1:
		assert_int_equal(content_punch(store, draft_of(version), offset, length), 0);
		if (size)
			memset(version->bytes.data + offset, 0, MIN(length, size - offset));
		break;
	case 2:
		write_random(version, below(scale), length);
		break;
	case 3:
	case 4:
		write_random(version, size, length);
		break;
	default:
		write_random(version, offset, length);
	}
}

/* Prunes with @sealed as history, and checks and counts the versions that stay. */
static size_t prune_and_check(const struct version *live, size_t live_count, const struct version *sealed,
			      size_t count, int64_t bytes)
{
	auto_free struct content *in_use = xresize(NULL, live_count, sizeof(*in_use));
	size_t kept = 0;

	for (size_t i = 0; i < live_count; i++)
		in_use[i] = live[i].content;
	assert_true(store_prune(store, &(struct prune_goal){ HISTORY_BUDGET, bytes, in_use, live_count,
							     &store->unsynced }) >= 0);
	assert_int_equal(store_become_writer(store), 0);
	for (size_t i = 0; i < live_count; i++)
		assert_holds(&live[i]);
	for (size_t i = 0; i < count; i++) {
		int64_t flags = 0;

		assert_int_equal(
			db_integer(store, &flags, "SELECT flags FROM node_history WHERE seq = ?", "i", i + 1),
			0);
		if (!(flags & RECORD_PRUNED))
			assert_holds(&sealed[i]);
		kept += !(flags & RECORD_PRUNED);
	}
	return kept;
}

static void prune_in_steps(const struct version *live, size_t live_count, const struct version *sealed,
			   size_t count)
{
	assert_int_equal(db_run(store, "DELETE FROM node_history", ""), 0);
	for (size_t i = 0; i < count; i++) {
		const struct record record = { NODE_FIRST_FREE, S_IFREG, .blocks = 9999,
					       .content = sealed[i].content };

		assert_int_equal(rows_put_node_history(store, (int64_t)i + 1, &record), 0);
	}
	assert_int_equal(prune_and_check(live, live_count, sealed, count, 0), count);

	const int64_t before = content_disk_use(store);
	const size_t some = prune_and_check(live, live_count, sealed, count, before / 10);
	assert_in_range(some, 1, count - 1);
	assert_in_range(prune_and_check(live, live_count, sealed, count, INT64_MAX / 2), 0, some - 1);
	assert_in_range(content_disk_use(store), 0, before / 2);
}

static void run_model(int64_t scale)
{
	struct version live[3] = { 0 };
	auto_free struct version *sealed = NULL;
	size_t count = 0;

	for (int step = 0; step < 400; step++) {
		struct version *version = &live[below(countof(live))];

		change_randomly(version, scale);
		assert_holds(version);
		if (below(3) == 0)
			*array_push(sealed, count) = seal(version);
		/* A rollback: an old version is written to again, beside whatever else grew from it. */
		if (count && below(12) == 0) {
			commit();
			assert_int_equal(store_become_writer(store), 0);
			buf_free(&version->bytes);
			*version = seal(&sealed[below((int64_t)count)]);
		}
		if (below(60) == 0)
			commit_and_reopen();
	}
	commit_and_reopen();
	prune_in_steps(live, countof(live), sealed, count);
	for (size_t i = 0; i < count; i++)
		buf_free(&sealed[i].bytes);
	for (size_t i = 0; i < countof(live); i++)
		buf_free(&live[i].bytes);
}

static void sealed_versions_never_change(void **state)
{
	const int64_t scales[] = { 600, 50000, 700000 };

	for (unsigned round = 0; round < 2 * countof(scales); round++) {
		seed = round;
		run_model(scales[round % countof(scales)]);
	}
}

static void later_versions_of_a_large_file_cost_what_changed(void **state)
{
	const int64_t size = 16 << 20;
	struct version version = { 0 };

	write_random(&version, 0, size);
	for (int i = 0; i < 100; i++) {
		version.sealed = version.content.length;
		write_random(&version, i % 2 ? (int64_t)version.bytes.length : below(size), 80);
	}
	assert_holds(&version);
	assert_in_range(content_disk_use(store), size, size + size / 8);
	buf_free(&version.bytes);
}

static void tiny_scattered_writes_make_few_extents(void **state)
{
	const int64_t size = 256 << 10;
	struct version version = { 0 };
	struct content_layer *layer;

	write_random(&version, 0, size);
	version.sealed = size;
	for (int i = 0; i < 20000; i++)
		write_random(&version, below(size), 1);
	assert_holds(&version);
	assert_int_equal(layer_get(store, version.content.file, &layer), 0);
	assert_in_range(layer->map.count, 1, size / 200);
	buf_free(&version.bytes);
}

static void holes_are_found_through_layers(void **state)
{
	const int64_t far = 8 << 20;
	struct version version = { 0 };

	write_random(&version, far, 4096);
	version.sealed = version.content.length;
	write_random(&version, far / 2, 4096);
	assert_int_equal(version.content.offset, CONTENT_LAYER);
	assert_int_equal(content_seek(store, &version.content, 2 * far, 0, SEEK_DATA), far / 2);
	assert_int_equal(content_seek(store, &version.content, 2 * far, far / 2, SEEK_HOLE), far / 2 + 4096);
	assert_int_equal(content_seek(store, &version.content, 2 * far, far / 2 + 4096, SEEK_DATA), far);
	assert_int_equal(content_seek(store, &version.content, 2 * far, far + 4096, SEEK_DATA), -ENXIO);
	buf_free(&version.bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(sealed_versions_never_change, set_up, tear_down),
		cmocka_unit_test_setup_teardown(later_versions_of_a_large_file_cost_what_changed, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(tiny_scattered_writes_make_few_extents, set_up, tear_down),
		cmocka_unit_test_setup_teardown(holes_are_found_through_layers, set_up, tear_down),
	};

	if (!mkdtemp(home) || setenv("HOME", home, 1) < 0 || unsetenv("XDG_STATE_HOME") < 0 ||
	    project_at(home, &project) < 0)
		return 1;

	int failed = cmocka_run_group_tests(tests, NULL, NULL);
	project_free(&project);
	return remove_tree(AT_FDCWD, home) < 0 || failed;
}
