/* Chooses the jail's variables, and adds a profile's arguments to its command. The launcher calls this for
 * every command. The environment starts empty, and data/environment lists what is passed. */
#include <pwd.h>

#include "lib/base/datafile.h"
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/policy/cursor.h"
#include "lib/policy/entries.h"
#include "lib/policy/glob.h"
#include "lib/policy/path_variables.h"
#include "lib/policy/tokens.h"

/* Keys and the programs that hold them are outside, so signing in the jail could only fail. */
static const char *const git_settings_off[] = { "commit.gpgSign", "tag.gpgSign", "tag.forceSignAnnotated",
						"push.gpgSign" };

/* Where NAME=... is, or the list's count. */
static size_t find_variable(const struct strings *variables, const char *name)
{
	size_t at = 0;

	for (; at < variables->count; at++) {
		const char *rest = after_prefix(variables->items[at], name);

		if (rest && *rest == '=')
			break;
	}
	return at;
}

static const char *get_variable(const struct strings *variables, const char *name)
{
	size_t at = find_variable(variables, name);

	return at < variables->count ? variables->items[at] + strlen(name) + 1 : NULL;
}

/* With @value NULL, removes it. */
static void set_variable(struct strings *variables, const char *name, const char *value)
{
	size_t at = find_variable(variables, name);

	if (at < variables->count) {
		free(variables->items[at]);
		memmove(&variables->items[at], &variables->items[at + 1],
			(variables->count-- - at) * sizeof(char *));
	}
	if (value)
		strings_push(variables, xformat("%s=%s", name, value));
}

/* One absolute path that exists, or a list of absolute paths of which one does. A socket would be absent. */
static bool names_existing_path(const char *value)
{
	auto_strings struct strings paths = { 0 };
	bool exists = false;
	struct stat st;

	if (*value != '/')
		return false;
	strings_split(&paths, value, ":");
	strings_foreach(path, &paths) {
		if (**path != '/')
			return false;
		exists |= stat(*path, &st) == 0 && !S_ISSOCK(st.st_mode);
	}
	return exists;
}

/* The last line of data/environment that matches @name, or NULL. */
static const char *listed_as(const struct strings *lines, const char *name)
{
	size_t length = strlen(name);

	for (size_t i = lines->count; i-- > 0;) {
		const char *pattern = lines->items[i] + (*lines->items[i] == '!');

		if ((*pattern == *name || *pattern == '*') && glob_match_text(pattern, name, length))
			return lines->items[i];
	}
	return NULL;
}

static void pass_if_harmless(const struct strings *lines, const char *name, const char *value,
			     struct strings *out)
{
	const char *line = listed_as(lines, name);
	auto_buf struct buf clean = { 0 };

	if (line && *line == '!')
		return;
	if (names_existing_path(value)) {
		set_variable(out, name, value);
	} else if (line && !variable_is_secret(name, value)) {
		/* A mirror's address or a tool's flags may carry a password. */
		scrub_tokens("", SCRUB_ALL, &(struct buf){ (char *)value, strlen(value) }, &clean);
		set_variable(out, name, buf_text(&clean));
	}
}

static void pass_listed(const json_t *policy, struct strings *out)
{
	auto_with(path_variables_free) struct path_variables check = { policy };
	auto_strings struct strings lines = { 0 };
	int r = datafile_lines("environment", &lines);

	if (r < 0) {
		notice("warning: %s", error_message(r));
		return;
	}
	/* Behind the gate it is the gate that talks to the user's proxy. */
	if (streq(policy_text(policy, "net"), "host"))
		strings_split(&lines, "*_PROXY *_proxy", " ");
	for (char **variable = environ; *variable; variable++) {
		const char *equals = strchr(*variable, '=');
		auto_free char *name = equals ? xstrndup(*variable, equals - *variable) : NULL;

		if (name && *name)
			pass_if_harmless(&lines, name, equals + 1, out);
		if (name && get_variable(out, name) && variable_leads_nowhere(&check, name, equals + 1))
			set_variable(out, name, NULL);
	}
}

static void pass_matching(const char *pattern, struct strings *out)
{
	for (char **variable = environ; *variable; variable++) {
		size_t length = strcspn(*variable, "=");

		if ((*variable)[length] && glob_match_text(pattern, *variable, length)) {
			auto_free char *name = xstrndup(*variable, length);

			set_variable(out, name, *variable + length + 1);
		}
	}
}

static void add_asked_for(const json_t *policy, struct strings *out)
{
	entries_foreach(entry, policy, "env") {
		auto_free char *name = entry_text(entry, "value");
		auto_free char *value = entry_text(entry, "set");

		if (value)
			set_variable(out, name, value);
		else if (!json_object_get(entry, "withheld"))
			pass_matching(name, out);
	}
}

static void add_identity(const json_t *policy, struct strings *out)
{
	auto_free char *home = entry_text(policy, "home");

	set_variable(out, "HOME", home);
	if (!get_variable(out, "PATH"))
		set_variable(out, "PATH", "/usr/local/bin:/usr/bin:/bin");
	if (!get_variable(out, "USER")) {
		const struct passwd *user = getpwuid(getuid());

		set_variable(out, "USER", user ? user->pw_name : NULL);
	}
}

static void turn_git_signing_off(struct strings *out)
{
	unsigned long count = strtoul(get_variable(out, "GIT_CONFIG_COUNT") ?: "0", NULL, 10);

	for (size_t i = 0; i < countof(git_settings_off); i++, count++) {
		auto_free char *key = xformat("GIT_CONFIG_KEY_%lu", count);
		auto_free char *value = xformat("GIT_CONFIG_VALUE_%lu", count);

		set_variable(out, key, git_settings_off[i]);
		set_variable(out, value, "false");
	}

	auto_free char *total = xformat("%lu", count);
	set_variable(out, "GIT_CONFIG_COUNT", total);
}

static void remove_named(const json_t *policy, const char *key, struct strings *out)
{
	entries_foreach(entry, policy, key) {
		auto_free char *name = entry_text(entry, "value");

		name[strcspn(name, "=")] = '\0';
		set_variable(out, name, NULL);
	}
}

void policy_environment(const json_t *policy, struct strings *out)
{
	pass_listed(policy, out);
	add_identity(policy, out);
	/* chown() to another user gives EINVAL in the jail, and fakeroot forgives only EPERM. */
	set_variable(out, "FAKEROOTDONTTRYCHOWN", "1");
	add_asked_for(policy, out);
	remove_named(policy, "secret", out);
	remove_named(policy, "unset", out);
	turn_git_signing_off(out);
}

static void add_arguments(const json_t *policy, const char *key, const char *program, struct strings *out)
{
	entries_foreach(entry, policy, key)
		if (streq(json_get_string(entry, "profile") ?: "", path_name(program)))
			strings_push(out, entry_text(entry, "value"));
}

void policy_command(const json_t *policy, char *const *command, struct strings *out)
{
	if (!*command)
		return;
	strings_add(out, *command);

	const char *name = is_link_to_cursor(*command) ? CURSOR_PROFILE : *command;
	add_arguments(policy, "arguments", name, out);
	if (policy_flag(policy, "turn-hooks"))
		add_arguments(policy, "hook-arguments", name, out);
	while (*++command)
		strings_add(out, *command);
}
