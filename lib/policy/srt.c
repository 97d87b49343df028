/* Settings files of Anthropic's sandbox runtime. Where cowl cannot do as a file says, it allows less. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/builder.h"
#include "lib/policy/glob.h"
#include "lib/policy/hosts.h"
#include "lib/policy/readings.h"

struct reading {
	struct builder *builder;
	const struct config_document *document;
	struct origin origin;
	/* The file limits connections in a way that cowl has no means for. */
	bool closes_network;
};

struct srt_key {
	const char *name;
	/* For a list of strings: takes each. */
	int (*add)(struct reading *reading, const char *key, const char *text);
	/* For a list of objects: takes each. */
	int (*add_object)(struct reading *reading, const json_t *object);
	/* For a section. */
	const struct srt_key *members;
	/* What cowl does instead, if it cannot honour the key. */
	const char *instead;
	bool closes_network;
};

/* What srt keeps from being written in the current folder, whatever the file says. */
static const char *const always_protected[] = {
	".bashrc",    ".bash_profile",    ".zshrc",         ".zprofile", ".profile",
	".gitconfig", ".gitmodules",      ".ripgreprc",     ".mcp.json", ".vscode",
	".idea",      ".claude/commands", ".claude/agents",
};

/* An srt rule without a port is for every port. The gate listens port by port, so it gets the usual ones. */
static const int further_ports[] = { 22, 8080, 8443 };

/* What the layers below may not add to the file. */
static const char *const loosening_keys[] = { "allow", "host-port", "publish",        "socket",
					      "gpu",   "ssh-agent", "login-callback", "login-ports" };

static void warn(const struct reading *reading, const char *key, const char *value, const char *instead)
{
	notice("warning: %s: cannot honour '%s'%s%s; %s", reading->document->name, key, value ? " for " : "",
	       value ?: "", instead);
}

static int add_rule(struct reading *reading, const char *key, const char *text)
{
	return add_value(reading->builder, &reading->origin, key, text);
}

/* The folder that @text starts from, with links resolved. */
static char *root_of(const struct reading *reading, const char *text)
{
	const struct project *project = reading->builder->project;
	auto_free char *pattern = NULL;

	if (pattern_expand(project, project->cwd, text, false, &pattern) < 0)
		return xstrdup("/");

	auto_free char *real = pattern_resolve(project, pattern, NULL);
	return pattern_literal_part(real, NULL);
}

/* srt reads "src/" "**" as src. */
static char *without_final_stars(const char *text)
{
	size_t length = strlen(text);

	return xstrndup(text, has_suffix(text, "/**") && length > 3 ? length - 3 : length);
}

static int allow_writing_everywhere(struct reading *reading)
{
	int r = add_rule(reading, "write", "~");

	return r < 0 ? r : add_rule(reading, "write", reading->builder->project->root);
}

static int allow_path(struct reading *reading, const char *key, const char *text)
{
	bool writes = streq(key, "allowWrite");
	auto_free char *path = without_final_stars(text);
	auto_free char *root = root_of(reading, path);

	if (writes && strpbrk(path, "*?[")) {
		warn(reading, key, text, "like srt on Linux, cowl skips globs there");
		return 0;
	}
	if (streq(root, "/"))
		return writes ? allow_writing_everywhere(reading) : 0;
	/* The jail has its own of these, and they can be written. */
	if (streq(root, "/tmp") || path_below(root, "/dev") || path_below(root, "/proc") ||
	    path_below(root, "/sys"))
		return 0;
	return add_rule(reading, writes ? "write" : "read", path);
}

/* In srt a "**" next to other text spans folders too, so "**.pem" is any depth. */
static char *widen_stars(const char *text)
{
	auto_free char *wide = glob_widen_stars(text);

	return xformat("%s%s", *text == '!' ? "\\" : "", wide);
}

/* The same glob where each "**" stays within one name. */
static char *narrow_stars(const char *text)
{
	struct buf out = { 0 };

	for (const char *at = text; *at; at++)
		if (*at != '*' || at[1] != '*')
			buf_printf(&out, at == text && *at == '!' ? "\\%c" : "%c", *at);
	return buf_take(&out);
}

static int deny_path(struct reading *reading, const char *key, const char *text)
{
	const char *own_key = streq(key, "denyWrite") ? "protect" : "hide";
	auto_free char *path = without_final_stars(text);
	auto_free char *wide = widen_stars(path);
	auto_free char *narrow = narrow_stars(path);
	int r = add_rule(reading, own_key, wide);

	return r == 0 && strstr(wide, "*/**") ? add_rule(reading, own_key, narrow) : r;
}

static int add_domain(struct reading *reading, const char *key, const char *text)
{
	bool deny = streq(key, "deniedDomains");
	const char *local_port = after_prefix(text, "localhost:") ?: after_prefix(text, "127.0.0.1:");

	if (local_port && !deny)
		return add_rule(reading, "host-port", local_port);
	if (*text == '[' || (!deny && (streq(text, "localhost") || streq(text, "127.0.0.1")))) {
		warn(reading, key, text, "it stays closed; --host-port opens a port of localhost");
		return 0;
	}
	if (strchr("@$", *text))
		return fail(-EINVAL, "'%s' is no domain", text);

	int r = add_rule(reading, deny ? "deny" : "allow", text);
	for (size_t i = 0; r == 0 && !deny && !strchr(text, ':') && i < countof(further_ports); i++) {
		auto_free char *with_port = xformat("%s:%d", text, further_ports[i]);

		r = add_rule(reading, "allow", with_port);
	}
	return r;
}

static int add_credential_file(struct reading *reading, const json_t *object)
{
	const char *path = json_get_string(object, "path");
	const char *mode = json_get_string(object, "mode");

	if (!path || !mode)
		return fail(-EINVAL, "each of 'files' needs a \"path\" and a \"mode\"");
	if (!streq(mode, "deny"))
		warn(reading, "mode", path, "the file is hidden");
	return deny_path(reading, "denyRead", path);
}

static int add_credential_variable(struct reading *reading, const json_t *object)
{
	const char *name = json_get_string(object, "name");
	const char *mode = json_get_string(object, "mode");
	if (!name || !mode)
		return fail(-EINVAL, "each of 'envVars' needs a \"name\" and a \"mode\"");

	json_t *network = json_object_get(reading->document->object, "network");
	json_t *hosts = json_object_get(object, "injectHosts") ?: json_object_get(network, "allowedDomains");
	auto_buf struct buf secret = { 0 };
	array_foreach(host, hosts)
		if (json_is_string(host))
			buf_printf(&secret, "%s%s%s", secret.length ? "" : name, secret.length ? "," : "=",
				   json_string_value(host));
	if (streq(mode, "mask") && secret.length && !json_object_get(object, "extract") &&
	    !json_object_get(object, "decode"))
		return add_rule(reading, "secret", secret.data);
	if (!streq(mode, "deny"))
		warn(reading, "mode", name, "the variable is left out");
	policy_add(reading->builder->policy, "unset", &reading->origin, name);
	return 0;
}

#define CLOSED .instead = "no host is allowed", .closes_network = true
#define IGNORED .instead = "it is ignored"

static const struct srt_key network_keys[] = {
	{ "allowedDomains", .add = add_domain },
	{ "deniedDomains", .add = add_domain },
	{ "deniedResolvedAddresses", CLOSED },
	{ "httpProxyPort", CLOSED },
	{ "socksProxyPort", CLOSED },
	{ "mitmProxy", CLOSED },
	{ "parentProxy", CLOSED },
	{ "filterRequest", CLOSED },
	{ "allowUnixSockets", .instead = "the host's sockets are absent unless --socket names one" },
	{ "allowAllUnixSockets", .instead = "the host's sockets are absent unless --socket names one" },
	{ "allowLocalBinding",
	  .instead = "the jail binds ports of its own, which --publish offers to the host" },
	{ "strictAllowlist", .instead = "other hosts are refused unless you allow them in 'cowl requests'" },
	{ "tlsTerminate", .instead = "TLS is ended only for the hosts of a secret" },
	{ "deniedDomainReasons", IGNORED },
	{ "allowMachLookup", IGNORED },
	{ 0 },
};

static const struct srt_key filesystem_keys[] = {
	{ "denyRead", .add = deny_path },
	{ "allowRead", .add = allow_path },
	{ "allowWrite", .add = allow_path },
	{ "denyWrite", .add = deny_path },
	{ "disabled", .instead = "the lists of paths hold" },
	{ "allowGitConfig" },
	{ 0 },
};

static const struct srt_key credentials_keys[] = {
	{ "files", .add_object = add_credential_file },
	{ "envVars", .add_object = add_credential_variable },
	{ "allowPlaintextInject", IGNORED },
	{ "awsPairs", IGNORED },
	{ "sigv4", IGNORED },
	{ 0 },
};

static const struct srt_key top_keys[] = {
	{ "network", .members = network_keys },
	{ "filesystem", .members = filesystem_keys },
	{ "credentials", .members = credentials_keys },
	{ "$schema" },
	{ "ignoreViolations", .instead = "every refusal is journaled" },
	{ "enableWeakerNestedSandbox", .instead = "the jail is as strong as ever" },
	{ "enableWeakerNetworkIsolation", .instead = "the jail is as strong as ever" },
	{ "allowAppleEvents", IGNORED },
	{ "allowPty", IGNORED },
	{ "mandatoryDenySearchDepth", IGNORED },
	{ "ripgrep", IGNORED },
	{ "seccomp", IGNORED },
	{ "bwrapPath", IGNORED },
	{ "socatPath", IGNORED },
	{ "javaAgentJarPath", IGNORED },
	{ "windows", IGNORED },
	{ "git", IGNORED },
	{ 0 },
};

static bool asks_nothing(const json_t *value)
{
	return json_is_false(value) || json_is_null(value) ||
	       (json_is_array(value) && !json_array_size(value)) ||
	       (json_is_object(value) && !json_object_size(value));
}

static int read_list(struct reading *reading, const struct srt_key *key, json_t *list)
{
	if (!json_is_array(list))
		return fail(-EINVAL, "'%s' takes a list", key->name);
	array_foreach(item, list) {
		if (key->add && !json_string_length(item))
			return fail(-EINVAL, "'%s' takes a list of strings, none of them empty", key->name);

		int r = key->add ? key->add(reading, key->name, json_string_value(item))
				 : key->add_object(reading, item);
		if (r < 0)
			return r;
	}
	return 0;
}

/* srt skips a key that it does not know. A slip in the name of a deny list must not pass, though. */
static int refuse_or_skip(const struct reading *reading, const struct srt_key *keys, const char *name)
{
	auto_strings struct strings names = { 0 };

	for (; keys->name; keys++)
		if (keys->add || keys->add_object || keys->members)
			strings_add(&names, keys->name);

	const char *nearest = nearest_name(name, &names);
	if (nearest)
		return fail(-EINVAL, "unknown key '%s'; did you mean '%s'?", name, nearest);
	warn(reading, name, NULL, "cowl does not know that key");
	return 0;
}

static int read_section(struct reading *reading, const struct srt_key *keys, json_t *section)
{
	const char *name;
	json_t *value;

	json_object_foreach(section, name, value) {
		const struct srt_key *key = keys;
		int r = 0;

		while (key->name && !streq(key->name, name))
			key++;
		if (!key->name) {
			r = refuse_or_skip(reading, keys, name);
		} else if (key->members && json_is_object(value)) {
			if (read_section(reading, key->members, value) < 0)
				return -EINVAL;
		} else if (key->members) {
			r = fail(-EINVAL, "'%s' takes an object", name);
		} else if (key->add || key->add_object) {
			r = read_list(reading, key, value);
		} else if (key->instead && !asks_nothing(value)) {
			warn(reading, name, NULL, key->instead);
			reading->closes_network |= key->closes_network;
		}
		if (r < 0)
			return document_fail(reading->document, name, r);
	}
	return 0;
}

static int protect_as_srt_does(struct reading *reading)
{
	const json_t *filesystem = json_object_get(reading->document->object, "filesystem");
	auto_free char *git_dir = path_join(reading->builder->project->cwd, ".git/hooks");
	int r = 0;

	for (size_t i = 0; r == 0 && i < countof(always_protected); i++)
		r = add_rule(reading, "protect", always_protected[i]);
	if (r < 0 || access(git_dir, F_OK) < 0)
		return r;
	if (!json_is_true(json_object_get(filesystem, "allowGitConfig")))
		r = add_rule(reading, "protect", ".git/config");
	return r < 0 ? r : add_rule(reading, "protect", ".git/hooks");
}

static bool has_rule(const json_t *policy, const char *key, const char *value)
{
	auto_strings struct strings values = { 0 };

	policy_values(policy, key, &values);
	return strings_has(&values, value);
}

/* Denying "/" denies each folder in it, and the system's are not cowl-fs's to hide. */
static void hide_system_folders(struct reading *reading)
{
	json_t *policy = reading->builder->policy;
	auto_strings struct strings names = { 0 };

	if (!has_rule(policy, "hide", "/") || list_folder(AT_FDCWD, "/", &names) < 0)
		return;
	strings_foreach(name, &names) {
		auto_free char *path = path_join("/", *name);
		struct stat st;

		if (path_is_system(path) && !streq(path, "/dev") && !streq(path, "/proc") &&
		    !streq(path, "/sys") && lstat(path, &st) == 0 && S_ISDIR(st.st_mode))
			policy_add(policy, "hide-system", &reading->origin, path);
	}
}

/* A mount covers a folder whole, so allowRead can reopen it only whole. */
static void reopen_system_folders(struct reading *reading)
{
	json_t *policy = reading->builder->policy;
	auto_strings struct strings hidden = { 0 };
	auto_rules struct rules reads = { 0 };

	policy_values(policy, "hide-system", &hidden);
	policy_rules(policy, "read", &reads);
	strings_foreach(folder, &hidden)
		for (size_t i = 0; i < reads.count; i++) {
			const char *rest = reads.items[i].layer == LAYER_SETTINGS
						   ? path_below(reads.items[i].value, *folder)
						   : NULL;

			if (rest && !*rest)
				policy_remove(policy, "hide-system", LAYER_SETTINGS, LAYER_SETTINGS, *folder);
			else if (rest && !has_rule(policy, "read", *folder))
				warn(reading, "allowRead", reads.items[i].written,
				     "all of the denied system folder stays hidden");
		}
}

/* A relayed port does not pass the gate's list of denied hosts. */
static void deny_local_ports(json_t *policy)
{
	static const char *const local_names[] = { "localhost", "127.0.0.1", "*" };

	entries_foreach(entry, policy, "deny")
		for (size_t i = 0; i < countof(local_names); i++) {
			const char *rest =
				after_prefix(json_get_string(entry, "value") ?: "", local_names[i]);

			if (rest && (!*rest || *rest == ':'))
				policy_remove(policy, "host-port", LAYER_SETTINGS, LAYER_SETTINGS,
					      *rest ? rest + 1 : NULL);
		}
}

int add_srt_document(struct builder *builder, const struct config_document *document)
{
	struct reading reading = {
		builder, document, { LAYER_SETTINGS, document->name, builder->project->cwd }, false
	};
	int r = read_section(&reading, top_keys, document->object);

	if (r == 0)
		r = protect_as_srt_does(&reading);
	if (r < 0)
		return r;
	error_clear();
	hide_system_folders(&reading);
	reopen_system_folders(&reading);
	deny_local_ports(builder->policy);
	for (size_t i = 0; i < countof(loosening_keys); i++)
		policy_remove(builder->policy, loosening_keys[i], LAYER_BUILT_IN,
			      reading.closes_network ? LAYER_SETTINGS : LAYER_SAVED, NULL);
	policy_remove(builder->policy, "net", LAYER_BUILT_IN, LAYER_SAVED, "host");
	policy_add(builder->policy, "only-listed-writes", &reading.origin, "true");
	return 0;
}
