/* Passes compiled rules to the gate: at its start, and whenever they change. */

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/wire.h"
#include "lib/policy/hosts.h"

int hosts_pack(const struct hosts *hosts)
{
	auto_json json_t *list = json_array();

	for (size_t i = 0; i < hosts->count; i++) {
		const struct host_rule *rule = &hosts->rules[i];

		json_array_append_new(list, json_pack("[o i o]", json_exact(rule->text), rule->effect,
						      json_exact(rule->entry)));
	}

	auto_json json_t *packed = json_pack("{sO sO*}", "rules", list, "logins", hosts->logins);
	auto_free char *text = json_dumps(packed, JSON_COMPACT);
	return text ? memory_file(text, strlen(text)) : -ENOMEM;
}

int hosts_unpack(int fd, struct hosts *ret)
{
	auto_buf struct buf text = { 0 };
	auto_hosts struct hosts hosts = { 0 };
	int r = read_all(fd, SIZE_MAX / 2, &text);

	if (r < 0)
		return r;

	auto_json json_t *packed = json_loads(buf_text(&text), 0, NULL);

	array_foreach(item, json_object_get(packed, "rules")) {
		auto_free char *rule = json_exact_value(json_array_get(item, 0));
		auto_free char *entry = json_exact_value(json_array_get(item, 2));

		if (!rule || !entry ||
		    hosts_add(&hosts, rule, json_integer_value(json_array_get(item, 1)), entry) < 0)
			return -EBADMSG;
	}
	if (!packed)
		return -EBADMSG;
	hosts.logins = json_incref(json_object_get(packed, "logins"));
	*ret = hosts;
	hosts = (struct hosts){ 0 };
	return 0;
}

int hosts_announce(const struct session *session, const json_t *policy)
{
	auto_hosts struct hosts hosts = { 0 };
	int r = hosts_compile(policy, true, &hosts);

	if (r < 0)
		return r;

	auto_close int gate = wire_connect(session->dir_fd, SESSION_GATE);
	if (gate == -ENOENT || gate == -ECONNREFUSED)
		return 0;

	auto_close int rules = hosts_pack(&hosts);
	auto_json json_t *request = json_pack("{ss}", "op", "rules");
	r = gate < 0 ? gate : rules;
	if (r >= 0)
		r = wire_send(gate, request, &(struct wire_fds){ { rules }, 1 });
	if (r >= 0)
		r = wire_receive_reply(gate, NULL);
	/* A gate that hangs up has stopped, and lets nothing through. */
	if (r < 0 && r != -EPIPE && r != -ECONNRESET)
		return fail_errno(r, "cannot pass the new rules to the running session");
	return 0;
}
