#include "lib/policy/compose_file.h"

#include "lib/base/buf.h"
#include "lib/policy/hosts.h"

struct compose_reader {
	struct compose_ports *out;
	bool in_services;
	bool in_ports;
	/* How far the names of services, and the keys of this one, are indented; 0 until that is known. */
	size_t service_indent;
	size_t key_indent;
	char *service;
	bool is_built;
	/* Where this service's ports start in @out. */
	size_t first;
};

static void drop_from(struct compose_ports *ports, size_t first)
{
	while (ports->count > first)
		free(ports->items[--ports->count].service);
}

void compose_ports_free(struct compose_ports *ports)
{
	drop_from(ports, 0);
	free(take(ports->items));
}

static void end_service(struct compose_reader *reader)
{
	if (reader->is_built)
		drop_from(reader->out, reader->first);
	free(take(reader->service));
	reader->first = reader->out->count;
	reader->is_built = reader->in_ports = false;
	reader->key_indent = 0;
}

/* Replaces ${NAME:-DEFAULT} and ${NAME-DEFAULT} by their defaults. */
static char *with_defaults(const char *text)
{
	struct buf out = { 0 };

	for (const char *start, *end; (start = strstr(text, "${")) && (end = strchr(start, '}'));
	     text = end + 1) {
		const char *dash = memchr(start, '-', end - start);

		buf_add(&out, text, start - text);
		buf_add(&out, dash ? dash + 1 : "?", dash ? end - dash - 1 : 1);
	}
	buf_puts(&out, text);
	return buf_take(&out);
}

static void add_port(struct compose_reader *reader, const char *start, size_t length)
{
	const int port = port_parse(start, length);

	if (port > 0)
		*array_push(reader->out->items, reader->out->count) =
			(struct compose_port){ xstrdup(reader->service), port };
}

/* An entry is [ADDRESS:]HOST_PORT:PORT[/PROTOCOL], or a mapping that has "published". */
static void read_ports(struct compose_reader *reader, const char *text)
{
	auto_free char *plain = with_defaults(text);
	auto_strings struct strings words = { 0 };

	strings_split(&words, plain, " \t,[]{}\"'");
	strings_foreach(word, &words) {
		const char *last = strrchr(*word, ':');

		if (streq(*word, "published:") && word[1]) {
			add_port(reader, word[1], strlen(word[1]));
		} else if (last && last[1] && !has_suffix(*word, "/udp")) {
			const char *before = memrchr(*word, ':', last - *word);
			const char *start = before ? before + 1 : *word;

			add_port(reader, start, last - start);
		}
	}
}

static void read_line(struct compose_reader *reader, const char *line)
{
	const size_t indent = strspn(line, " ");
	const char *text = line + indent;

	if (!*text || *text == '#')
		return;
	if (!indent) {
		end_service(reader);
		reader->in_services = after_prefix(text, "services:");
	} else if (reader->in_services && indent <= (reader->service_indent ?: indent)) {
		end_service(reader);
		reader->service_indent = indent;
		reader->service = xstrndup(text, strcspn(text, ":"));
	} else if (reader->service && *text != '-' && indent <= (reader->key_indent ?: indent)) {
		reader->key_indent = indent;
		reader->is_built |= !!after_prefix(text, "build:");
		reader->in_ports = after_prefix(text, "ports:");
	}
	if (reader->in_ports)
		read_ports(reader, text);
}

void compose_ports_read(const char *text, struct compose_ports *out)
{
	struct compose_reader reader = { out, .first = out->count };
	auto_strings struct strings lines = { 0 };

	strings_split(&lines, text, "\r\n");
	strings_foreach(line, &lines) {
		char *comment = strstr(*line, " #");

		if (comment)
			*comment = '\0';
		read_line(&reader, *line);
	}
	end_service(&reader);
}
