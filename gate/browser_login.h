/* Lets an agent log in through the user's browser. The agent listens on some port of the jail's localhost,
 * and hands $BROWSER a page that will redirect there. The gate publishes that port for a while, and offers
 * to open the page. main.c starts it. */
#pragma once

#include "lib/policy/hosts.h"

/* Takes over the pipe that the jail's $BROWSER writes to. */
void login_serve(int fd);
/* The port on localhost that @address, an https page on an allowed host, redirects to; else -EINVAL. */
int login_callback_port(const char *address, const struct hosts *rules);
