/* The certificates that the user trusts, a company's own among them. */
#pragma once

#include "lib/base/buf.h"

/* The variables through which programs take a file of certificates. Ends with NULL. */
extern const char *const trust_variables[];

/* Whether any of them, or SSL_CERT_DIR, is set. */
bool trust_is_customized(void);
/* Appends, as PEM, the system's certificates and those that the variables name. Nothing else that the files
 * hold is copied, since a private key may lie beside a certificate. */
void trust_collect(struct buf *out);
