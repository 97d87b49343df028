/* Base64, for logins, certificates, images and JSON. OpenSSL has it too, but would slow every start. */
#pragma once

#include "lib/base/buf.h"

/* With @for_urls it uses '-' and '_' and no padding, as JSON Web Tokens do. */
void base64_encode(const void *bytes, size_t length, bool for_urls, struct buf *out);
/* Takes both alphabets, skips line breaks, and stops at any other character. */
void base64_decode(const char *text, struct buf *out);
/* The value of an Authorization header for @login, which is "USER:PASSWORD". */
never_null char *basic_authorization(const char *login);
