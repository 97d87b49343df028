#include "gate/owner.h"

#include <inttypes.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

#include "lib/base/io.h"

#define LONGEST_COMMAND 1024
/* A busy client's next socket tends to get a number just above its last. */
#define NEARBY_DESCRIPTORS 8

static pid_t last_pid;
static int last_fd;

static void copy_end(const union address *end, uint32_t ret_ip[4], uint16_t *ret_port)
{
	if (end->any.sa_family == AF_INET)
		ret_ip[0] = end->v4.sin_addr.s_addr;
	else
		memcpy(ret_ip, &end->v6.sin6_addr, sizeof(end->v6.sin6_addr));
	*ret_port = htons(address_port(end));
}

static uint32_t find_inode(const struct socket_ends *ends)
{
	static int fd = -1;
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		{ sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST },
		{ ends->near.any.sa_family, ends->protocol,
		  .id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
	};
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} reply;
	/* For UDP the kernel takes the ends of a packet that the socket would receive. */
	bool reversed = ends->protocol == IPPROTO_UDP;

	copy_end(reversed ? &ends->far : &ends->near, request.body.id.idiag_src,
		 &request.body.id.idiag_sport);
	copy_end(reversed ? &ends->near : &ends->far, request.body.id.idiag_dst,
		 &request.body.id.idiag_dport);
	if (fd < 0)
		fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	if (send(fd, &request, sizeof(request), 0) < 0 || recv(fd, &reply, sizeof(reply), 0) != sizeof(reply))
		return 0;
	return reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY ? reply.body.idiag_inode : 0;
}

static bool leads_to(pid_t pid, const char *entry, const char *wanted)
{
	char path[64], target[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, entry);
	return readlink(path, target, sizeof(target)) == (ssize_t)strlen(wanted) &&
	       memcmp(target, wanted, strlen(wanted)) == 0;
}

static bool holds_at(pid_t pid, int fd, const char *socket_name)
{
	char entry[32];

	snprintf(entry, sizeof(entry), "fd/%d", fd);
	if (!leads_to(pid, entry, socket_name))
		return false;
	last_pid = pid;
	last_fd = fd;
	return true;
}

static bool holds(pid_t pid, const char *socket_name)
{
	auto_free char *folder = xformat("/proc/%d/fd", pid);
	auto_strings struct strings fds = { 0 };

	list_folder(AT_FDCWD, folder, &fds);
	for (size_t i = fds.count; i > 0; i--) {
		if (holds_at(pid, strtol(fds.items[i - 1], NULL, 10), socket_name))
			return true;
	}
	return false;
}

/* Newest first, since most connections come from a program that has just started. */
static pid_t search_jail(const char *socket_name)
{
	auto_strings struct strings pids = { 0 };
	auto_free char *network = NULL;

	if (read_link(AT_FDCWD, "/proc/thread-self/ns/net", &network) < 0 ||
	    list_folder(AT_FDCWD, "/proc", &pids) < 0)
		return 0;
	for (size_t i = pids.count; i > 0; i--) {
		pid_t pid = strtol(pids.items[i - 1], NULL, 10);

		if (pid > 0 && leads_to(pid, "ns/net", network) && holds(pid, socket_name))
			return pid;
	}
	return 0;
}

pid_t owner_find(const struct socket_ends *ends)
{
	uint32_t inode = find_inode(ends);
	auto_free char *socket_name = xformat("socket:[%" PRIu32 "]", inode);

	if (!inode)
		return 0;
	for (int step = 0; last_pid && step < NEARBY_DESCRIPTORS; step++) {
		if (holds_at(last_pid, last_fd + step, socket_name))
			return last_pid;
	}
	return last_pid && holds(last_pid, socket_name) ? last_pid : search_jail(socket_name);
}

char *owner_command(pid_t pid)
{
	auto_free char *path = xformat("/proc/%d/cmdline", pid);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	char words[LONGEST_COMMAND];
	ssize_t length = fd < 0 ? 0 : read(fd, words, sizeof(words));

	for (ssize_t i = 0; i < length - 1; i++) {
		if (!words[i])
			words[i] = ' ';
	}
	return length > 0 ? xstrndup(words, length) : NULL;
}
