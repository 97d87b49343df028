#include "lib/policy/host_presets.h"

#include "lib/base/datafile.h"
#include "lib/base/error.h"
#include "lib/net/settings.h"
#include "lib/policy/registry_logins.h"

#define DEEPEST_NESTING 4
/* How far behind its marker a program's built-in address may stand. */
#define MARKER_DISTANCE 200

struct expansion {
	const struct strings *lines;
	const char *entry;
	bool deny;
	const char *untrusted;
	struct hosts *out;
};

/* What the lines of one section have given so far. */
struct preset_section {
	struct found_hosts found;
	/* Its "each" lines. */
	struct strings forms;
	/* The markers whose address was found. */
	struct strings markers;
};

static void preset_section_free(struct preset_section *section)
{
	strings_free(&section->found.hosts);
	strings_free(&section->forms);
	strings_free(&section->markers);
}

static void add_address(const char *text, struct found_hosts *out)
{
	auto_free char *word = xstrndup(text, strcspn(text, " \t\r\n\"'`,;|<>])"));
	struct url url;

	if (url_parse(word, &url) < 0 || host_is_local(url.host))
		return;
	strings_push(&out->hosts, url.port ? xformat("%s:%d", url.host, url.port) : xstrdup(url.host));
	if (url.login_length && out->logins)
		logins_take_from_url(&url, out->logins);
}

static void cut_comment(char *line)
{
	for (char *at = line; *at; at++) {
		if ((*at == '#' || *at == ';') && (at == line || at[-1] == ' ' || at[-1] == '\t'))
			*at = '\0';
		if (!*at)
			return;
	}
}

void hosts_find_in_text(const char *text, const char *key, struct found_hosts *out)
{
	auto_strings struct strings lines = { 0 };
	bool key_is_open = false;

	strings_split(&lines, text, "\r\n");
	strings_foreach(line, &lines) {
		cut_comment(*line);
		/* pip's lists go on in indented lines that hold only an address. */
		bool goes_on = key_is_open && after_prefix(*line + strspn(*line, " \t"), "http") &&
			       strchr(" \t", **line);
		key_is_open = !key || goes_on || strcasestr(*line, key);
		if (!key_is_open)
			continue;
		for (const char *at = *line; (at = strstr(at, "http")); at++) {
			if (after_prefix(at, "http://") || after_prefix(at, "https://"))
				add_address(at, out);
		}
	}
}

static void learn_from_files(const char *argument, bool built_in, struct preset_section *section)
{
	const char *space = strchrnul(argument, ' ');
	const char *key = *space ? space + 1 : NULL;
	auto_free char *pattern = xstrndup(argument, space - argument);
	auto_buf struct buf text = { 0 };

	if (built_in && (!key || strings_has(&section->markers, key)))
		return;
	settings_read(pattern, built_in, &text);
	if (!built_in) {
		hosts_find_in_text(buf_text(&text), key, &section->found);
		return;
	}

	const char *marker = strstr(buf_text(&text), key);
	const char *address = marker ? strstr(marker, "https://") : NULL;
	if (address && address - marker < MARKER_DISTANCE) {
		add_address(address, &section->found);
		strings_add(&section->markers, key);
	}
}

static void learn_logins(const char *argument, const char *untrusted, struct found_hosts *found)
{
	auto_strings struct strings words = { 0 };
	auto_buf struct buf text = { 0 };

	strings_split(&words, argument, " ");
	if (!found->logins || !words.count)
		return;
	for (size_t i = 1; i < words.count; i++)
		settings_read(words.items[i], false, &text);
	if (streq(argument, "github"))
		logins_find_github(untrusted, found->logins);
	else
		logins_find(words.items[0], buf_text(&text), &found->hosts, found->logins);
}

/* @form is what follows "each" in data/hosts: EFFECT METHODS [/GLOB]. */
static int add_form(const struct expansion *expansion, const char *form, const char *host)
{
	const char *methods = strchrnul(form, ' ');
	const char *path = strchrnul(methods, '/');
	auto_free char *text = xformat("%.*s %s%s", (int)(path - methods), methods, host, path);

	return hosts_add(expansion->out, text,
			 after_prefix(form, "ask ")        ? EFFECT_ASK
			 : after_prefix(form, "download ") ? EFFECT_DOWNLOAD
							   : EFFECT_ALLOW,
			 expansion->entry);
}

static int add_rules(const struct expansion *expansion, struct preset_section *section)
{
	int r = 0;

	strings_sort_unique(&section->found.hosts);
	strings_foreach(host, &section->found.hosts) {
		if (r == 0 && expansion->deny)
			r = hosts_add(expansion->out, *host, EFFECT_DENY, expansion->entry);
		for (size_t i = 0; r == 0 && !expansion->deny && i < section->forms.count; i++)
			r = add_form(expansion, section->forms.items[i], *host);
	}
	return r;
}

static int read_section(const struct expansion *expansion, const char *name, int depth,
			struct preset_section *section);

static int expand_section(const struct expansion *expansion, const char *name, int depth)
{
	auto_with(preset_section_free) struct preset_section section = {
		.found.logins = expansion->deny ? NULL : expansion->out->logins
	};

	return read_section(expansion, name, depth, &section) ?: add_rules(expansion, &section);
}

static int read_section(const struct expansion *expansion, const char *name, int depth,
			struct preset_section *section)
{
	auto_free char *heading = xformat("[%s]", name);
	bool inside = false;
	const char *argument;
	int r = 0;

	strings_foreach(line, expansion->lines) {
		if (**line == '[')
			inside = streq(*line, heading);
		else if (!inside || r < 0 || depth > DEEPEST_NESTING)
			continue;
		else if (**line == '@')
			r = expand_section(expansion, *line + 1, depth + 1);
		else if ((argument = after_prefix(*line, "like @")))
			r = read_section(expansion, argument, depth + 1, section);
		else if ((argument = after_prefix(*line, "each ")))
			strings_add(&section->forms, argument);
		else if ((argument = after_prefix(*line, "allow ")))
			r = expansion->deny
				    ? 0
				    : hosts_add(expansion->out, argument, EFFECT_ALLOW, expansion->entry);
		else if ((argument = after_prefix(*line, "variable ")))
			hosts_find_in_text(settings_variable(argument) ?: "", NULL, &section->found);
		else if ((argument = after_prefix(*line, "file ")))
			learn_from_files(argument, false, section);
		else if ((argument = after_prefix(*line, "built-in ")))
			learn_from_files(argument, true, section);
		else if ((argument = after_prefix(*line, "logins ")))
			learn_logins(argument, expansion->untrusted, &section->found);
		else
			strings_add(&section->found.hosts, *line);
	}
	return r;
}

int preset_check(const char *name)
{
	auto_strings struct strings lines = { 0 };
	auto_free char *heading = xformat("[%s]", name);
	auto_buf struct buf known = { 0 };
	int r = datafile_lines("hosts", &lines);

	if (r < 0 || strings_has(&lines, heading))
		return r;

	strings_foreach(line, &lines) {
		if (**line == '[')
			buf_printf(&known, " @%.*s", (int)strlen(*line) - 2, *line + 1);
	}
	error_describe(0, "there is no preset '@%s'", name);
	hint("the presets are%s", buf_text(&known));
	return -EINVAL;
}

int preset_expand(const char *entry, bool deny, const char *untrusted, struct hosts *out)
{
	auto_strings struct strings lines = { 0 };

	return datafile_lines("hosts", &lines)
		       ?: expand_section(&(struct expansion){ &lines, entry, deny, untrusted, out },
					 entry + 1, 0);
}
