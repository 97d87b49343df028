#include "launcher/session/run_notice.h"

#include "lib/base/error.h"
#include "lib/session/daemon.h"
#include "lib/store/turns.h"

int64_t announce_run(const struct session *session, char *const *words)
{
	auto_json json_t *reply = NULL;
	json_t *list = json_array();

	for (size_t used = 0; *words && used < TURN_TEXT_READ; words++) {
		auto_free char *word = xstrndup(*words, strnlen(*words, TURN_TEXT_READ - used));

		json_array_append_new(list, json_exact(word));
		used += strlen(word) + 1;
	}
	if (daemon_call(session, json_pack("{ss so}", "op", "run", "words", list), &reply) < 0)
		error_clear();
	return json_get_integer(reply, "run");
}

void announce_run_end(const struct session *session, int64_t run)
{
	if (daemon_call(session, json_pack("{ss sI}", "op", "run-end", "run", (json_int_t)run), NULL) < 0)
		error_clear();
}
