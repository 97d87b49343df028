#include "gate/login_file.h"

#include "gate/server.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/process.h"
#include "lib/base/wire.h"
#include "lib/policy/agent_login.h"
#include "lib/session/shared_versions.h"

struct login_place {
	const json_t *format;
	const char *path;
	/* Set while it is held. */
	char *lock;
};

static json_t *load(const struct login_place *place)
{
	auto_json json_t *login = read_json(AT_FDCWD, place->path, LARGEST_LOGIN);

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

static int store(const struct login_place *place, const json_t *answer, bool starts_anew)
{
	auto_json json_t *login = load(place);
	int r = starts_anew ? shared_keep_before_run(server.session, place->path) : 0;

	login_take_answer(place->format, login, answer);

	auto_free char *text = json_dumps(login, JSON_INDENT(2));
	return r < 0 ? r : text ? write_file(AT_FDCWD, place->path, text, strlen(text), true) : -ENOMEM;
}

static void answer_gate(struct login_place *place, int wire, const json_t *request)
{
	const char *op = json_get_string(request, "op") ?: "";
	const json_t *answer = json_object_get(request, "answer");
	json_t *reply = streq(op, "read") ? list_tokens(place) : json_object();
	int r = streq(op, "lock") && !place->lock ? login_lock(place->format, place->path, &place->lock) : 0;

	if (streq(op, "finish")) {
		r = answer ? store(place, answer, json_is_true(json_object_get(request, "anew"))) : 0;
		login_unlock(&place->lock);
	}
	wire_reply(wire, r, reply);
}

static _Noreturn void serve_gate(const char *path, const json_t *format, int wire)
{
	struct login_place place = { format, path };
	json_t *request;

	process_close_others(wire);
	for (; wire_receive(wire, &request, NULL) == 0; json_decref(request))
		answer_gate(&place, wire, request);
	login_unlock(&place.lock);
	_exit(EXIT_DONE);
}

int login_file_open(const json_t *format, const char *path, struct login_file *ret)
{
	int pair[2];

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

static int call(struct login_file *file, json_t *request, json_t **ret)
{
	pthread_mutex_lock(&file->lock);
	int r = wire_send_new(file->wire, request, NULL) ?: wire_receive_reply(file->wire, ret);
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
