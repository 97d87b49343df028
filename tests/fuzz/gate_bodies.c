/* What the gate reads besides heads: the bodies of held requests, proxies' answers, and login files. */
// fuzz-sources: gate/writes.c gate/parse/graphql.c gate/parse/token_request.c gate/parse/proxy_answer.c
// fuzz-sources: gate/parse/http.c
#include "gate/parse/graphql.h"
#include "gate/parse/proxy_answer.h"
#include "gate/parse/token_request.h"
#include "gate/writes.h"
#include "lib/policy/agent_login.h"
#include "tests/fuzz/fuzz.h"

/* The server must read the fields that the gate read. */
static void check_token_request(const struct buf *body, bool is_form)
{
	auto_json json_t *fields = token_request_parse(body, is_form);
	auto_buf struct buf written = { 0 };

	if (!fields)
		return;
	token_request_write(fields, is_form, &written);

	auto_json json_t *again = token_request_parse(&written, is_form);
	if (!json_equal(fields, again))
		abort();
}

static void check_login(const char *name, const struct buf *text)
{
	const json_t *format = login_format(name);
	auto_buf struct buf shown = { 0 };
	auto_buf struct buf saved = { 0 };

	login_hide(format, text, &shown);
	login_reveal(format, text, &shown, text, &saved);

	auto_json json_t *login = json_loadb(buf_text(&shown), shown.length, 0, NULL);
	const char *token = login_token(format, login, "refresh_token");
	login_seconds_left(format, login);
	if (!format || (token && !strstr(token, "cowl-placeholder")))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const paths[] = { "/graphql", "/a/b/git-receive-pack",
					     "/a/b/info/lfs/objects/batch" };
	auto_strings struct strings mutations = { 0 };
	auto_buf struct buf body = { 0 };

	buf_add(&body, size ? (const char *)data : "", size);
	for (size_t i = 0; i < countof(paths); i++) {
		struct forge_write write = { 0 };

		forge_write_describe("POST", paths[i], &body, true, &write);
		forge_write_free(&write);
	}

	auto_json json_t *request = json_pack("{so}", "query", json_text(body.data, size));
	auto_free char *text = json_dumps(request, 0);
	graphql_list_mutations(text, strlen(text), &mutations);
	check_token_request(&body, true);
	check_token_request(&body, false);
	connect_answer_parse(&body);
	socks_answer_parse(&body, true);
	check_login("auth.json", &body);
	return 0;
}
