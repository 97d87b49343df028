#include "lib/policy/proposal.h"

#include <ctype.h>

#include "lib/base/datafile.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/compose_file.h"
#include "lib/policy/hosts.h"
#include "lib/policy/paths.h"
#include "lib/policy/policy.h"

#define FILE_LIMIT (1024UL * 1024)
#define FOLDERS_SEARCHED 100
#define MOST_VALUES 16
#define REASONS_NAMED 4
#define SCRIPT_SEPARATORS " \t\r\n;&|\"'()"

enum proposed_key {
	PROPOSED_ALLOW,
	PROPOSED_PUBLISH,
	PROPOSED_HOST_PORT,
	PROPOSED_SUBSTITUTE,
	PROPOSED_KEY_COUNT,
};

static const struct {
	const char *name;
	const char *meaning;
} keys[] = {
	[PROPOSED_ALLOW] = { "allow", "Downloads, and no uploads" },
	[PROPOSED_PUBLISH] = { "publish", "Servers in the jail that your browser can reach" },
	[PROPOSED_HOST_PORT] = { "host-port",
				 "Your services that the jail can use; cowl cannot undo what it does there" },
	[PROPOSED_SUBSTITUTE] = { "substitute", "The jail sees the example in place of your secrets" },
};

struct proposal {
	const struct project *project;
	struct strings signs;
	/* For each key: its values as JSON, and where they come from. */
	struct strings values[PROPOSED_KEY_COUNT];
	struct strings reasons[PROPOSED_KEY_COUNT];
	struct strings remarks;
};

static void proposal_free(struct proposal *proposal)
{
	for (size_t i = 0; i < PROPOSED_KEY_COUNT; i++) {
		strings_free(&proposal->values[i]);
		strings_free(&proposal->reasons[i]);
	}
	strings_free(&proposal->remarks);
	strings_free(&proposal->signs);
}

/* One line of data/project-signs. */
struct sign {
	char *const *line;
	char what[64];
	const char *value;
};

/* Steps to the next line of @kind. Start @sign as { 0 }. */
static bool next_sign(const struct proposal *proposal, const char *kind, struct sign *sign)
{
	for (sign->line = sign->line ? sign->line + 1 : proposal->signs.items; sign->line && *sign->line;
	     sign->line++) {
		const char *rest = after_prefix(*sign->line, kind);
		const char *end = rest && *rest == ' ' ? strchr(++rest, ' ') : NULL;

		if (end) {
			snprintf(sign->what, sizeof(sign->what), "%.*s", (int)(end - rest), rest);
			sign->value = end + 1;
			return true;
		}
	}
	return false;
}

static const char *sign_value(const struct proposal *proposal, const char *kind, const char *what)
{
	for (struct sign sign = { 0 }; next_sign(proposal, kind, &sign);)
		if (streq(sign.what, what))
			return sign.value;
	return NULL;
}

/* Nothing in it can end the comment, or act on a terminal. */
static void add_comment(struct strings *list, const char *text)
{
	auto_free char *plain = xstrndup(text, 100);

	for (char *at = plain; *at; at++)
		if (*at < ' ' || *at > '~')
			*at = '?';
	if (!strings_has(list, plain))
		strings_push(list, take(plain));
}

static void propose(struct proposal *proposal, enum proposed_key key, const char *json, const char *reason)
{
	if (strings_has(&proposal->values[key], json) || proposal->values[key].count >= MOST_VALUES)
		return;
	strings_add(&proposal->values[key], json);
	add_comment(&proposal->reasons[key], reason);
}

static void propose_text(struct proposal *proposal, enum proposed_key key, const char *text,
			 const char *reason)
{
	auto_free char *json = xformat("\"%s\"", text);

	propose(proposal, key, json, reason);
}

/* A port of the jail is either its own or the host's. Only root could publish one below 1024. */
static void propose_port(struct proposal *proposal, enum proposed_key key, int port, const char *reason)
{
	auto_free char *json = xformat("%d", port);
	const enum proposed_key other = key == PROPOSED_PUBLISH ? PROPOSED_HOST_PORT : PROPOSED_PUBLISH;

	if (port >= (key == PROPOSED_PUBLISH ? 1024 : 1) && !sign_value(proposal, "never", json) &&
	    !strings_has(&proposal->values[other], json))
		propose(proposal, key, json, reason);
}

/* A link could lead to any file of the user's. @text may be NULL. */
static bool read_project_file(const struct proposal *proposal, const char *name, struct buf *text)
{
	auto_free char *path = path_join(proposal->project->root, name);
	struct stat st;

	return stat_without_links(path, &st) == 0 && S_ISREG(st.st_mode) &&
	       (!text || read_file(AT_FDCWD, path, FILE_LIMIT, text) == 0);
}

static const char *without_bom(const struct buf *text)
{
	return after_prefix(buf_text(text), "\xef\xbb\xbf") ?: buf_text(text);
}

static void find_registries_in(struct proposal *proposal, const char *folder)
{
	for (struct sign sign = { 0 }; next_sign(proposal, "file", &sign);) {
		auto_free char *name = *folder ? path_join(folder, sign.what) : xstrdup(sign.what);

		if (read_project_file(proposal, name, NULL))
			propose_text(proposal, PROPOSED_ALLOW, sign.value, name);
	}
}

static void find_registries(struct proposal *proposal)
{
	auto_strings struct strings names = { 0 };

	find_registries_in(proposal, "");
	list_folder(AT_FDCWD, proposal->project->root, &names);
	strings_sort_unique(&names);
	for (size_t i = 0; i < names.count && i < FOLDERS_SEARCHED; i++)
		if (*names.items[i] != '.')
			find_registries_in(proposal, names.items[i]);
}

/* @word is an address such as postgres://user@localhost/db, perhaps after "NAME=". */
static void find_service_in_address(struct proposal *proposal, const char *word, const char *reason)
{
	const char *end = strstr(word, "://");
	const char *start = end;

	while (start && start > word && (isalnum((unsigned char)start[-1]) || start[-1] == '+'))
		start--;
	if (!start)
		return;

	/* A driver's name may follow the scheme's, as in postgresql+psycopg. */
	auto_free char *scheme = xstrndup(start, strcspn(start, "+:"));
	auto_free char *address = xformat("tcp%s", end);
	const char *usual = sign_value(proposal, "scheme", scheme);
	struct url url;
	if (usual && url_parse(address, &url) == 0 && host_is_local(url.host))
		propose_port(proposal, PROPOSED_HOST_PORT, url.port ?: port_parse(usual, strlen(usual)),
			     reason);
	error_clear();
}

static void find_services_in_words(struct proposal *proposal, const char *text, const char *reason)
{
	auto_strings struct strings words = { 0 };

	strings_split(&words, text, SCRIPT_SEPARATORS);
	strings_foreach(word, &words)
		find_service_in_address(proposal, *word, reason);
}

/* The port that the script names, else the usual one of its server, else a negative number. */
static int port_of_script(const struct proposal *proposal, const struct strings *words)
{
	const char *port = NULL;

	strings_foreach(word, words) {
		const char *named = streq(*word, "--port") || streq(*word, "-p")
					    ? word[1]
					    : after_prefix(*word, "--port=") ?: after_prefix(*word, "PORT=");

		if (named && isdigit((unsigned char)*named))
			return port_parse(named, strlen(named));
		port = port ?: sign_value(proposal, "server", *word);
	}
	return port ? port_parse(port, strlen(port)) : -1;
}

static void read_script(struct proposal *proposal, const char *script, bool starts_server, const char *reason)
{
	auto_strings struct strings words = { 0 };

	strings_split(&words, script, SCRIPT_SEPARATORS);
	for (struct sign sign = { 0 }; next_sign(proposal, "tool", &sign);)
		if (strings_has(&words, sign.what))
			propose_text(proposal, PROPOSED_ALLOW, sign.value, sign.what);
	if (strings_has(&words, "docker") || strings_has(&words, "docker-compose"))
		add_comment(&proposal->remarks,
			    "Run Docker outside the jail: its socket would hand over the whole machine.");
	else if (starts_server)
		propose_port(proposal, PROPOSED_PUBLISH, port_of_script(proposal, &words), reason);
	find_services_in_words(proposal, script, reason);
}

/* Returns whether it has a script "test". */
static bool read_package_scripts(struct proposal *proposal)
{
	auto_buf struct buf text = { 0 };
	auto_json json_t *package = read_project_file(proposal, "package.json", &text)
					    ? json_loads(without_bom(&text), 0, NULL)
					    : NULL;
	json_t *scripts = json_object_get(package, "scripts");
	const char *name;
	json_t *script;

	json_object_foreach(scripts, name, script) {
		auto_free char *reason = xformat("the script %s", name);

		read_script(proposal, json_string_value(script) ?: "",
			    streq(name, "dev") || streq(name, "start") || streq(name, "serve"), reason);
	}
	return json_object_get(scripts, "test");
}

static bool read_makefile(struct proposal *proposal)
{
	auto_buf struct buf text = { 0 };

	if (!read_project_file(proposal, "Makefile", &text))
		return false;
	read_script(proposal, buf_text(&text), false, "Makefile");
	return after_prefix(buf_text(&text), "test:") || strstr(buf_text(&text), "\ntest:");
}

static void read_scripts(struct proposal *proposal)
{
	const bool has_script = read_package_scripts(proposal);
	const bool has_target = read_makefile(proposal);

	for (struct sign sign = { 0 }; next_sign(proposal, "test", &sign);) {
		auto_free char *remark = xformat("To test a session's work: cowl exec -- %s", sign.value);

		if (streq(sign.what, "package.json") ? has_script
		    : streq(sign.what, "Makefile")   ? has_target
						     : read_project_file(proposal, sign.what, NULL))
			add_comment(&proposal->remarks, remark);
	}
}

/* One that git tracks is part of the project, and must stay as it is. */
static bool is_env_hidden(const struct project *project)
{
	auto_free char *path = path_join(project->root, ".env");
	auto_json json_t *policy = NULL;
	auto_paths struct paths *paths = NULL;
	struct stat st;

	if (lstat(path, &st) == 0 && !S_ISREG(st.st_mode))
		return false;

	const bool is_hidden = policy_build(project, NULL, &policy) == 0 &&
			       paths_compile(policy, &paths) == 0 &&
			       paths_decide(paths, path, S_IFREG).access == ACCESS_HIDDEN;
	error_clear();
	return is_hidden;
}

static void read_example(struct proposal *proposal, const char *name)
{
	auto_buf struct buf text = { 0 };
	auto_strings struct strings lines = { 0 };
	auto_free char *substitution = xformat(".env=%s", name);

	if (!read_project_file(proposal, name, &text))
		return;
	if (!proposal->values[PROPOSED_SUBSTITUTE].count && is_env_hidden(proposal->project))
		propose_text(proposal, PROPOSED_SUBSTITUTE, substitution, name);
	strings_split(&lines, without_bom(&text), "\r\n");
	strings_foreach(line, &lines) {
		const char *setting = *line + strspn(*line, " \t");
		const char *port = after_prefix(after_prefix(setting, "export ") ?: setting, "PORT=");

		if (port)
			port += strspn(port, "\"'");
		if (port)
			propose_port(proposal, PROPOSED_PUBLISH, port_parse(port, strspn(port, "0123456789")),
				     name);
		else if (*setting != '#')
			find_services_in_words(proposal, setting, name);
	}
}

static void read_compose_file(struct proposal *proposal, const char *name)
{
	auto_buf struct buf text = { 0 };
	auto_with(compose_ports_free) struct compose_ports ports = { 0 };

	if (read_project_file(proposal, name, &text))
		compose_ports_read(without_bom(&text), &ports);
	for (size_t i = 0; i < ports.count; i++) {
		auto_free char *reason = xformat("%.40s in %s", ports.items[i].service, name);

		propose_port(proposal, PROPOSED_HOST_PORT, ports.items[i].host_port, reason);
	}
}

static void write_key(const struct proposal *proposal, enum proposed_key key, struct buf *out)
{
	const struct strings *reasons = &proposal->reasons[key];
	const struct strings *values = &proposal->values[key];

	buf_printf(out, "\n  // %s.\n  // From ", keys[key].meaning);
	for (size_t i = 0; i < reasons->count && i < REASONS_NAMED; i++)
		buf_printf(out, "%s%s", i ? ", " : "", reasons->items[i]);
	buf_printf(out, "%s.\n  \"%s\": [", reasons->count > REASONS_NAMED ? " and more" : "",
		   keys[key].name);
	for (size_t i = 0; i < values->count; i++)
		buf_printf(out, "%s%s", i ? ", " : "", values->items[i]);
	buf_putc(out, ']');
}

int proposal_write(const struct project *project, struct buf *out)
{
	auto_with(proposal_free) struct proposal proposal = { project };
	size_t written = 0;
	int r = datafile_lines("project-signs", &proposal.signs);
	if (r < 0)
		return r;

	find_registries(&proposal);
	read_scripts(&proposal);
	for (struct sign sign = { 0 }; next_sign(&proposal, "example", &sign);)
		read_example(&proposal, sign.what);
	for (struct sign sign = { 0 }; next_sign(&proposal, "compose", &sign);)
		read_compose_file(&proposal, sign.what);

	buf_puts(out,
		 "// cowl's settings for this project. After an edit, 'cowl trust' accepts them again.\n");
	strings_foreach(remark, &proposal.remarks)
		buf_printf(out, "// %s\n", *remark);
	buf_putc(out, '{');
	for (enum proposed_key key = 0; key < PROPOSED_KEY_COUNT; key++) {
		if (!proposal.values[key].count)
			continue;
		buf_puts(out, written++ ? ",\n" : "");
		write_key(&proposal, key, out);
	}
	buf_puts(out, written ? "\n}\n"
			      : "\n  // Nothing here calls for a rule. Every long option of 'cowl run' is a "
				"key.\n}\n");
	return 0;
}
