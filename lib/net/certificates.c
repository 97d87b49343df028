#include "lib/net/certificates.h"

#include "lib/base/datafile.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/net/settings.h"

#define LARGEST_BUNDLE (8UL * 1024 * 1024)
#define BEGIN "-----BEGIN CERTIFICATE-----"
#define END "-----END CERTIFICATE-----"
#define EXTRA_NAME "extra.pem"
#define BUNDLE_PATH CERTIFICATES_FOLDER "/" BUNDLE_NAME

static void add_own_file(struct trust *trust, const char *path)
{
	const char *in_home = path ? after_prefix(path, "~/") : NULL;
	auto_free char *full = in_home ? path_join(getenv("HOME") ?: "", in_home) : xstrdup_or_null(path);
	auto_free char *real = full ? realpath(full, NULL) : NULL;

	if (real && !(trust->system_bundle && streq(real, trust->system_bundle)))
		strings_push(&trust->own_files, take(real));
}

/* No variable overrides curl's file of settings, so it gets another, which reads the user's first. */
static void add_variable(struct strings *list, const char *name)
{
	strings_push(list,
		     xformat("%s=%s", name, streq(name, "CURL_HOME") ? CERTIFICATES_FOLDER : BUNDLE_PATH));
}

static void follow_setting(struct trust *trust, const char *pattern, const char *key, const char *variable)
{
	auto_settings struct settings settings = { 0 };
	auto_buf struct buf text = { 0 };

	settings_read(pattern, false, &text);
	settings_parse(buf_text(&text), &settings);
	for (const struct setting *line = settings.items; line && line < settings.items + settings.count;
	     line++)
		if (strcasecmp(line->key, key) == 0 && (*line->value == '/' || *line->value == '~')) {
			add_own_file(trust, line->value);
			add_variable(&trust->variables, variable);
		}
	if (!streq(variable, "CURL_HOME") && *(getenv(variable) ?: "") == '/') {
		add_own_file(trust, settings_variable(variable));
		add_variable(&trust->variables, variable);
	}
}

static void follow_line(struct trust *trust, char **words, size_t count)
{
	if (streq(words[0], "bundle")) {
		trust->system_bundle = trust->system_bundle ?: realpath(words[1], NULL);
	} else if (streq(words[0], "java")) {
		strings_add(&trust->java_stores, words[1]);
	} else if (streq(words[0], "file") && count == 4) {
		follow_setting(trust, words[1], words[2], words[3]);
	} else if (streq(words[0], "extra")) {
		add_own_file(trust, getenv(words[1]));
		strings_push(&trust->variables, xformat("%s=" CERTIFICATES_FOLDER "/" EXTRA_NAME, words[1]));
	} else {
		/* With no bundle on the system, a program is better off with the certificates that it brings.
		 */
		bool is_usual = streq(words[0], "always") && (trust->system_bundle || getenv("SSL_CERT_DIR"));

		add_own_file(trust, getenv(words[1]));
		add_variable(is_usual || getenv(words[1]) ? &trust->variables : &trust->more_variables,
			     words[1]);
	}
}

static void add_folders(struct trust *trust, const char *list)
{
	auto_strings struct strings folders = { 0 };

	strings_split(&folders, list, ":");
	strings_foreach(folder, &folders) {
		auto_strings struct strings names = { 0 };

		/* The bundle holds what the system's own folder does. */
		if (!path_below(trust->system_bundle ?: "/", *folder))
			list_folder(AT_FDCWD, *folder, &names);
		strings_foreach(name, &names)
			strings_push(&trust->own_files, path_join(*folder, *name));
	}
}

int trust_find(struct trust *ret)
{
	auto_strings struct strings lines = { 0 };
	int r = datafile_lines("certificates", &lines);

	strings_foreach(line, &lines) {
		auto_strings struct strings words = { 0 };

		strings_split(&words, *line, " ");
		if (words.count >= 2)
			follow_line(ret, words.items, words.count);
	}
	add_folders(ret, getenv("SSL_CERT_DIR") ?: "");
	strings_sort_unique(&ret->own_files);
	strings_sort_unique(&ret->variables);
	return r;
}

void trust_free(struct trust *trust)
{
	free(take(trust->system_bundle));
	strings_free(&trust->java_stores);
	strings_free(&trust->own_files);
	strings_free(&trust->variables);
	strings_free(&trust->more_variables);
}

/* Skips certificates that @known has. */
static void add_file(const char *path, const struct buf *known, struct buf *out)
{
	auto_buf struct buf text = { 0 };
	const char *begin, *end;

	read_file(AT_FDCWD, path, LARGEST_BUNDLE, &text);
	for (end = buf_text(&text);
	     (begin = strstr(end, BEGIN)) && (end = strstr(begin + strlen(BEGIN), "-----"));) {
		size_t length = end + strlen(END) - begin;

		if (after_prefix(end, END) && !memmem(buf_text(known), known->length, begin, length))
			buf_printf(out, "%.*s\n", (int)length, begin);
	}
}

void certificates_read(const struct trust *trust, struct certificates *ret)
{
	if (trust->system_bundle)
		add_file(trust->system_bundle, &ret->own, &ret->all);
	strings_foreach(path, &trust->own_files)
		add_file(*path, &ret->all, &ret->own);
	buf_puts(&ret->all, buf_text(&ret->own));
}

void certificates_free(struct certificates *certificates)
{
	buf_free(&certificates->own);
	buf_free(&certificates->all);
}

static int put_text(int folder_fd, const char *name, const char *text, const char *more)
{
	auto_free char *whole = xformat("%s%s", text, more);

	return write_file(folder_fd, name, whole, strlen(whole), false);
}

static int put_small_files(int folder_fd, const char *own, const char *authority)
{
	auto_free char *curl = xformat("config = \"%s/.curlrc\"\n", getenv("HOME") ?: "");

	return put_text(folder_fd, EXTRA_NAME, own, authority)
		       ?: put_text(folder_fd, ".curlrc", curl, "cacert = " BUNDLE_PATH "\n");
}

int certificates_write(int folder_fd, const struct certificates *certificates, const char *authority)
{
	return put_text(folder_fd, BUNDLE_NAME, buf_text(&certificates->all), authority)
		       ?: put_small_files(folder_fd, buf_text(&certificates->own), authority);
}

int certificates_link(int folder_fd, const struct trust *trust)
{
	auto_with(certificates_free) struct certificates certificates = { 0 };

	if (trust->system_bundle && !trust->own_files.count)
		return or_errno(symlinkat(trust->system_bundle, folder_fd, BUNDLE_NAME))
			       ?: put_small_files(folder_fd, "", "");
	certificates_read(trust, &certificates);
	return certificates_write(folder_fd, &certificates, "");
}
