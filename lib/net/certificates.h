/* Finds the certificates that the user trusts, a company's own among them, and makes the files and
 * variables through which programs in the jail trust those and the gate. For launcher/net and
 * gate/authority.c; data/certificates has the lists. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/strings.h"

/* In the jail. It can write there, which changes only what it trusts itself. */
#define CERTIFICATES_FOLDER "/run/cowl-certificates"
#define BUNDLE_NAME "bundle.pem"
#define JAVA_STORE_NAME "java.jks"

struct trust {
	/* With links resolved, or NULL. */
	char *system_bundle;
	struct strings java_stores;
	/* Further files of certificates, which variables and settings name. */
	struct strings own_files;
	/* NAME=VALUE: for every run, and for one whose gate reads requests from the start. */
	struct strings variables;
	struct strings more_variables;
};

/* Looks at this process's environment and the user's settings. Describes failure. */
int trust_find(struct trust *ret);
void trust_free(struct trust *trust);

struct certificates {
	/* As PEM: the user's own, and then those with the system's. */
	struct buf own;
	struct buf all;
};

/* Nothing else that the files hold is copied, since a private key may lie beside a certificate. */
void certificates_read(const struct trust *trust, struct certificates *ret);
void certificates_free(struct certificates *certificates);
/* Fills what the jail sees as CERTIFICATES_FOLDER, adding the PEM text @authority. Returns 0 or -errno. */
int certificates_write(int folder_fd, const struct certificates *certificates, const char *authority);
/* The same for a run with no authority yet, which copies nothing if it can. */
int certificates_link(int folder_fd, const struct trust *trust);
