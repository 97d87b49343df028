/* Makes the certificates and TLS connections for hosts whose requests the gate reads, for relay.c,
 * tokens.c and tunnel.c. The certificate authority is made for one run, and its key lives only in this
 * process. */
#pragma once

#include <openssl/ssl.h>

#include "lib/base/buf.h"

/* Reads what the user trusts, so call it before files are out of reach. These describe failure. */
int authority_load_trust(void);
/* Gives the authority's certificate as PEM. Appends to @java_store, unless NULL, a Java key store that holds
 * it and all that the user trusts. */
int authority_create(char **ret_certificate, struct buf *java_store);
/* For a run that started without one: makes it, and rewrites the jail's certificates in @folder_fd. */
int authority_create_late(int folder_fd);

/* The gate as @host, for the jail; the gate as a client that verifies @host. NULL on failure. */
SSL *authority_serve(const char *host);
SSL *authority_connect(const char *host);
/* Whether the handshake failed because the client offered no HTTP/1. */
bool authority_refused_protocols(const SSL *tls);
