/* TLS for the hosts of secrets. The authority is made for one run, and its key lives only in this process. */
#pragma once

#include <openssl/ssl.h>

#include "lib/base/alloc.h"

/* Also reads what the user trusts, so call it before files are out of reach. Gives the authority's
 * certificate as PEM. Describes failure. */
int authority_create(char **ret_certificate);

/* The gate as @host, for the jail; the gate as a client that verifies @host. NULL on failure. */
SSL *authority_serve(const char *host);
SSL *authority_connect(const char *host);
