#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/policy/paths.h"

static const struct {
	const char *path;
	const char *real;
	const char *seen;
} samples[] = {
	{ ".npmrc", "fund=false\n//r.test/:_authToken=CANARY\nalways-auth=true\n_auth = \"CANARY\"\r\n",
	  "fund=false\n//r.test/:_authToken=\nalways-auth=true\n_auth = \"\"\r\n" },
	{ ".npmrc", "registry=https://me:CANARY@r.test/x\n//r.test/:_password=CAN ARY",
	  "registry=https://r.test/x\n//r.test/:_password=" },
	{ ".gitconfig",
	  "[github]\n\ttoken = CANARY\n[url \"https://CANARY@git.test/\"]\n\tinsteadOf = "
	  "ssh://git@git.test/\n",
	  "[github]\n\ttoken = \n[url \"https://git.test/\"]\n\tinsteadOf = ssh://git@git.test/\n" },
	{ ".gitconfig", "\textraheader = AUTHORIZATION: basic CANARY\n\tsmtpPass = CANARY\n",
	  "\textraheader = AUTHORIZATION: \n\tsmtpPass = \n" },
	{ ".gitconfig", "\thelper = \"!f() { echo password=CANARY; }; f\"\n",
	  "\thelper = \"!f() { echo password=; }; f\"\n" },
	{ ".bashrc", "if true; then\n  export MY_API_KEY=CANARY EDITOR=vi\nfi\n",
	  "if true; then\n  export MY_API_KEY=${MY_API_KEY-} EDITOR=vi\nfi\n" },
	{ ".zshrc", "A_TOKEN='CAN ARY'\nB_SECRET=\"CAN\nARY\"\n# export OLD_KEY=CANARY\n",
	  "A_TOKEN=${A_TOKEN-}\nB_SECRET=\"${B_SECRET-}\"\n# export OLD_KEY=${OLD_KEY-}\n" },
	{ ".bashrc", "export A_TOKEN=${A_TOKEN:-CANARY}\nexport B_TOKEN=$'CANARY'\n",
	  "export A_TOKEN=${A_TOKEN:-}\nexport B_TOKEN=${B_TOKEN-}\n" },
	{ ".bashrc", "export DB=postgres://me:CANARY@db/x\nalias g='gh ghp_CANARYCANARYCANARY01'\n",
	  "export DB=postgres://db/x\nalias g='gh '\n" },
	{ ".bashrc", "alias c='curl -H \"Authorization: Bearer CANARY\" --token CANARY'\n",
	  "alias c='curl -H \"Authorization: \" --token '\n" },
	{ "config.fish", "set -gx MY_TOKEN CANARY\n", "set -gx MY_TOKEN $MY_TOKEN\n" },
	{ ".yarnrc.yml", "npmScopes:\n  me:\n    npmAuthToken: CANARY\n",
	  "npmScopes:\n  me:\n    npmAuthToken: \n" },
	{ "settings.xml", "<username>me</username><password>CANARY</password>",
	  "<username>me</username><password></password>" },
	{ "config.toml", "[registry]\ntoken = 'CANARY'\n", "[registry]\ntoken = ''\n" },
	{ ".claude.json",
	  "{\"primaryApiKey\":\"CAN\\\"ARY\",\"args\":[\"X_TOKEN=CANARY\",\"--api-key\", "
	  "\"CANARY\"],\"auth\":{},\"token\":12345}",
	  "{\"primaryApiKey\":\"\",\"args\":[\"X_TOKEN=\",\"--api-key\", "
	  "\"\"],\"auth\":{},\"token\":12345}" },
	{ ".aider.conf.yml", "api-key:\n- gemini=CANARY\n- other=CANARY\nmodel: x\n",
	  "api-key:\n- \n- \nmodel: x\n" },
};

static const char *const harmless[][2] = {
	{ ".bashrc", "export GH_TOKEN=$(gh auth token)\nexport A_KEY=\"$B\"\nexport X_TOKEN_FILE=/etc/x\n" },
	{ ".bashrc",
	  "export SSH_AUTH_SOCK=/run/a\nlocal key=up\nOLDPWD=/x\nexport TOKENIZERS_PARALLELISM=1\n" },
	{ ".bashrc",
	  "export SSH_KEY=~/.ssh/id\n[ -n \"${A_TOKEN:-}\" ] && echo 'Password: '\nread -p \"Token:\" t\n" },
	{ ".npmrc", "//r.test/:_authToken=${NPM_TOKEN}\nauth-type=web\n" },
	{ ".gitconfig",
	  "[user]\n\tsigningkey = ABCDEF12\n[credential]\n\thelper = store\n[alias]\n\tpat = log -p\n" },
	{ "settings.json",
	  "{\"key\": \"ctrl+a\", \"apiKeyHelper\": \"/bin/x\", \"lastTotalInputTokens\": 123456}" },
};

static char *scrubbed(const char *path, const char *text)
{
	struct buf out = { 0 };

	scrub_tokens(path, text, strlen(text), &out);
	return buf_take(&out);
}

static void assert_restored(const char *path, const char *real, const char *edited, const char *expected)
{
	auto_buf struct buf original = { 0 };
	auto_buf struct buf changed = { 0 };
	auto_buf struct buf out = { 0 };

	buf_puts(&original, real);
	buf_puts(&changed, edited);
	scrub_restore(path, &original, &changed, &out);
	assert_string_equal(buf_text(&out), expected);
}

static void tokens_go_and_settings_stay(void **state)
{
	(void)state;
	for (size_t i = 0; i < countof(samples); i++) {
		auto_free char *seen = scrubbed(samples[i].path, samples[i].real);

		assert_string_equal(seen, samples[i].seen);
	}
}

static void what_only_looks_like_a_token_stays(void **state)
{
	(void)state;
	for (size_t i = 0; i < countof(harmless); i++) {
		auto_free char *seen = scrubbed(harmless[i][0], harmless[i][1]);

		assert_string_equal(seen, harmless[i][1]);
	}
}

static void the_lines_that_an_edit_left_alone_come_back_exactly(void **state)
{
	(void)state;
	for (size_t i = 0; i < countof(samples); i++) {
		auto_free char *edited = xformat("# new\n%s", samples[i].seen);
		auto_free char *expected = xformat("# new\n%s", samples[i].real);

		assert_restored(samples[i].path, samples[i].real, samples[i].seen, samples[i].real);
		assert_restored(samples[i].path, samples[i].real, edited, expected);
	}
}

static void an_edit_keeps_the_tokens(void **state)
{
	const char *npmrc = "a=1\n//r.test/:_authToken=CANARY\nb=2\n";

	(void)state;
	assert_restored(".npmrc", npmrc, "c=3\n//r.test/:_authToken=\"\"\n",
			"c=3\n//r.test/:_authToken=CANARY\n");
	assert_restored(".npmrc", npmrc, "a=1\nb=3", "a=1\n//r.test/:_authToken=CANARY\nb=3");
	assert_restored(".npmrc", npmrc, "", "//r.test/:_authToken=CANARY\n");
}

static void equal_lines_keep_their_own_tokens(void **state)
{
	const char *real = "[a]\ntoken = ONE1\n[b]\ntoken = TWO2\n";

	(void)state;
	assert_restored("config", real, "[b]\ntoken = \n[a]\ntoken = \n",
			"[b]\ntoken = TWO2\n[a]\ntoken = ONE1\n");
	assert_restored("config", real, "[b]\ntoken = \nx = 1\n",
			"[b]\ntoken = TWO2\nx = 1\n[a]\ntoken = ONE1\n");
	assert_restored("config", real, "[a]\n[b]\ntoken = \n", "[a]\ntoken = ONE1\n[b]\ntoken = TWO2\n");
}

static void rewritten_json_stays_json(void **state)
{
	(void)state;
	assert_restored("a.json", "{\"env\": {\"A_TOKEN\": \"CANARY\"}, \"n\": 1}", "{\"n\": 2}",
			"{\n  \"n\": 2,\n  \"env\": {\n    \"A_TOKEN\": \"CANARY\"\n  }\n}\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tokens_go_and_settings_stay),
		cmocka_unit_test(what_only_looks_like_a_token_stays),
		cmocka_unit_test(the_lines_that_an_edit_left_alone_come_back_exactly),
		cmocka_unit_test(an_edit_keeps_the_tokens),
		cmocka_unit_test(equal_lines_keep_their_own_tokens),
		cmocka_unit_test(rewritten_json_stays_json),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
