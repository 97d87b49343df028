/* Changes to a policy after it was built: `allow`, `deny` and `publish`, a session's next run, and joining.
 */

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/builder.h"
#include "lib/policy/relayed_ports.h"
#include "lib/session/session.h"

/* In the project's state folder: [{"allow": BOOL, "subject": HOST or PATH}...], oldest first. */
#define SAVED_FILE "saved.json"

/* Each key that `allow` and `deny` write, followed by its opposite. */
static const char *const amended_keys[] = { "allow", "deny", "read", "hide" };

/* Keys that concern one command, and not the jail that it joins. */
static const char *const own_keys[] = { "new",        "rm",        "quiet",          "learn",
					"timeout",    "arguments", "hook-arguments", "turn-hooks",
					"hook-links", "terminal",  "branch",         "detach" };

/* A host's deny always wins, so the user's later word must remove the earlier one. */
static void lift_saved_denial(json_t *policy, const char *host)
{
	policy_remove(policy, "deny", LAYER_SAVED, LAYER_SAVED, host);
}

static int amend(struct builder *builder, const struct origin *origin, bool allow, const char *subject)
{
	bool is_path = *subject == '/';
	size_t index = 2 * is_path + !allow;
	auto_free char *value = is_path ? path_resolve(builder->project, subject, NULL) : xstrdup(subject);
	auto_free char *text = is_path ? path_with_tilde(builder->project->home, subject) : xstrdup(subject);

	policy_remove(builder->policy, amended_keys[index], origin->layer, origin->layer, value);
	policy_remove(builder->policy, amended_keys[index ^ 1], origin->layer, origin->layer, value);
	policy_remove(builder->policy, "hide-system", origin->layer, origin->layer, value);
	if (allow && origin->layer == LAYER_SESSION)
		lift_saved_denial(builder->policy, value);

	const int port = is_path ? 0 : localhost_port(subject);
	if (port <= 0)
		return add_value(builder, origin, amended_keys[index], text);

	/* The gate reaches the host's own localhost only through a relayed port. */
	auto_free char *number = xformat("%d", port);
	policy_remove(builder->policy, "host-port", origin->layer, origin->layer, number);
	return add_value(builder, origin, allow ? "host-port" : "deny", allow ? number : text);
}

int policy_lock(int dir_fd)
{
	int fd = lock_folder(dir_fd, ".", LOCK_EX);

	return fd < 0 ? fail_errno(fd, "cannot lock the policy") : fd;
}

int policy_amend(int session_fd, bool allow, const char *host_or_path)
{
	auto_close int lock_fd = policy_lock(session_fd);
	auto_project struct project project = { 0 };
	auto_builder struct builder builder = { .project = &project };
	struct origin origin = { LAYER_SESSION, allow ? "cowl allow" : "cowl deny", "/" };
	int r = lock_fd < 0 ? lock_fd : policy_load(session_fd, &builder.policy);
	if (r < 0)
		return r;

	project.root = entry_text(builder.policy, "project");
	project.home = entry_text(builder.policy, "home");
	r = amend(&builder, &origin, allow, host_or_path);
	return r < 0 ? r : policy_save(builder.policy, session_fd);
}

int policy_amend_published(int session_fd, struct port_pair pair, bool published)
{
	auto_close int lock_fd = policy_lock(session_fd);
	auto_json json_t *policy = NULL;
	auto_free char *text = port_pair_text(pair);
	int r = lock_fd < 0 ? lock_fd : policy_load(session_fd, &policy);
	if (r < 0)
		return r;

	relayed_port_remove(policy, "publish", pair.port, LAYER_SESSION);
	if (published)
		policy_add(policy, "publish", &(struct origin){ LAYER_SESSION, "cowl publish" }, text);
	return policy_save(policy, session_fd);
}

static int load_saved(const struct project *project, json_t **ret)
{
	auto_free char *path = path_join(project->state_dir, SAVED_FILE);
	auto_buf struct buf text = { 0 };
	int r = config_read(path, path, &text);
	if (r < 0 && r != -ENOENT)
		return r;

	error_clear();
	auto_json json_t *saved = r < 0 ? json_array() : json_loads(buf_text(&text), 0, NULL);
	if (!json_is_array(saved)) {
		r = fail(-EINVAL, "%s is damaged", path);
		hint("remove it, and repeat your 'cowl allow --save' and 'cowl deny --save'");
		return r;
	}
	*ret = take(saved);
	return 0;
}

int add_saved(struct builder *builder)
{
	auto_json json_t *saved = NULL;
	int r = load_saved(builder->project, &saved);

	array_foreach(item, saved) {
		bool allow = json_is_true(json_object_get(item, "allow"));
		struct origin origin = { LAYER_SAVED, allow ? "cowl allow --save" : "cowl deny --save", "/" };
		auto_free char *subject = entry_text(item, "subject");

		if (r == 0 && subject)
			r = amend(builder, &origin, allow, subject);
	}
	return r;
}

static int save(int state_fd, json_t *saved, bool allow, const char *subject)
{
	auto_json json_t *item = json_pack("{sbso}", "allow", allow, "subject", json_exact(subject));

	for (size_t at = json_array_size(saved); at-- > 0;)
		if (json_equal(json_object_get(json_array_get(saved, at), "subject"),
			       json_object_get(item, "subject")))
			json_array_remove(saved, at);
	json_array_append(saved, item);

	auto_free char *text = json_dumps(saved, JSON_INDENT(2));
	if (!text)
		out_of_memory();

	int r = write_file(state_fd, SAVED_FILE, text, strlen(text), true);
	return r < 0 ? fail_errno(r, "cannot save the rule") : 0;
}

int policy_amend_project(const struct project *project, bool allow, const char *host_or_path)
{
	auto_builder struct builder trial = { .project = project, .policy = policy_new(project) };
	int r = amend(&trial, &(struct origin){ LAYER_SAVED, "", "/" }, allow, host_or_path);
	if (r < 0)
		return r;

	auto_close int state_fd = project_open_state(project);
	auto_close int lock_fd = state_fd < 0 ? state_fd : policy_lock(state_fd);
	auto_json json_t *saved = NULL;
	r = lock_fd < 0 ? lock_fd : load_saved(project, &saved);

	/* A link in the project is followed now, while the user is looking. */
	auto_free char *subject = path_below(host_or_path, project->root)
					  ? path_resolve(project, host_or_path, NULL)
					  : xstrdup(host_or_path);
	return r < 0 ? r : save(state_fd, saved, allow, subject);
}

/* The entry of @key with the value of @like, from @layer or a later one; NULL if there is none. */
static json_t *find_same(const json_t *policy, const char *key, const json_t *like, enum layer layer)
{
	entries_foreach(entry, policy, key)
		if (entry_layer(entry) >= layer &&
		    json_equal(json_object_get(entry, "value"), json_object_get(like, "value")))
			return entry;
	return NULL;
}

/* Spares most runs the parsing. */
static bool may_have_lasting_rules(int session_fd)
{
	auto_buf struct buf text = { 0 };
	int r = read_file(session_fd, SESSION_POLICY, POLICY_LIMIT, &text);

	if (r < 0)
		return r != -ENOENT;
	return strstr(buf_text(&text), "\"session\"") ||
	       (strstr(text.data, "\"write\":[") && strstr(text.data, "\"command-line\""));
}

static bool names_port_on_command_line(const json_t *policy, const char *key, int port)
{
	auto_rules struct rules rules = { 0 };

	relayed_port_rules(policy, key, port, &rules);
	return rules.count && rules.items[rules.count - 1].layer == LAYER_COMMAND_LINE;
}

/* The command line is the user's later word, if it says something else about the same port. */
static void continue_ports(json_t *policy, const json_t *earlier, const char *key)
{
	entries_foreach(entry, earlier, key) {
		const int port = (int)strtol(json_get_string(entry, "value") ?: "", NULL, 10);
		auto_free char *subject = xformat("localhost:%d", port);

		if (entry_layer(entry) != LAYER_SESSION ||
		    (!find_same(policy, key, entry, LAYER_COMMAND_LINE) &&
		     (names_port_on_command_line(policy, "publish", port) ||
		      names_port_on_command_line(policy, "host-port", port))))
			continue;
		policy_insert(policy, key, entry);
		if (streq(key, "host-port"))
			lift_saved_denial(policy, subject);
	}
}

/* Whether a rule from this run's command line, `cowl deny` or `cowl deny --save` covers the root @path. */
static bool is_root_withdrawn(const json_t *policy, const char *path)
{
	static const char *const keys[] = { "read", "write", "share", "hide" };
	auto_free char *project = entry_text(policy, "project");

	for (size_t i = 0; i < countof(keys); i++)
		entries_foreach(entry, policy, keys[i]) {
			auto_free char *value = entry_text(entry, "value");

			if (streq(keys[i], "hide")
				    ? entry_layer(entry) >= LAYER_SAVED && path_below(path, value)
				    : entry_layer(entry) == LAYER_COMMAND_LINE && streq(path, value))
				return true;
		}
	return policy_flag(policy, "read-only") && path_below(path, project);
}

/* The session may have pending work there, which it could otherwise neither see whole nor go on with. */
static void continue_write_roots(json_t *policy, const json_t *earlier)
{
	entries_foreach(entry, earlier, "write") {
		auto_free char *path = entry_text(entry, "value");

		if (entry_layer(entry) != LAYER_COMMAND_LINE || is_root_withdrawn(policy, path))
			continue;
		entry_set(entry, "source", "the command line of an earlier run");
		policy_insert(policy, "write", entry);
	}
}

int policy_continue(json_t *policy, int session_fd)
{
	auto_json json_t *earlier = NULL;
	int r = may_have_lasting_rules(session_fd) ? policy_load(session_fd, &earlier) : 0;

	if (r == -EBADMSG)
		notice("warning: %s; its 'cowl allow' and 'cowl deny' are forgotten", error_message(r));
	else if (r < 0)
		return r;
	error_clear();
	for (size_t i = 0; i < countof(amended_keys); i++)
		entries_foreach(entry, earlier, amended_keys[i])
			if (entry_layer(entry) == LAYER_SESSION &&
			    !find_same(policy, amended_keys[i ^ 1], entry, LAYER_COMMAND_LINE))
				policy_insert(policy, amended_keys[i], entry);
	entries_foreach(entry, earlier, "hide-system")
		if (entry_layer(entry) == LAYER_SESSION)
			policy_insert(policy, "hide-system", entry);
	entries_foreach(entry, policy, "allow")
		if (entry_layer(entry) == LAYER_SESSION)
			lift_saved_denial(policy, json_get_string(entry, "value") ?: "");
	continue_ports(policy, earlier, "host-port");
	continue_ports(policy, earlier, "publish");
	continue_write_roots(policy, earlier);
	return 0;
}

static bool is_in_force(const json_t *running, const struct option_spec *key, const json_t *entry)
{
	const json_t *same = key_is_list(key) ? find_same(running, key->name, entry, LAYER_BUILT_IN)
					      : policy_last(running, key->name);
	const json_t *file = json_object_get(entry, "file");

	return json_equal(json_object_get(same, "value"), json_object_get(entry, "value")) &&
	       (!file || json_equal(file, json_object_get(same, "file")));
}

static int check_option(const json_t *running, const json_t *mine, const struct option_spec *key)
{
	entries_foreach(entry, mine, key->name) {
		bool counts = key_is_list(key) || entry == policy_last(mine, key->name);

		if (counts && entry_layer(entry) == LAYER_COMMAND_LINE && !is_in_force(running, key, entry)) {
			int r = fail(-EUSAGE,
				     "the session is running with another policy, so '--%s' cannot hold",
				     key->name);

			hint("join it without that option, or start a session of your own with --new");
			return r;
		}
	}
	return 0;
}

int policy_join(json_t *running, const json_t *mine)
{
	for (const struct option_spec *key = run_options; key->name; key++) {
		int r = is_among(key->name, own_keys) ? 0 : check_option(running, mine, key);
		if (r < 0)
			return r;
	}
	for (size_t i = 0; i < countof(own_keys); i++) {
		policy_remove(running, own_keys[i], LAYER_BUILT_IN, LAYER_SESSION, NULL);
		entries_foreach(entry, mine, own_keys[i])
			policy_insert(running, own_keys[i], entry);
	}
	/* The saved policy lacks the values of variables; the same files or options give them again. */
	entries_foreach(entry, mine, "env")
		if (find_same(running, "env", entry, LAYER_BUILT_IN))
			policy_insert(running, "env", entry);
	return 0;
}

json_t *policy_standing(const json_t *policy)
{
	json_t *standing = json_deep_copy(policy);

	for (const struct option_spec *key = run_options; key->name; key++)
		if (!key_only_tightens(key))
			policy_remove(standing, key->name, LAYER_COMMAND_LINE, LAYER_SESSION, NULL);
	return standing;
}
