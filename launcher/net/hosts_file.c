#include "launcher/net/hosts_file.h"

#include <arpa/inet.h>
#include <sys/utsname.h>

#include "lib/base/io.h"
#include "lib/net/sockets.h"

#define LARGEST_FILE (16 * 1024 * 1024)

static bool host_has_ipv6_loopback(void)
{
	const union address address = address_loopback(AF_INET6, 0);
	auto_close int fd = socket_open(AF_INET6, SOCK_DGRAM);

	return fd >= 0 && bind(fd, &address.any, address_length(&address)) == 0;
}

static bool is_loopback(const char *text)
{
	static int has_ipv6 = -1;
	struct in_addr v4;
	struct in6_addr v6;

	if (inet_pton(AF_INET, text, &v4) == 1)
		return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	if (inet_pton(AF_INET6, text, &v6) != 1 || !IN6_IS_ADDR_LOOPBACK(&v6))
		return false;
	if (has_ipv6 < 0)
		has_ipv6 = host_has_ipv6_loopback();
	return has_ipv6;
}

char *hosts_file_make(void)
{
	struct utsname system = { 0 };
	auto_buf struct buf original = { 0 };
	struct buf text = { 0 };

	uname(&system);
	read_file(AT_FDCWD, "/etc/hosts", LARGEST_FILE, &original);

	const char *missing[] = { "localhost", system.nodename };
	for (char *rest = original.data, *line; (line = strsep(&rest, "\n"));) {
		auto_strings struct strings words = { 0 };

		strings_split(&words, strsep(&line, "#"), " \t\r");
		if (words.count < 2 || !is_loopback(words.items[0]))
			continue;
		for (size_t i = 0; i < words.count; i++)
			buf_printf(&text, "%s%c", words.items[i], i + 1 < words.count ? ' ' : '\n');
		for (size_t i = 0; i < countof(missing); i++)
			if (missing[i] && !strchr(words.items[0], ':') && strings_has(&words, missing[i]))
				missing[i] = NULL;
	}
	for (size_t i = 0; i < countof(missing); i++)
		if (missing[i])
			buf_printf(&text, "127.0.0.1 %s\n", missing[i]);
	return buf_take(&text);
}
