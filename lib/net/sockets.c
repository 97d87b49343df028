#include "lib/net/sockets.h"

union address address_v4(uint32_t ip, int port)
{
	union address address = { .v6 = { 0 } };

	address.v4 = (struct sockaddr_in){ AF_INET, htons(port), { htonl(ip) } };
	return address;
}

union address address_loopback(int family, int port)
{
	if (family == AF_INET)
		return address_v4(INADDR_LOOPBACK, port);
	return (union address){ .v6 = { AF_INET6, htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT } };
}

void address_set_port(union address *address, int port)
{
	*(address->any.sa_family == AF_INET ? &address->v4.sin_port : &address->v6.sin6_port) = htons(port);
}

int address_port(const union address *address)
{
	return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

socklen_t address_length(const union address *address)
{
	return address->any.sa_family == AF_INET ? sizeof(address->v4) : sizeof(address->v6);
}

int socket_open(int family, int type)
{
	return or_errno(socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

int socket_listen(union address address, int type)
{
	auto_close int fd = socket_open(address.any.sa_family, type);
	bool stream = type == SOCK_STREAM;

	if (fd < 0)
		return fd;
	/* Or the connections of the last run would keep the port for a minute. */
	if (stream && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0)
		return last_error();
	if (bind(fd, &address.any, address_length(&address)) < 0 || (stream && listen(fd, SOMAXCONN) < 0))
		return last_error();
	return take_fd(&fd);
}

int socket_listen_locally(int port, int ret_fds[2])
{
	auto_close int v4 = socket_listen(address_loopback(AF_INET, port), SOCK_STREAM);
	if (v4 < 0)
		return v4;

	int v6 = socket_listen(address_loopback(AF_INET6, port), SOCK_STREAM);
	if (v6 == -EADDRINUSE)
		return v6;
	ret_fds[0] = take_fd(&v4);
	ret_fds[1] = v6;
	return 0;
}
