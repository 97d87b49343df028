/* cowl-gate: the only way between the jail and the network. lib/net/gate_protocol.h says how it is started.
 */
#include <signal.h>
#include <sys/resource.h>

#include "gate/authority.h"
#include "gate/browser_login.h"
#include "gate/connection.h"
#include "gate/jail_helper.h"
#include "gate/jobs.h"
#include "gate/names.h"
#include "gate/ports.h"
#include "gate/prompt.h"
#include "gate/record.h"
#include "gate/redirects.h"
#include "gate/server.h"
#include "gate/ssh_agent.h"
#include "gate/tokens.h"
#include "lib/ask/ask.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/wire.h"
#include "lib/confine/confine.h"
#include "lib/net/gate_protocol.h"

#define WIRE GATE_WIRE_FD

struct offer {
	enum socket_role role;
	int port;
	int fd;
};

/* What the resolver and its modules read, and the command lines that questions show. */
static const char system_folders[] = "/etc /usr /lib /lib64 /nix/store /gnu/store /var/lib/sss /proc";
static const char *const linked_files[] = { "/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf" };

static int certificates_fd = -1;

/* New rules may come from a terminal that lacks the variables which held the run's tokens. So the logins so
 * far stay, and come last, where they win. */
static void keep_logins(const json_t *old, json_t *logins)
{
	array_foreach(login, old) {
		for (size_t at = json_array_size(logins); at--;)
			if (json_equal(json_array_get(logins, at), login))
				json_array_remove(logins, at);
		json_array_append(logins, login);
	}
}

static int take_rules(const struct wire_fds *fds)
{
	auto_hosts struct hosts rules = { 0 };
	int r = fds->count ? hosts_unpack(fds->items[0], &rules) : -EBADMSG;

	if (r == 0 && hosts_need_authority(&rules))
		r = authority_create_late(certificates_fd);
	if (r < 0)
		return r;
	keep_logins(server.rules.logins, rules.logins);
	redirects_keep(&server.rules, &rules);
	hosts_free(&server.rules);
	server.rules = rules;
	rules = (struct hosts){ 0 };
	names_follow_rules();
	connections_follow_rules();
	return 0;
}

static void on_request(int fd, short what, void *context)
{
	auto_with(wire_fds_close) struct wire_fds fds = { 0 };
	auto_json json_t *request = NULL;
	auto_close int wire = fd;

	if (wire_receive(wire, &request, &fds) < 0)
		return;

	int r = streq(json_get_string(request, "op") ?: "", "port") ? ports_change(request, &fds)
								    : take_rules(&fds);
	wire_reply(wire, r, json_object());
	error_clear();
}

static void on_control_client(int fd, void *unused)
{
	if (event_base_once(server.loop, fd, EV_READ, on_request, NULL, NULL) < 0)
		close(fd);
}

static void accept_offer(struct offer offer)
{
	switch (offer.role) {
	case ROLE_CONTROL:
		listener_add(offer.fd, on_control_client, NULL);
		break;
	case ROLE_DNS:
		names_serve_dns(offer.fd);
		break;
	case ROLE_REFUSALS:
		names_watch_refusals(offer.fd);
		break;
	case ROLE_HOST_PORT:
	case ROLE_PUBLISH:
		ports_add_listener(offer.role, offer.port, offer.fd);
		break;
	case ROLE_SSH_AGENT:
		ssh_agent_serve(offer.fd);
		break;
	case ROLE_BROWSER:
		login_serve(offer.fd);
		break;
	case ROLE_CERTIFICATES:
		certificates_fd = offer.fd;
		break;
	case ROLE_END:
		break;
	}
}

/* Waits for the jail to be built. -EPIPE if it never was. */
static int receive_offers(int wire, struct offer **offers, size_t *count)
{
	for (;;) {
		auto_json json_t *message = NULL;
		struct wire_fds fds = { 0 };
		int r = wire_receive(wire, &message, &fds);

		if (r < 0 || !fds.count)
			return r;
		*array_push(*offers, *count) =
			(struct offer){ json_get_integer(message, "role"),
					(int)json_get_integer(message, "port"), fds.items[0] };
	}
}

static int announce_authority(void)
{
	auto_free char *certificate = NULL;
	auto_buf struct buf java_store = { 0 };
	int r = authority_create(&certificate, &java_store);

	if (r < 0)
		return r;

	auto_close int fd = memory_file(java_store.data, java_store.length);
	return fd < 0 ? fd
		      : wire_send_new(WIRE, json_pack("{ss}", "authority", certificate),
				      &(struct wire_fds){ { fd }, 1 });
}

static int confine_gate(void)
{
	auto_strings struct strings readable = { 0 };
	auto_strings struct strings writable = { 0 };

	strings_split(&readable, system_folders, " ");
	/* The folder, since a change of network replaces the file. */
	for (size_t i = 0; i < countof(linked_files); i++) {
		auto_free char *target = realpath(linked_files[i], NULL);

		if (target)
			strings_push(&readable, path_parent(target));
	}
	strings_push(&writable, path_join(server.session->path, ASK_FOLDER));
	if (certificates_fd >= 0)
		strings_push(&writable, xformat("/proc/self/fd/%d", certificates_fd));

	int r = make_folders(server.session->dir_fd, ASK_FOLDER, 0700);
	if (r < 0)
		return fail_errno(r, "cannot make '%s'", writable.items[0]);
	/* OpenSSL reads its configuration at first use, and that may lie anywhere. */
	OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG, NULL);
	return confine(&(struct confinement){ CALLS_NETWORK_HELPER, &readable, &writable });
}

static void on_wire_shut(int fd, short what, void *unused)
{
	event_base_loopbreak(server.loop);
}

static int set_up(const json_t *setup, struct wire_fds *fds)
{
	auto_free struct offer *offers = NULL;
	size_t count = 0;
	int r = fds->count == 2 ? hosts_unpack(fds->items[0], &server.rules) : -EBADMSG;

	if (r >= 0)
		r = secrets_load(setup, &server.secrets);
	if (r >= 0)
		r = tokens_load(setup, &server.secrets) ?: authority_load_trust();
	if (r >= 0 && json_is_true(json_object_get(setup, "authority")))
		r = announce_authority();
	secrets_learn_keys(setup, &server.secrets);
	if (r >= 0)
		r = receive_offers(fds->items[1], &offers, &count);

	for (size_t i = 0; r >= 0 && i < count; i++)
		r = offers[i].role == ROLE_DNS ? jail_helper_start(offers[i].fd) : 0;
	if (r < 0)
		return r;

	server.loop = event_base_new();
	if (!server.loop || !(event_base_get_features(server.loop) & EV_FEATURE_ET) || jobs_init() < 0)
		return fail(-EIO, "the gate cannot make its event loop");
	proxies_load(&server.proxies);
	for (size_t i = 0; i < count; i++)
		accept_offer(offers[i]);
	names_follow_rules();
	return confine_gate();
}

static int serve(const struct session *session, const json_t *setup, struct wire_fds *fds)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	server.session = session;

	int r = set_up(setup, fds);
	if (r < 0)
		return r;

	struct event *wire = server_watch(WIRE, EV_READ, on_wire_shut, NULL);
	event_base_dispatch(server.loop);
	event_free(wire);

	server.stopping = true;
	listeners_finish();
	names_finish();
	connections_finish();
	tokens_finish();
	record_finish();
	jail_helper_stop();
	/* Threads may still wait for a name server or the user, so nothing that they use is freed. */
	_exit(EXIT_DONE);
}

static int run(const char *job, const char *root, const char *name)
{
	auto_project struct project project = { 0 };
	auto_session struct session *session = NULL;
	auto_with(wire_fds_close) struct wire_fds fds = { 0 };
	auto_json json_t *setup = NULL;
	int r = wire_receive(WIRE, &setup, &fds);

	if (r >= 0)
		r = project_at(root, &project);
	if (r >= 0)
		r = session_open(&project, name, &session);
	if (r < 0)
		return r;
	return streq(job, "serve") ? serve(session, setup, &fds) : prompt_serve(session, WIRE, fds.items[0]);
}

int main(int argc, char **argv)
{
	if (argc != 4 || fcntl(WIRE, F_SETFD, FD_CLOEXEC) < 0)
		return error_report(fail(-EUSAGE, "cowl-gate is started by 'cowl run', not by hand"));

	signal(SIGPIPE, SIG_IGN);
	close_range(WIRE + 1, ~0U, 0);

	int r = run(argv[1], argv[2], argv[3]);
	if (r < 0 && r != -EPIPE && wire_send_error(WIRE, r) < 0)
		error_report(r);
	return r < 0 ? EXIT_FAILED : EXIT_DONE;
}
