#include "lib/policy/registry_logins.h"

#include <ctype.h>

#include "lib/base/base64.h"
#include "lib/base/spawn.h"
#include "lib/net/settings.h"

/* Returns the new login, or NULL if no header could carry it. With @by_path it is only for what lies below
 * the address, since one host can hold many registries. */
static json_t *add_login(json_t *logins, const char *address, bool by_path, const char *authorization)
{
	struct url url;

	for (const char *at = authorization; *at; at++)
		if (iscntrl((unsigned char)*at))
			return NULL;
	if (url_parse(address, &url) < 0)
		return NULL;

	bool is_plain = streq(url.scheme, "http");
	auto_free char *path =
		xformat("%s%s*", by_path ? url.rest : "", by_path && has_suffix(url.rest, "/") ? "" : "/");
	json_t *login = json_pack("{ss si sb ss ss}", "host", url.host, "port",
				  url.port
					  ?: is_plain ? 80
						      : 443,
				  "plain", is_plain, "path", path, "authorization", authorization);
	return json_array_append_new(logins, login) == 0 ? login : NULL;
}

static json_t *add_password(json_t *logins, const char *address, bool by_path, const char *user,
			    const char *password)
{
	auto_free char *login = xformat("%s:%s", user ?: "", password ?: "");
	auto_free char *authorization = basic_authorization(login);

	return password ? add_login(logins, address, by_path, authorization) : NULL;
}

void logins_take_from_url(const struct url *url, json_t *logins)
{
	size_t user_length = strcspn(url->login, ":@");
	size_t skipped = user_length + (user_length < url->login_length);
	auto_free char *user = url_decode(url->login, user_length);
	auto_free char *password = url_decode(url->login + skipped, url->login_length - skipped);
	auto_free char *address =
		xformat(url->port ? "%s://%s:%d" : "%s://%s", url->scheme, url->host, url->port);

	add_password(logins, address, false, user, password);
}

static bool names_origin(const struct settings *settings, const char *origin)
{
	for (size_t i = 0; i < settings->count; i++) {
		const char *rest = after_prefix(settings->items[i].value, origin);

		if (rest && (!*rest || *rest == '/'))
			return true;
	}
	return false;
}

/* Its keys are //HOST/PATH/:NAME, with no scheme: that is the one of the registry's own line. */
static void find_npm(const struct settings *settings, json_t *logins)
{
	for (const struct setting *line = settings->items; line && line < settings->items + settings->count;
	     line++) {
		const char *colon = strrchr(line->key, ':');
		if (!after_prefix(line->key, "//") || !colon || !*line->value)
			continue;

		int length = (int)(colon - line->key);
		auto_free char *plain =
			xformat("http://%.*s", (int)strcspn(line->key + 2, "/"), line->key + 2);
		bool is_plain = names_origin(settings, plain);
		auto_free char *address = xformat("%s:%.*s", is_plain ? "http" : "https", length, line->key);
		auto_free char *user_key = xformat("%.*s:username", length, line->key);
		auto_free char *header =
			xformat("%s %s", streq(colon, ":_auth") ? "Basic" : "Bearer", line->value);
		auto_buf struct buf password = { 0 };

		base64_decode(line->value, &password);
		if (streq(colon, ":_authToken") || streq(colon, ":_auth"))
			add_login(logins, address, true, header);
		else if (streq(colon, ":_password"))
			add_password(logins, address, true, settings_find(settings, "", user_key),
				     buf_text(&password));
	}
}

static char *variable_for(const char *format, const char *name)
{
	char *variable = xformat(format, name);

	for (char *at = variable; *at; at++)
		*at = (char)(isalnum((unsigned char)*at) ? toupper((unsigned char)*at) : '_');
	return variable;
}

/* The index is in config.toml and the token in credentials.toml, under the same heading. */
static void find_cargo(const struct settings *settings, json_t *logins)
{
	for (const struct setting *line = settings->items; line && line < settings->items + settings->count;
	     line++) {
		bool is_inline = streq(line->section, "registries");
		const char *name = is_inline                   ? line->key
				   : streq(line->key, "index") ? after_prefix(line->section, "registries.")
							       : NULL;
		const char *index = strstr(line->value, "sparse+");
		if (!name || !index)
			continue;

		auto_free char *section = xformat("registries.%s", name);
		auto_free char *variable = variable_for("CARGO_REGISTRIES_%s_TOKEN", name);
		const char *token = getenv(variable) ?: settings_find(settings, section, "token");
		json_t *login = token ? add_login(logins, index + strlen("sparse+"), false, token) : NULL;
		if (login)
			json_object_set_new(login, "variable", json_string(variable));
	}
}

static const char *beside(const struct settings *settings, const struct setting *line, const char *key)
{
	for (const struct setting *other = settings->items;
	     other && other < settings->items + settings->count; other++)
		if (other->section_number == line->section_number && streq(other->key, key))
			return other->value;
	return NULL;
}

/* A named index takes its login from variables; `uv auth login` stores one as a [[credential]]. */
static void find_uv(const struct settings *settings, json_t *logins)
{
	for (const struct setting *line = settings->items; line && line < settings->items + settings->count;
	     line++) {
		const char *name = streq(line->key, "url") ? beside(settings, line, "name") : NULL;
		auto_free char *user = variable_for("UV_INDEX_%s_USERNAME", name ?: "");
		auto_free char *password = variable_for("UV_INDEX_%s_PASSWORD", name ?: "");

		if (name)
			add_password(logins, line->value, false, getenv(user), getenv(password));
		else if (streq(line->key, "service"))
			add_password(logins, line->value, false, beside(settings, line, "username"),
				     beside(settings, line, "password"));
	}
}

/* The file also holds logins to much else, so only the preset's own hosts count. */
static void add_netrc_entry(const char *machine, const char *user, const char *password,
			    const struct strings *hosts, json_t *logins)
{
	strings_foreach(host, hosts) {
		const char *port = after_prefix(*host, machine);

		if (*machine && port && (!*port || *port == ':'))
			add_password(logins, *host, false, user, password);
	}
}

static void find_netrc(const char *text, const struct strings *hosts, json_t *logins)
{
	auto_strings struct strings words = { 0 };
	const char *machine = "", *user = NULL, *password = NULL;

	strings_split(&words, text, " \t\r\n");
	for (size_t i = 0; i + 1 < words.count; i++) {
		const char *word = words.items[i];

		if (streq(word, "machine") || streq(word, "default")) {
			add_netrc_entry(machine, user, password, hosts, logins);
			machine = *word == 'm' ? words.items[++i] : "";
			user = password = NULL;
		} else if (streq(word, "login")) {
			user = words.items[++i];
		} else if (streq(word, "password")) {
			password = words.items[++i];
		}
	}
	add_netrc_entry(machine, user, password, hosts, logins);
}

/* Gives the text of the next element @name and moves @cursor past it; NULL if there is none. */
static char *next_element(const char **cursor, const char *name)
{
	auto_free char *opening = xformat("<%s>", name);
	auto_free char *closing = xformat("</%s>", name);
	const char *start = strstr(*cursor, opening);
	const char *end = start ? strstr(start, closing) : NULL;

	if (!end)
		return NULL;
	*cursor = end;
	start += strlen(opening);
	return xstrndup(start, end - start);
}

static char *element_value(const char *text, const char *name)
{
	static const char *const entities[] = { "&&amp;", "<&lt;", ">&gt;", "\"&quot;", "'&apos;" };
	auto_free char *raw = next_element(&text, name);
	auto_buf struct buf value = { 0 };

	for (const char *at = raw ? raw + strspn(raw, " \t\r\n") : ""; *at;) {
		size_t i = 0;

		while (i < countof(entities) && !after_prefix(at, entities[i] + 1))
			i++;
		buf_putc(&value, *(i < countof(entities) ? entities[i] : at));
		at += i < countof(entities) ? strlen(entities[i] + 1) : 1;
	}
	while (value.length && isspace((unsigned char)value.data[value.length - 1]))
		buf_resize(&value, value.length - 1);
	return raw ? settings_expand(buf_text(&value)) : NULL;
}

static void add_maven_server(const char *text, const char *place, json_t *logins)
{
	auto_free char *id = element_value(place, "id");
	auto_free char *address = element_value(place, "url");

	for (char *next; id && address && (next = next_element(&text, "server"));) {
		auto_free char *server = next;
		auto_free char *server_id = element_value(server, "id");
		auto_free char *user = element_value(server, "username");
		auto_free char *password = element_value(server, "password");

		/* One in braces is encrypted with Maven's master password. */
		if (server_id && streq(server_id, id) && password && *password != '{')
			add_password(logins, address, true, user, password);
	}
}

static void find_maven(const char *original, json_t *logins)
{
	static const char *const places[] = { "mirror", "repository", "pluginRepository" };
	auto_free char *text = xstrdup(original);

	for (char *at = text, *end; (at = strstr(at, "<!--")) && (end = strstr(at, "-->")); at = end)
		memset(at, ' ', end - at);
	for (size_t i = 0; i < countof(places); i++) {
		const char *cursor = text;

		for (char *place; (place = next_element(&cursor, places[i])); free(place))
			add_maven_server(text, place, logins);
	}
}

void logins_find(const char *format, const char *text, const struct strings *hosts, json_t *logins)
{
	auto_settings struct settings settings = { 0 };

	settings_parse(text, &settings);
	if (streq(format, "npm"))
		find_npm(&settings, logins);
	else if (streq(format, "cargo"))
		find_cargo(&settings, logins);
	else if (streq(format, "uv"))
		find_uv(&settings, logins);
	else if (streq(format, "netrc"))
		find_netrc(text, hosts, logins);
	else if (streq(format, "maven"))
		find_maven(text, logins);
}

/* What the program prints after @marker, up to the end of that line; NULL if it fails. It runs outside any
 * repository, whose configuration could name a helper, and may not ask the user anything. */
static char *ask_program(const char *untrusted, const char *name, const char *words, const char *input,
			 const char *marker)
{
	auto_free char *program = spawn_find(name, untrusted);
	auto_free char *script =
		xformat("cd / && unset GIT_DIR && GIT_TERMINAL_PROMPT=0 GIT_ASKPASS= SSH_ASKPASS= "
			"GCM_INTERACTIVE=never exec \"$0\" %s 2>/dev/null",
			words);
	auto_buf struct buf output = { 0 };

	if (!program || spawn_filter((const char *[]){ "/bin/sh", "-c", script, program, NULL }, input,
				     strlen(input), &output) < 0)
		return NULL;

	const char *token = strstr(buf_text(&output), marker);
	size_t length = token ? strcspn(token += strlen(marker), "\r\n") : 0;
	return length ? xstrndup(token, length) : NULL;
}

static char *github_token(const char *untrusted)
{
	static const char *const variables[] = { "GH_TOKEN", "GITHUB_TOKEN" };

	for (size_t i = 0; i < countof(variables); i++)
		if (*(getenv(variables[i]) ?: ""))
			return xstrdup(getenv(variables[i]));
	return ask_program(untrusted, "gh", "auth token --hostname github.com", "", "")
		       ?: ask_program(untrusted, "git", "credential fill",
				      "protocol=https\nhost=github.com\n\n", "\npassword=");
}

void logins_find_github(const char *untrusted, json_t *logins)
{
	/* On github.com itself only git's own requests get the token, and no page. */
	static const char *const git_paths[] = { "/*/info/refs", "/*/git-*-pack", "/*/info/lfs/*" };
	auto_free char *token = github_token(untrusted);
	size_t first = json_array_size(logins);

	if (!token)
		return;

	auto_free char *header = xformat("Bearer %s", token);
	json_object_set_new(add_login(logins, "api.github.com", false, header), "variable",
			    json_string("GH_TOKEN"));
	add_login(logins, "uploads.github.com", false, header);
	for (size_t i = 0; i < countof(git_paths); i++)
		json_object_set_new(add_password(logins, "github.com", false, "x-access-token", token),
				    "path", json_string(git_paths[i]));
	for (size_t i = first; i < json_array_size(logins); i++)
		json_object_set_new(json_array_get(logins, i), "for_writes", json_true());
}
