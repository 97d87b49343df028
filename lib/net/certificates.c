#include "lib/net/certificates.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#define LARGEST_BUNDLE (8 * 1024 * 1024)
#define BEGIN "-----BEGIN CERTIFICATE-----"
#define END "-----END CERTIFICATE-----"

const char *const trust_variables[] = {
	"SSL_CERT_FILE",     "NODE_EXTRA_CA_CERTS",  "REQUESTS_CA_BUNDLE",
	"CURL_CA_BUNDLE",    "GIT_SSL_CAINFO",       "CARGO_HTTP_CAINFO",
	"PIP_CERT",          "AWS_CA_BUNDLE",        "DENO_CERT",
	"NIX_SSL_CERT_FILE", "CODEX_CA_CERTIFICATE", NULL,
};

static const char *const system_bundles[] = {
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem",
	"/etc/ssl/cert.pem",
};

bool trust_is_customized(void)
{
	for (const char *const *name = trust_variables; *name; name++) {
		if (getenv(*name))
			return true;
	}
	return getenv("SSL_CERT_DIR");
}

/* Skips certificates that are among the first @known bytes of @out. */
static bool add_file(const char *path, size_t known, struct buf *out)
{
	auto_buf struct buf text = { 0 };
	const char *begin, *end;

	if (read_file(AT_FDCWD, path, LARGEST_BUNDLE, &text) < 0)
		return false;

	for (end = buf_text(&text);
	     (begin = strstr(end, BEGIN)) && (end = strstr(begin + strlen(BEGIN), "-----"));) {
		size_t length = end + strlen(END) - begin;

		if (after_prefix(end, END) && !memmem(buf_text(out), known, begin, length))
			buf_printf(out, "%.*s\n", (int)length, begin);
	}
	return true;
}

static void add_folder(const char *folder, struct strings *paths)
{
	auto_strings struct strings names = { 0 };

	if (list_folder(AT_FDCWD, folder, &names) < 0)
		return;
	strings_foreach(name, &names)
		strings_push(paths, path_join(folder, *name));
}

void trust_collect(struct buf *out)
{
	auto_strings struct strings paths = { 0 };
	auto_strings struct strings folders = { 0 };

	for (size_t i = 0; i < countof(system_bundles) && !add_file(system_bundles[i], 0, out); i++)
		;

	for (const char *const *name = trust_variables; *name; name++) {
		if (getenv(*name))
			strings_add(&paths, getenv(*name));
	}
	strings_split(&folders, getenv("SSL_CERT_DIR") ?: "", ":");
	strings_foreach(folder, &folders) {
		/* The bundle holds what the system's own folder does. */
		if (!path_below(system_bundles[0], *folder))
			add_folder(*folder, &paths);
	}
	strings_sort_unique(&paths);
	strings_foreach(path, &paths) {
		if (!streq(*path, system_bundles[0]))
			add_file(*path, out->length, out);
	}
}
