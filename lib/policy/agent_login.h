/* An agent's login file, whose tokens the jail sees only as placeholders. With these calls the daemon shows
 * the file, the launcher saves what the jail wrote there, and the gate renews its tokens. data/logins.json
 * describes each kind of file.
 *
 * A token is named as in an OAuth answer: "access_token", "refresh_token" and so on. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/json.h"

#define LARGEST_LOGIN (1024UL * 1024)

/* The description of the file at @path, which lasts for ever; NULL if cowl knows no such kind. */
const json_t *login_format(const char *path);
/* The same for a file that may have another name, as behind a link, but holds @text. */
const json_t *login_format_of(const char *path, const struct buf *text);

/* The token @name in the parsed file @login, or NULL. */
const char *login_token(const json_t *format, const json_t *login, const char *name);
/* Seconds until its access token ends; a long time if the file does not say. */
int64_t login_seconds_left(const json_t *format, const json_t *login);
/* How every placeholder for the token @name ends. */
never_null char *login_placeholder_end(const char *name);
/* The placeholder for @token. That of a JSON Web Token is one too, with the claims that the agent reads. */
never_null char *login_placeholder(const json_t *format, const char *name, const char *token);
/* Puts the tokens of the OAuth @answer into @login. */
void login_take_answer(const json_t *format, json_t *login, const json_t *answer);

/* Appends the file @text as the jail sees it. Returns whether that differs. */
bool login_hide(const json_t *format, const struct buf *text, struct buf *out);
/* Appends what the host's file, now @host, becomes when the jail has changed @base to @saved: each
 * placeholder is the host's token again, and parts that the jail left alone stay the host's. Returns 0, 1 if
 * that is @host's content anyway, or -errno, described. */
int login_reveal(const json_t *format, const struct buf *base, const struct buf *saved,
		 const struct buf *host, struct buf *out);
/* Whether the file @text holds a token; with @only_real, one that is no placeholder. */
bool login_has_token(const json_t *format, const struct buf *text, bool only_real);
/* Whether going from the file @host to @result loses more than the details beside its tokens. Only then is a
 * version kept, since that puts the tokens into cowl's store. */
bool login_loses(const json_t *format, const struct buf *host, const struct buf *result);

#define auto_login_lock auto_with(login_unlock)

/* Waits for the lock that other sessions, and the agent itself, take to change the file at @path. */
int login_lock(const json_t *format, const char *path, char **ret_lock);
void login_unlock(char **lock);
