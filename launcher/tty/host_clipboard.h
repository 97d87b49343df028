/* Reads the image on the user's clipboard, with the host's wl-paste or xclip, for launcher/session/paste.c.
 * It never reads text, which may be a password. */
#pragma once

#include "lib/base/buf.h"

/* Sets @ret_type, such as "image/png", only if there is an image. Programs below @untrusted, which may be
 * NULL, are not run. Describes failure. */
int host_clipboard_image(const char *untrusted, const char **ret_type, struct buf *out);
