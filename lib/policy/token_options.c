/* Finds the passwords that are given to a program's short options, for token_values.c. */
#include "lib/policy/token_scan.h"

/* As in "curl -u me:PASSWORD". For docker the same option takes a user and a group. */
static const char *take_login_option(struct token_scan *scan, struct text_span name)
{
	const struct text_span login = literal_at(scan, skip(scan, name.end, " \t="));
	const char *colon = memchr(login.start, ':', span_length(login));
	const struct text_span password = { colon ? colon + 1 : login.end, login.end };

	if ((login.start == name.end && span_length(name) > 2) || value_is_harmless(password) ||
	    span_is(password, "password") ||
	    !(value_is_likely(password) || (!scan->in_comment && (line_holds(scan, name.start, "curl", 4) ||
								  strstr(scan->path, "curlrc")))))
		return NULL;
	return scan_add(scan, password, NULL, value_is_likely(password) ? WHAT_PASSWORD : NULL);
}

/* curl's -u may also end a group of options, as in -su, or be joined to the name. */
static const char *take_curl_login(struct token_scan *scan, struct text_span word)
{
	const bool is_joined = word.start[1] == 'u' && byte_at(scan, word.end) == ':';

	if ((!is_joined && word.end[-1] != 'u') || !line_holds(scan, word.start, "curl", 4))
		return NULL;
	return take_login_option(scan, is_joined ? (struct text_span){ word.start, word.start + 2 } : word);
}

/* As in "sshpass -p PASSWORD", "mysql -pPASSWORD" and "xfreerdp /p:PASSWORD". */
static const char *take_password_option(struct token_scan *scan, struct text_span word)
{
	strings_foreach(item, token_list(LIST_PASSWORD_OPTIONS)) {
		const char *option = strchrnul(*item, ':');
		const bool is_joined = has_suffix(option, "*");

		if (strlen(option) < 3 || memcmp(word.start, option + 1, 2) != 0 ||
		    (!is_joined && span_length(word) > 2) ||
		    !line_holds(scan, word.start, *item, option - *item))
			continue;

		const struct text_span password =
			literal_at(scan, is_joined ? word.start + strlen(option) - strlen(":*")
						   : skip(scan, word.end, " "));
		if (!value_is_harmless(password) && *password.start != '-' &&
		    (value_is_likely(password) ||
		     (!scan->in_comment && (scan->open_quote || scan->syntax == SYNTAX_LINE) &&
		      (is_joined || !value_is_words(password) ||
		       line_holds(scan, word.start, "sshpass", 7)))))
			return scan_add(scan, password, NULL,
					value_is_likely(password) ? WHAT_PASSWORD : NULL);
	}
	return NULL;
}

const char *scan_take_option(struct token_scan *scan, struct text_span name)
{
	const char *end = NULL;

	if (*name.start == '-' && span_length(name) > 1 && name.start[1] != '-')
		end = take_password_option(scan, name) ?: take_curl_login(scan, name);
	else if (byte_at(scan, name.start - 1) == '/' && span_length(name) == 1 &&
		 byte_at(scan, name.end) == ':')
		end = take_password_option(scan, (struct text_span){ name.start - 1, name.end });
	if (!end && (*name.start == '-' || name.start == scan->line) && list_has(LIST_LOGIN_NAMES, name))
		end = take_login_option(scan, name);
	return end;
}
