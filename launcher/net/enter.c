/* Sets up the network inside the new jail, with its resolv.conf, hosts and certificates. mount_tree.c
 * calls it. */
#include <linux/filter.h>
#include <netinet/tcp.h>

#include "launcher/net/plan.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/spawn.h"
#include "lib/base/wire.h"
#include "lib/net/certificates.h"
#include "lib/net/routes.h"
#include "lib/net/sockets.h"

#define LARGEST_ETC_FILE (16 * 1024 * 1024)
#define BROWSER_PIPE_NAME "browser.pipe"

const char *const gate_files[] = { "hosts", "resolv.conf", "nsswitch.conf", NULL };

static int put_file(int folder_fd, const char *name, const char *text, mode_t mode)
{
	auto_close int fd = or_errno(openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));

	return fd < 0 ? fd : write_all(fd, text, strlen(text));
}

/* Other resolvers, such as systemd's, are reached through sockets that the jail does not have. */
static char *edit_nsswitch(const char *original)
{
	auto_strings struct strings lines = { 0 };
	struct buf text = { 0 };

	strings_split(&lines, original, "\n");
	strings_foreach(line, &lines) {
		if (!after_prefix(*line + strspn(*line, " \t"), "hosts"))
			buf_printf(&text, "%s\n", *line);
	}
	buf_puts(&text, "hosts: files dns\n");
	return buf_take(&text);
}

static char *make_etc_file(const struct network_plan *plan, const char *name)
{
	auto_free char *path = path_join("/etc", name);
	auto_buf struct buf original = { 0 };
	const enum net_mode mode = plan->mode;

	/* Where resolvers also ask when the machine has no such file. */
	if (mode != NET_HOST && streq(name, "resolv.conf"))
		return xstrdup("nameserver 127.0.0.1\n");
	if (mode != NET_HOST && streq(name, "hosts"))
		return xstrdup(plan->hosts_file);

	/* To the C library, an empty one means the same as a missing one. */
	read_file(AT_FDCWD, path, LARGEST_ETC_FILE, &original);
	return mode == NET_HOST ? buf_take(&original) : edit_nsswitch(buf_text(&original));
}

static int put_certificates(const struct gate *gate, int run_fd)
{
	auto_with(certificates_free) struct certificates certificates = { 0 };
	const char *name = path_name(CERTIFICATES_FOLDER);
	auto_close int fd =
		or_errno(mkdirat(run_fd, name, 0755)) ?: or_errno(openat(run_fd, name, O_RDONLY | O_CLOEXEC));

	if (fd < 0)
		return fd;
	if (!gate->authority)
		return certificates_link(fd, &gate->plan.trust)
			       ?: gate_offer(gate, ROLE_CERTIFICATES, 0, take_fd(&fd));
	certificates_read(&gate->plan.trust, &certificates);
	return certificates_write(fd, &certificates, gate->authority)
		       ?: write_file(fd, JAVA_STORE_NAME, gate->java_store.data, gate->java_store.length,
				     false);
}

/* A Java that does not use the system's store has one in its own folder. */
static void list_java_stores(const struct trust *trust, struct strings *out)
{
	auto_free char *program = spawn_find("java", NULL);
	auto_free char *real = program ? realpath(program, NULL) : NULL;
	auto_free char *home = real ? path_absolute(real, "../..") : NULL;
	const char *const homes[] = { home, getenv("JAVA_HOME") };

	strings_foreach(store, &trust->java_stores)
		strings_push(out, resolve_links(*store));
	for (size_t i = 0; i < countof(homes); i++) {
		auto_free char *store =
			homes[i] && *homes[i] == '/' ? path_absolute(homes[i], "lib/security/cacerts") : NULL;

		if (store)
			strings_push(out, resolve_links(store));
	}
	strings_sort_unique(out);
}

void gate_certificate_files(const struct gate *gate, const char **ret_bundle, struct strings *java_stores)
{
	*ret_bundle = gate->authority ? gate->plan.trust.system_bundle : NULL;
	if (gate->authority)
		list_java_stores(&gate->plan.trust, java_stores);
}

static int offer_browser(const struct gate *gate, int folder_fd)
{
	/* Opened for reading too, so that the script cannot hang if the gate has died. */
	static const char script[] =
		"#!/bin/sh\nprintf '%s\\n' \"$1\" 1<>" GATE_FOLDER "/" BROWSER_PIPE_NAME "\n";
	int r = put_file(folder_fd, BROWSER_NAME, script, 0755);

	if (r >= 0)
		r = or_errno(mkfifoat(folder_fd, BROWSER_PIPE_NAME, 0600));
	if (r < 0)
		return r;
	return gate_offer(gate, ROLE_BROWSER, 0,
			  or_errno(openat(folder_fd, BROWSER_PIPE_NAME, O_RDWR | O_NONBLOCK | O_CLOEXEC)));
}

static int fill_folder(const struct gate *gate, int folder_fd)
{
	int r = 0;

	for (const char *const *name = gate_files; r >= 0 && *name; name++) {
		auto_free char *text = make_etc_file(&gate->plan, *name);

		r = put_file(folder_fd, *name, text, 0644);
	}
	if (r >= 0 && gate->plan.login_callback)
		r = offer_browser(gate, folder_fd);
	if (r >= 0 && gate->plan.ssh_agent)
		r = gate_offer(gate, ROLE_SSH_AGENT, 0, unix_listen(folder_fd, SSH_AGENT_NAME, SOCK_STREAM));
	return r;
}

/* A closed port answers a new connection with a reset whose sequence number is 0. */
static int watch_refusals(void)
{
	enum {
		SOURCE_AT = 12,
		SEQUENCE_AT = 4,
		FLAGS_AT = 13
	};
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
		BPF_STMT(BPF_LD | BPF_B | BPF_IND, FLAGS_AT),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_RST | TH_ACK, 0, 7),
		BPF_STMT(BPF_LD | BPF_W | BPF_IND, SEQUENCE_AT),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 5),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SOURCE_AT),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, JAIL_ADDRESS, 3, 0),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, SOURCE_AT),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IN_LOOPBACKNET, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, UINT16_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { countof(steps), steps };
	auto_close int fd = socket(AF_INET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_TCP);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) < 0)
		return last_error();
	return take_fd(&fd);
}

static int build_network(const struct gate *gate)
{
	auto_close int routes = routes_open();
	int r = routes < 0 ? routes : link_bring_up(routes, LOOPBACK_INDEX);

	if (r < 0 || gate->plan.mode == NET_NONE)
		return r;

	/* Every address leads back into the jail, so a try at one is refused at once, and seen. */
	r = link_add_address(routes, LOOPBACK_INDEX, JAIL_ADDRESS, 32);
	if (r >= 0)
		r = route_all_to_self(routes, JAIL_ADDRESS);
	if (r >= 0)
		r = gate_offer(gate, ROLE_DNS, 0,
			       socket_listen(address_v4(INADDR_LOOPBACK, DNS_PORT), SOCK_DGRAM));
	if (r >= 0)
		r = gate_offer(gate, ROLE_REFUSALS, 0, watch_refusals());
	ports_foreach(entry, &gate->ports)
		if (r >= 0 && entry->kind == PORT_OF_HOST)
			r = gate_offer_port(gate, ROLE_HOST_PORT, entry->port);
	return r;
}

int gate_enter(const struct gate *gate, int run_fd, int folder_fd)
{
	int r = put_certificates(gate, run_fd) ?: fill_folder(gate, folder_fd);

	if (r >= 0 && gate->plan.mode != NET_HOST)
		r = build_network(gate);
	if (r >= 0)
		r = wire_send_new(gate->offers[0], json_pack("{si}", "role", ROLE_END), NULL);
	return r < 0 ? fail_errno(r, "cannot set up the jail's network") : 0;
}
