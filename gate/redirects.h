/* Registries hand large downloads on to storage hosts that no list could name. When one redirects, the
 * jail may fetch that one path for the rest of the run. connection.c shows it each answer to a download. */
#pragma once

#include "gate/request.h"

/* Looks at the @answer that @host gave to a download. */
void redirects_note(const char *host, const struct http_request *request, const struct http_head *answer);
/* Copies what is allowed this way from rules that are being replaced. */
void redirects_keep(const struct hosts *old, struct hosts *rules);
