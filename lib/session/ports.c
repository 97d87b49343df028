#include "lib/session/ports.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "lib/base/error.h"
#include "lib/base/glob_quote.h"
#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/base/sorted.h"

/* In the session's folder while it runs: {"jail": PID, "ports": [[KIND, PORT, HOST_PORT]...]}. */
#define RECORD "ports.json"
#define RECORD_LIMIT (1024UL * 1024)

void session_ports_free(struct session_ports *ports)
{
	free(ports->items);
	*ports = (struct session_ports){ 0 };
}

struct session_port *ports_find(const struct session_ports *ports, int port)
{
	ports_foreach(entry, ports)
		if (entry->port == port)
			return entry;
	return NULL;
}

void ports_set(struct session_ports *ports, struct session_port entry)
{
	*(ports_find(ports, entry.port) ?: array_push(ports->items, ports->count)) = entry;
}

void ports_remove(struct session_ports *ports, int port)
{
	struct session_port *entry = ports_find(ports, port);

	if (entry)
		*entry = ports->items[--ports->count];
}

int ports_lock(const struct project *project)
{
	int fd = lock_folder(AT_FDCWD, project->state_root, LOCK_EX);

	return fd < 0 ? fail_errno(fd, "cannot lock '%s'", project->state_root) : fd;
}

static void read_record(int dir_fd, const char *path, struct session_ports *ret)
{
	auto_json json_t *record = read_json(dir_fd, path, RECORD_LIMIT);

	ret->jail = (pid_t)json_get_integer(record, "jail");
	array_foreach(item, json_object_get(record, "ports")) {
		int kind, port, host_port;

		if (json_unpack(item, "[iii]", &kind, &port, &host_port) == 0)
			ports_set(ret, (struct session_port){ kind, port, host_port });
	}
}

void ports_load(const struct session *session, struct session_ports *ret)
{
	read_record(session->dir_fd, RECORD, ret);
}

int ports_save(const struct session *session, const struct session_ports *ports)
{
	auto_json json_t *record = json_pack("{si s[]}", "jail", ports->jail, "ports");

	ports_foreach(entry, ports)
		json_array_append_new(json_object_get(record, "ports"),
				      json_pack("[iii]", entry->kind, entry->port, entry->host_port));

	int r = write_json(session->dir_fd, RECORD, record, false);
	return r < 0 ? fail_errno(r, "cannot record the session's ports") : 0;
}

void ports_forget(const struct session *session)
{
	unlinkat(session->dir_fd, RECORD, 0);
}

bool host_port_is_published(const struct project *any, int host_port)
{
	auto_strings struct strings records = { 0 };

	glob_below(any->state_root, "/projects/*/sessions/*/" RECORD, &records);
	strings_foreach(path, &records) {
		auto_session_ports struct session_ports ports = { 0 };

		read_record(AT_FDCWD, *path, &ports);
		ports_foreach(entry, &ports)
			if (entry->kind != PORT_OF_HOST && entry->host_port == host_port)
				return true;
	}
	return false;
}

/* @hex is an address as /proc/net prints it. The gate's own listeners for allowed names are on none of these.
 */
static bool is_reached_as_localhost(const char *hex)
{
	const size_t length = strlen(hex);
	const uint32_t last = ntohl((uint32_t)strtoul(hex + (length > 8 ? length - 8 : 0), NULL, 16));

	return last <= 1 || last >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/* A line is "N: ADDRESS:PORT ADDRESS:PORT STATE ...", in hexadecimal. */
static void add_listeners(const char *table, struct session_ports *ports)
{
	auto_free char *path = xformat("/proc/%d/net/%s", ports->jail, table);
	auto_free char *line = NULL;
	auto_fclose FILE *file = fopen(path, "re");

	for (size_t size = 0; file && getline(&line, &size, file) > 0;) {
		auto_strings struct strings words = { 0 };

		strings_split(&words, line, " :");
		if (words.count < 6 || streq(words.items[0], "sl"))
			continue;
		/* The listeners come first, and the connections after them may be many. */
		if (strtol(words.items[5], NULL, 16) != TCP_LISTEN)
			break;
		if (!is_reached_as_localhost(words.items[1]))
			continue;

		const int port = (int)strtol(words.items[2], NULL, 16);
		if (!ports_find(ports, port))
			ports_set(ports, (struct session_port){ PORT_PRIVATE, port });
		ports_find(ports, port)->listening = true;
	}
}

static int by_port(const void *a, const void *b)
{
	return ((const struct session_port *)a)->port - ((const struct session_port *)b)->port;
}

void ports_list(const struct session *session, struct session_ports *ret)
{
	if (!session_is_running(session))
		return;
	ports_load(session, ret);
	add_listeners("tcp", ret);
	add_listeners("tcp6", ret);
	for (size_t i = ret->count; i-- > 0;)
		if (ret->items[i].kind == PORT_LOGIN && !ret->items[i].listening)
			ports_remove(ret, ret->items[i].port);
	sort_in_order(ret->items, ret->count, by_port);
}
