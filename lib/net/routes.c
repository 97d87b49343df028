#include "lib/net/routes.h"

#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <linux/rtnetlink.h>
#include <linux/veth.h>

#include "lib/base/cleanup.h"

#define LARGEST_MTU 65535
#define LINK_WAIT_MS 5000

struct route_request {
	struct nlmsghdr header;
	char body[256];
};

static void *append(struct route_request *request, const void *bytes, size_t length)
{
	size_t used = request->header.nlmsg_len - sizeof(request->header);

	if (used + NLMSG_ALIGN(length) > sizeof(request->body))
		abort();
	request->header.nlmsg_len += NLMSG_ALIGN(length);
	return memcpy(request->body + used, bytes, length);
}

static struct route_request start_request(int type, int flags, const void *body, size_t length)
{
	struct route_request request = { { sizeof(request.header), type,
					   NLM_F_REQUEST | NLM_F_ACK | flags } };

	append(&request, body, length);
	return request;
}

static struct rtattr *add_attribute(struct route_request *request, int type, const void *bytes, size_t length)
{
	struct rtattr *attribute =
		append(request, &(struct rtattr){ RTA_LENGTH(length), type }, RTA_LENGTH(0));

	append(request, bytes, length);
	return attribute;
}

static void add_number(struct route_request *request, int type, uint32_t number)
{
	add_attribute(request, type, &number, sizeof(number));
}

/* Makes all that was added since @attribute a part of it. */
static void close_attribute(struct route_request *request, struct rtattr *attribute)
{
	attribute->rta_len = (char *)request + request->header.nlmsg_len - (char *)attribute;
}

static int submit(int fd, const struct route_request *request)
{
	struct {
		struct nlmsghdr header;
		struct nlmsgerr result;
	} reply;

	if (send(fd, request, request->header.nlmsg_len, 0) < 0)
		return last_error();

	ssize_t length = TEMP_FAILURE_RETRY(recv(fd, &reply, sizeof(reply), 0));
	if (length < 0)
		return last_error();
	return length == sizeof(reply) && reply.header.nlmsg_type == NLMSG_ERROR ? reply.result.error
										 : -EPROTO;
}

int routes_open(void)
{
	return or_errno(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
}

int link_bring_up(int fd, int index)
{
	struct ifinfomsg link = { .ifi_index = index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP };
	struct route_request request = start_request(RTM_NEWLINK, 0, &link, sizeof(link));

	return submit(fd, &request);
}

static void describe_end(struct route_request *request)
{
	add_attribute(request, IFLA_IFNAME, "gate", sizeof("gate"));
	add_number(request, IFLA_MTU, LARGEST_MTU);
	add_number(request, IFLA_NUM_TX_QUEUES, 1);
	add_number(request, IFLA_NUM_RX_QUEUES, 1);
}

int link_add_pair(int fd, int index, int peer_index, int peer_namespace_fd)
{
	struct ifinfomsg link = { .ifi_index = index };
	struct ifinfomsg peer_link = { .ifi_index = peer_index };
	struct route_request request =
		start_request(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, &link, sizeof(link));

	describe_end(&request);
	struct rtattr *info = add_attribute(&request, IFLA_LINKINFO, "", 0);
	add_attribute(&request, IFLA_INFO_KIND, "veth", sizeof("veth"));
	struct rtattr *data = add_attribute(&request, IFLA_INFO_DATA, "", 0);
	struct rtattr *peer = add_attribute(&request, VETH_INFO_PEER, &peer_link, sizeof(peer_link));
	describe_end(&request);
	add_number(&request, IFLA_NET_NS_FD, peer_namespace_fd);
	close_attribute(&request, peer);
	close_attribute(&request, data);
	close_attribute(&request, info);
	return submit(fd, &request);
}

int link_wait(int fd, int index)
{
	struct ifreq link = { .ifr_ifindex = index };

	if (ioctl(fd, SIOCGIFNAME, &link) < 0)
		return last_error();
	for (int waited = 0; waited < LINK_WAIT_MS; waited++) {
		if (ioctl(fd, SIOCGIFFLAGS, &link) < 0)
			return last_error();
		if (link.ifr_flags & IFF_RUNNING)
			return 0;
		poll(NULL, 0, 1);
	}
	return -ETIMEDOUT;
}

int link_add_address(int fd, int index, uint32_t address, int prefix_length)
{
	struct ifaddrmsg header = { .ifa_family = AF_INET,
				    .ifa_prefixlen = prefix_length,
				    .ifa_index = index };
	struct route_request request = start_request(RTM_NEWADDR, NLM_F_CREATE, &header, sizeof(header));

	add_number(&request, IFA_LOCAL, htonl(address));
	return submit(fd, &request);
}

static int set_default_route(int fd, int type, int index, int attribute, uint32_t address)
{
	struct rtmsg route = {
		.rtm_family = AF_INET,
		.rtm_table = RT_TABLE_MAIN,
		.rtm_protocol = RTPROT_STATIC,
		.rtm_scope = type == RTN_LOCAL ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE,
		.rtm_type = type,
	};
	struct route_request request =
		start_request(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_REPLACE, &route, sizeof(route));

	add_number(&request, RTA_OIF, index);
	add_number(&request, attribute, htonl(address));
	return submit(fd, &request);
}

int route_all_to_self(int fd, uint32_t source)
{
	return set_default_route(fd, RTN_LOCAL, LOOPBACK_INDEX, RTA_PREFSRC, source);
}

int route_all_through(int fd, int index, uint32_t gateway)
{
	return set_default_route(fd, RTN_UNICAST, index, RTA_GATEWAY, gateway);
}
