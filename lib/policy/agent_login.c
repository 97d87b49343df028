#include "lib/policy/agent_login.h"

#include <pthread.h>

#include "lib/base/base64.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/io.h"
#include "lib/base/json_values.h"
#include "lib/base/path.h"

#define PLACEHOLDER_MARK "cowl-placeholder-"
#define UNKNOWN_SECONDS_LEFT 3600
/* Clients tell the kinds of token apart by a start such as "sk-ant-oat01-", which is the same for everyone.
 */
#define KIND_PREFIX "sk-ant-"
#define KIND_LENGTH 13
/* A lock is a folder, as in Node's proper-lockfile. One this old has lost its holder. */
#define STALE_LOCK_NS (60 * NS_PER_SECOND)
#define OWN_LOCK ".cowl-refresh.lock"
#define LOCK_TRIES 300
#define LOCK_PAUSE_US (100 * 1000)

static json_t *formats;

static void load_formats(void)
{
	auto_free char *path = install_data("logins.json");

	formats = json_load_file(path, 0, NULL);
}

const json_t *login_format(const char *path)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_formats);
	return json_object_get(formats, path_name(path));
}

/* A @place is KEY or OBJECT.KEY, or NULL for none. */
static json_t *get_at(const json_t *login, const char *place)
{
	const char *dot = place ? strchr(place, '.') : NULL;
	auto_free char *outer = dot ? xstrndup(place, dot - place) : NULL;

	return dot ? json_object_get(json_object_get(login, outer), dot + 1) : json_object_get(login, place);
}

/* Takes @value. */
static void set_at(json_t *login, const char *place, json_t *value)
{
	const char *dot = place ? strchr(place, '.') : NULL;
	auto_free char *outer = dot ? xstrndup(place, dot - place) : NULL;

	if (dot && !json_is_object(json_object_get(login, outer)))
		json_object_set_new(login, outer, json_object());
	json_object_set_new(dot ? json_object_get(login, outer) : login, dot ? dot + 1 : place, value);
}

const char *login_token(const json_t *format, const json_t *login, const char *name)
{
	const char *token =
		json_string_value(get_at(login, json_get_string(json_object_get(format, "tokens"), name)));

	return token && *token ? token : NULL;
}

/* NULL if @token is no JSON Web Token. */
static json_t *claims_of(const char *token)
{
	auto_buf struct buf text = { 0 };

	if (!token || !strchr(token, '.'))
		return NULL;
	base64_decode(strchr(token, '.') + 1, &text);
	return json_loads(buf_text(&text), 0, NULL);
}

int64_t login_seconds_left(const json_t *format, const json_t *login)
{
	auto_json json_t *claims = claims_of(login_token(format, login, "access_token"));
	int64_t end = json_integer_value(get_at(login, json_get_string(format, "expires_at_ms"))) / 1000
			      ?: json_get_integer(claims, "exp");

	return end > 0 ? end - clock_ns(CLOCK_REALTIME) / NS_PER_SECOND : UNKNOWN_SECONDS_LEFT;
}

/* Its length is a multiple of four, so that it also passes for a signature in base64. */
char *login_placeholder_end(const char *name)
{
	return xformat(PLACEHOLDER_MARK "%s%.*s", name, (int)(-(strlen(PLACEHOLDER_MARK) + strlen(name)) % 4),
		       "000");
}

char *login_placeholder(const json_t *format, const char *name, const char *token)
{
	static const char header[] = "{\"typ\":\"JWT\",\"alg\":\"none\"}";
	auto_free char *end = login_placeholder_end(name);
	auto_json json_t *claims = claims_of(token);
	auto_json json_t *shown = json_pack("{ss}", "iss", "cowl");
	struct buf out = { 0 };

	if (!json_is_object(claims))
		return xformat("%.*s%s", after_prefix(token, KIND_PREFIX) ? KIND_LENGTH : 0, token, end);
	array_foreach(claim, json_object_get(format, "claims"))
		json_object_set(shown, json_string_value(claim),
				json_object_get(claims, json_string_value(claim)));

	auto_free char *text = json_dumps(shown, JSON_COMPACT);
	base64_encode(header, strlen(header), true, &out);
	buf_putc(&out, '.');
	base64_encode(text, text ? strlen(text) : 0, true, &out);
	buf_printf(&out, ".%s", end);
	return buf_take(&out);
}

void login_take_answer(const json_t *format, json_t *login, const json_t *answer)
{
	int64_t now = clock_ns(CLOCK_REALTIME);
	int32_t lifetime = (int32_t)json_get_integer(answer, "expires_in");
	auto_strings struct strings scopes = { 0 };
	char date[32];
	const char *name;
	json_t *place;

	json_object_foreach(json_object_get(format, "tokens"), name, place)
		if (json_get_string(answer, name))
			set_at(login, json_string_value(place), json_incref(json_object_get(answer, name)));
	if (lifetime > 0)
		set_at(login, json_get_string(format, "expires_at_ms"),
		       json_integer(now / NS_PER_MS + lifetime * INT64_C(1000)));

	strftime(date, sizeof(date), "%FT%TZ", gmtime_r(&(time_t){ now / NS_PER_SECOND }, &(struct tm){ 0 }));
	set_at(login, json_get_string(format, "refreshed_at"), json_string(date));

	strings_split(&scopes, json_get_string(answer, "scope") ?: "", " ");
	if (scopes.count)
		set_at(login, json_get_string(format, "scope_list"), json_list(&scopes, json_string));
}

static json_t *parse(const struct buf *text)
{
	return json_loadb(buf_text(text), text->length, 0, NULL);
}

const json_t *login_format_of(const char *path, const struct buf *text)
{
	const json_t *named = login_format(path);
	auto_json json_t *login = named || !strstr(buf_text(text), "efresh") ? NULL : parse(text);
	const char *name;
	json_t *format;

	json_object_foreach(formats, name, format)
		if (login_token(format, login, "refresh_token"))
			return format;
	return named;
}

static void print(const json_t *login, struct buf *out)
{
	auto_free char *text = json_dumps(login, JSON_INDENT(2));

	buf_printf(out, "%s\n", text ?: "");
}

/* Whether the unreadable @text names a token, as a damaged or half-written login does. */
static bool names_token(const json_t *format, const struct buf *text)
{
	const char *name;
	json_t *place;

	json_object_foreach(json_object_get(format, "tokens"), name, place) {
		const char *key = strrchr(json_string_value(place), '.');

		key = key ? key + 1 : json_string_value(place);
		if (memmem(buf_text(text), text->length, key, strlen(key)))
			return true;
	}
	return false;
}

bool login_hide(const json_t *format, const struct buf *text, struct buf *out)
{
	auto_json json_t *login = parse(text);
	bool has_tokens = false;
	const char *name;
	json_t *place;

	json_object_foreach(json_object_get(format, "tokens"), name, place) {
		const char *token = login_token(format, login, name);
		auto_free char *placeholder = token ? login_placeholder(format, name, token) : NULL;

		if (token)
			set_at(login, json_string_value(place), json_string(placeholder));
		has_tokens |= token != NULL;
	}
	if (has_tokens)
		print(login, out);
	if (has_tokens || (!login && names_token(format, text)))
		return true;
	buf_add(out, buf_text(text), text->length);
	return false;
}

/* Such as the logins of MCP servers, which an agent outside may have added meanwhile. */
static void keep_untouched_parts(json_t *login, const json_t *base, json_t *host)
{
	const char *key;
	json_t *value;

	json_object_foreach(host, key, value) {
		json_t *saved = json_object_get(login, key);

		if (saved ? json_equal(saved, json_object_get(base, key))
			  : base && !json_object_get(base, key))
			json_object_set(login, key, value);
	}
}

static int put_tokens_back(const json_t *format, json_t *login, const json_t *host)
{
	static const char *const dates[] = { "expires_at_ms", "refreshed_at" };
	const char *name;
	json_t *place;

	/* They belong to the host's tokens, which may be newer than the jail knows. */
	for (size_t i = 0;
	     i < countof(dates) && strstr(login_token(format, login, "access_token") ?: "", PLACEHOLDER_MARK);
	     i++)
		if (get_at(host, json_get_string(format, dates[i])))
			set_at(login, json_get_string(format, dates[i]),
			       json_incref(get_at(host, json_get_string(format, dates[i]))));
	json_object_foreach(json_object_get(format, "tokens"), name, place) {
		if (!strstr(login_token(format, login, name) ?: "", PLACEHOLDER_MARK))
			continue;
		if (!login_token(format, host, name))
			return -ENOKEY;
		set_at(login, json_string_value(place), json_string(login_token(format, host, name)));
	}
	return 0;
}

int login_reveal(const json_t *format, const struct buf *base, const struct buf *saved,
		 const struct buf *host, struct buf *out)
{
	auto_json json_t *login = parse(saved);
	auto_json json_t *before = parse(base);
	auto_json json_t *real = parse(host);

	if (!json_is_object(login) || (!json_is_object(real) && !strstr(buf_text(saved), PLACEHOLDER_MARK))) {
		buf_add(out, buf_text(saved), saved->length);
		return strstr(buf_text(saved), PLACEHOLDER_MARK) ? fail(-EINVAL, "it is not whole") : 0;
	}
	keep_untouched_parts(login, before, real);
	/* The user has logged out meanwhile, and that stands. */
	if (put_tokens_back(format, login, real) == -ENOKEY || json_equal(login, real))
		return 1;

	auto_json json_t *as_saved = parse(saved);
	if (json_equal(login, as_saved))
		buf_add(out, saved->data, saved->length);
	else
		print(login, out);
	return 0;
}

bool login_has_token(const json_t *format, const struct buf *text, bool only_real)
{
	auto_json json_t *login = parse(text);
	const char *name;
	json_t *place;

	json_object_foreach(json_object_get(format, "tokens"), name, place) {
		const char *token = login_token(format, login, name);

		if (token && !(only_real && strstr(token, PLACEHOLDER_MARK)))
			return true;
	}
	return false;
}

bool login_loses(const json_t *format, const struct buf *host, const struct buf *result)
{
	const char *access = json_get_string(json_object_get(format, "tokens"), "access_token");
	auto_json json_t *before = parse(host);
	auto_json json_t *after = parse(result);
	bool loses = !json_is_object(before);
	const char *key;
	json_t *value;

	json_object_foreach(json_object_get(format, "tokens"), key, value)
		loses |= login_token(format, before, key) &&
			 !streq(login_token(format, before, key), login_token(format, after, key) ?: "");
	json_object_foreach(before, key, value)
		loses |= *(after_prefix(access, key) ?: "") != '.' &&
			 !json_equal(value, json_object_get(after, key));
	return loses;
}

int login_lock(const json_t *format, const char *path, char **ret_lock)
{
	auto_free char *folder = path_parent(path);
	auto_free char *lock = path_join(folder, json_get_string(format, "lock") ?: OWN_LOCK);
	int r = make_folders(AT_FDCWD, folder, 0700);
	struct stat st;

	for (int i = 0; (r == 0 || r == -EEXIST) && i < LOCK_TRIES; i++) {
		if (stat(lock, &st) == 0 && clock_ns(CLOCK_REALTIME) - time_to_ns(st.st_mtim) > STALE_LOCK_NS)
			rmdir(lock);
		if ((r = or_errno(mkdir(lock, 0700))) == 0) {
			*ret_lock = take(lock);
			return 0;
		}
		usleep(LOCK_PAUSE_US);
	}
	return fail_errno(r, "cannot make the lock '%s'", lock);
}

void login_unlock(char **lock)
{
	if (*lock)
		rmdir(*lock);
	free(take(*lock));
}
