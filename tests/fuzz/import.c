/* An exported session. The input gets a valid last line, or no mutation would pass the checksum. What is
 * accepted must open at its start and its end, and its files must be readable. */
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/policy.h"
#include "lib/store/image.h"
#include "tests/fuzz/fuzz.h"
#include "tools/archive/rows.h"

static char *home;
static struct project project;
static json_t *policy;

static void remove_home(void)
{
	remove_tree(AT_FDCWD, home);
}

static void make_home(void)
{
	home = path_join(access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp", "cowl-fuzz.XXXXXX");
	if (!mkdtemp(home) || atexit(remove_home) != 0)
		abort();

	auto_free char *root = path_join(home, "project");
	auto_free char *file = path_join(root, "file");
	if (setenv("HOME", home, 1) < 0 || unsetenv("XDG_STATE_HOME") < 0 ||
	    unsetenv("XDG_CONFIG_HOME") < 0 || mkdir(root, 0700) < 0 ||
	    write_file(AT_FDCWD, file, "host\n", 5, false) < 0 || project_at(root, &project) < 0 ||
	    policy_build(&project, NULL, &policy) < 0)
		abort();
	/* Compiling the built-in lists would be most of each run. */
	json_object_clear(json_object_get(policy, "lists"));
}

static void add_last_line(struct buf *text)
{
	unsigned char sum[32];

	EVP_Digest(text->data, text->length, sum, NULL, EVP_sha256(), NULL);
	buf_puts(text, "{\"row\":\"end\",\"sha256\":\"");
	for (size_t i = 0; i < sizeof(sum); i++)
		buf_printf(text, "%02x", sum[i]);
	buf_puts(text, "\"}\n");
}

/* Most inputs fail here, at a fraction of the cost of a session. */
static bool rows_are_readable(const struct buf *text)
{
	struct session nowhere = { &project };
	const struct store store = { &nowhere };
	auto_fclose FILE *in = fmemopen(text->data, text->length, "r");
	auto_archive struct archive *archive = archive_new(in);
	struct archive_row row;

	archive->store = &store;
	while (archive_read(archive, &row) == 0)
		if (row.kind == ROW_END)
			return true;
	return false;
}

static void read_whole(struct store *store, int64_t point)
{
	auto_view struct view *view = NULL;
	auto_differences struct differences list = { 0 };
	char bytes[256];

	if (view_open(store, point, &view) < 0)
		abort();
	if (view_held_paths(view, &list) < 0)
		return;
	for (size_t i = 0; i < list.count; i++) {
		record_pread(store, list.items[i].before, bytes, sizeof(bytes), 0);
		record_pread(store, list.items[i].after, bytes, sizeof(bytes), 0);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_buf struct buf text = { 0 };

	if (!home)
		make_home();
	buf_add(&text, data, size);
	add_last_line(&text);
	if (!rows_are_readable(&text))
		return 0;

	auto_fclose FILE *in = fmemopen(text.data, text.length, "r");
	auto_archive struct archive *archive = NULL;
	auto_session struct session *session = NULL;
	struct store *store = NULL;
	if (archive_open(in, &archive) < 0)
		return 0;
	if (session_create(&project, "fuzzed", &session) < 0 || policy_save(policy, session->dir_fd) < 0)
		abort();
	if (archive_import(archive, session) == 0 && store_open(session, &store) == 0) {
		read_whole(store, POINT_START);
		read_whole(store, INT64_MAX);
		store_close(&store);
	}
	if (session_destroy(session) < 0)
		abort();
	return 0;
}
