#include "gate/login_file.h"

#include "gate/server.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/process.h"
#include "lib/base/wire.h"
#include "lib/policy/agent_login.h"
#include "lib/session/shared_versions.h"

/* A lock is a folder, as in Node's proper-lockfile. One this old has lost its holder. */
#define STALE_LOCK_NS (60 * NS_PER_SECOND)
#define OWN_LOCK ".cowl-refresh.lock"

struct login_place {
	const json_t *format;
	char *path;
	char *lock_path;
	bool is_locked;
};

static json_t *load(const struct login_place *place)
{
	auto_buf struct buf text = { 0 };

	read_file(AT_FDCWD, place->path, LARGEST_LOGIN, &text);

	auto_json json_t *login = json_loadb(buf_text(&text), text.length, 0, NULL);
	return json_is_object(login) ? take(login) : json_object();
}

static json_t *list_tokens(const struct login_place *place)
{
	auto_json json_t *login = load(place);
	json_t *tokens =
		json_pack("{sI}", "expires_in", (json_int_t)login_seconds_left(place->format, login));
	const char *name;
	json_t *unused;

	json_object_foreach(json_object_get(place->format, "tokens"), name, unused)
		json_object_set_new(tokens, name, json_string(login_token(place->format, login, name)));
	return tokens;
}

static int take_lock(struct login_place *place)
{
	auto_free char *folder = path_parent(place->lock_path);
	struct stat st;

	if (stat(place->lock_path, &st) == 0 &&
	    clock_ns(CLOCK_REALTIME) - time_to_ns(st.st_mtim) > STALE_LOCK_NS)
		rmdir(place->lock_path);

	int r = make_folders(AT_FDCWD, folder, 0700) ?: or_errno(mkdir(place->lock_path, 0700));
	place->is_locked |= r == 0;
	return r;
}

static void release_lock(struct login_place *place)
{
	if (place->is_locked)
		rmdir(place->lock_path);
	place->is_locked = false;
}

static int store(const struct login_place *place, const json_t *answer, bool starts_anew)
{
	auto_free char *real = resolve_links(place->path);
	auto_json json_t *login = load(place);
	int r = starts_anew ? shared_keep_before_run(server.session, place->path) : 0;

	login_take_answer(place->format, login, answer);

	auto_free char *text = json_dumps(login, JSON_INDENT(2));
	return r < 0 ? r : text ? write_file(AT_FDCWD, real, text, strlen(text), true) : -ENOMEM;
}

static void answer_gate(struct login_place *place, int wire, const json_t *request)
{
	const char *op = json_get_string(request, "op") ?: "";
	const json_t *answer = json_object_get(request, "answer");
	auto_json json_t *reply = streq(op, "read") ? list_tokens(place) : json_object();
	int r = streq(op, "lock") ? take_lock(place) : 0;

	if (streq(op, "finish")) {
		r = answer ? store(place, answer, json_is_true(json_object_get(request, "anew"))) : 0;
		release_lock(place);
	}
	if (r < 0)
		wire_send_error(wire, r);
	else
		wire_send(wire, reply, NULL);
}

static _Noreturn void serve_gate(const char *path, const json_t *format, int wire)
{
	auto_free char *folder = path_parent(path);
	struct login_place place = { format, xstrdup(path),
				     path_join(folder, json_get_string(format, "lock") ?: OWN_LOCK) };
	json_t *request;

	process_close_others(wire);
	for (; wire_receive(wire, &request, NULL) == 0; json_decref(request))
		answer_gate(&place, wire, request);
	release_lock(&place);
	_exit(EXIT_DONE);
}

int login_file_open(const char *path, struct login_file *ret)
{
	const json_t *format = login_format(path);
	int pair[2];

	if (!format)
		return fail(-EINVAL, "cowl does not know the format of the login '%s'", path);

	int r = wire_pair(pair);
	pid_t child = r < 0 ? r : or_errno(fork());
	if (child < 0)
		return fail_errno(child, "cannot open the login '%s'", path);
	if (child == 0)
		serve_gate(path, format, pair[1]);
	close(pair[1]);
	*ret = (struct login_file){ format, pair[0], PTHREAD_MUTEX_INITIALIZER };
	return 0;
}

static int call(struct login_file *file, json_t *message, json_t **ret)
{
	auto_json json_t *request = message;

	pthread_mutex_lock(&file->lock);
	int r = wire_send(file->wire, request, NULL) ?: wire_receive_reply(file->wire, ret);
	pthread_mutex_unlock(&file->lock);
	error_clear();
	return r;
}

json_t *login_file_read(struct login_file *file)
{
	json_t *tokens = NULL;

	call(file, json_pack("{ss}", "op", "read"), &tokens);
	return tokens;
}

int login_file_lock(struct login_file *file)
{
	return call(file, json_pack("{ss}", "op", "lock"), NULL);
}

int login_file_finish(struct login_file *file, const json_t *answer, bool starts_anew)
{
	return call(file, json_pack("{ss sO* sb}", "op", "finish", "answer", answer, "anew", starts_anew),
		    NULL);
}
