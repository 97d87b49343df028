/* Checks a file that the rules for paths would show by what it holds. paths.h has the calls that others use.
 */
#pragma once

#include "lib/policy/paths.h"

/* Whether @path, which data/secrets names, is none after all: a certificate, or a sample in a build folder.
 */
bool is_sample_or_certificate(const struct paths *paths, const char *path);
/* Whether @text holds a token that @known does not. With @only_likely, a mere guess is none. */
bool text_has_new_token(const char *path, const struct buf *text, const struct buf *known, bool only_likely);
