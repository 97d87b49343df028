/* The input is a Docker Compose file, which an agent may have written. */
#include "lib/policy/compose_file.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_with(compose_ports_free) struct compose_ports ports = { 0 };
	auto_free char *text = xstrndup((const char *)data, size);

	compose_ports_read(text, &ports);
	for (size_t i = 0; i < ports.count; i++)
		if (!ports.items[i].service || ports.items[i].host_port < 1 ||
		    ports.items[i].host_port > UINT16_MAX)
			abort();
	return 0;
}
