#include "gate/lookup.h"

#include <netdb.h>
#include <pthread.h>

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/policy/hosts.h"

#define CACHED_NS (10 * NS_PER_SECOND)

static struct cached_lookup {
	char host[HOST_NAME_SIZE];
	struct addresses addresses;
	int64_t expiry;
} cache[64];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct cached_lookup *place_for(const char *host)
{
	return &cache[hash_text(host) % countof(cache)];
}

bool lookup_cached(const char *host, struct addresses *ret)
{
	const struct cached_lookup *cached = place_for(host);

	pthread_mutex_lock(&lock);
	bool known = streq(cached->host, host) && clock_ns(CLOCK_BOOTTIME) < cached->expiry;
	if (known)
		*ret = cached->addresses;
	pthread_mutex_unlock(&lock);
	return known;
}

static const struct addrinfo *next_of_family(const struct addrinfo *list, int family)
{
	while (list && list->ai_family != family)
		list = list->ai_next;
	return list;
}

static void interleave(const struct addrinfo *list, struct addresses *ret)
{
	const struct addrinfo *next[] = { next_of_family(list, AF_INET), next_of_family(list, AF_INET6) };

	*ret = (struct addresses){ 0 };
	for (int turn = list->ai_family == AF_INET6; (next[0] || next[1]) && ret->count < MOST_ADDRESSES;
	     turn = !turn) {
		if (!next[turn])
			continue;
		memcpy(&ret->items[ret->count++], next[turn]->ai_addr, next[turn]->ai_addrlen);
		next[turn] = next_of_family(next[turn]->ai_next, next[turn]->ai_family);
	}
}

const char *lookup(const char *host, struct addresses *ret)
{
	struct cached_lookup *cached = place_for(host);
	struct addrinfo *list;

	if (lookup_cached(host, ret))
		return NULL;

	int error = getaddrinfo(host, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &list);
	if (error)
		return gai_strerror(error);
	interleave(list, ret);
	freeaddrinfo(list);

	pthread_mutex_lock(&lock);
	snprintf(cached->host, sizeof(cached->host), "%s", host);
	cached->addresses = *ret;
	cached->expiry = clock_ns(CLOCK_BOOTTIME) + CACHED_NS;
	pthread_mutex_unlock(&lock);
	return NULL;
}
