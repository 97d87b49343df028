#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/policy/mask.h"
#include "lib/policy/scrub.h"
#include "lib/policy/tokens.h"

#define RANDOM                                                                                               \
	"q8Hk2Lm9Xp4R"                                                                                       \
	"t7Vw1Yb5Nc3Df6"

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
	{ ".bashrc", "export A_TOKEN=\\\nCANARY\nB_TOKEN=\"CAN\"\\\n'ARY' ls\n",
	  "export A_TOKEN=${A_TOKEN-}\nB_TOKEN=${B_TOKEN-} ls\n" },
	{ ".bashrc", "export A_PASSWORD='$CANARY;x' DB_PW=fish\n",
	  "export A_PASSWORD=${A_PASSWORD-} DB_PW=${DB_PW-}\n" },
	{ ".bashrc", "export A='amqp://me:CAN/ARY$1@b.test/@c'\n", "export A='amqp://b.test/@c'\n" },
	{ ".bashrc", "alias j='curl -u me:fish x'\nalias m='mysql -pfish db'\n",
	  "alias j='curl -u me: x'\nalias m='mysql -p db'\n" },
	{ ".bashrc", "alias p='PGPASSWORD=\"fish\" psql'\n", "alias p='PGPASSWORD=\"\" psql'\n" },
	{ "config.fish", "set -q A_TOKEN; or set -gx A_TOKEN 'CANARY'\n",
	  "set -q A_TOKEN; or set -gx A_TOKEN $A_TOKEN\n" },
	{ "fish_variables", "SETUVAR --export A_TOKEN:CANARY\n", "SETUVAR --export A_TOKEN:\n" },
	{ ".cshrc", "if (! $?A_TOKEN) setenv A_TOKEN CANARY\nset password = fish\n",
	  "if (! $?A_TOKEN) setenv A_TOKEN \"\"\nset password = \"\"\n" },
	{ "a.yml", "password: |\n  CANARY\n  fish\nb: {token: CANARY1, c: 1}\nsecret: &x fish # mine\n",
	  "password: |\n  \n  \nb: {token: , c: 1}\nsecret: &x  # mine\n" },
	{ "a.toml", "token = \"\"\"\nCANARY\n\"\"\"\nb = { password = \"fish\" }\n",
	  "token = \"\"\"\n\n\"\"\"\nb = { password = \"\" }\n" },
	{ "a.properties", "db.password=CAN\\\n  ARY\nproxy=me:CANARY@p.test:3128\n",
	  "db.password=\nproxy=p.test:3128\n" },
	{ "a.sbt", "c += Credentials(\"a.test\", \"me\", \"CANARY123\")\n",
	  "c += Credentials(\"a.test\", \"me\", \"\")\n" },
	{ ".condarc", "- https://a.test/t/me-CANARY01-CANARY23-CANARY45/work\n",
	  "- https://a.test/t//work\n" },
	{ "", "-DA_SECRET:STRING=CANARY -DB=c", "-DA_SECRET:STRING= -DB=c" },
	{ ".bashrc", "alias j='curl -su me:fish x; curl -ume:fish x'\ncurl -d '{\"password\":\"CANARY1\"}'\n",
	  "alias j='curl -su me: x; curl -ume: x'\ncurl -d '{\"password\":\"\"}'\n" },
	{ ".bashrc", "export DB='me:CANARY@tcp(db:3306)/a'\n", "export DB='tcp(db:3306)/a'\n" },
	{ "a.ini", "password =\n  CANARY\nuser = me\n", "password =\n  \nuser = me\n" },
	{ "a.toml", "[tokens]\na = '" RANDOM "'\n[b]\nc = '" RANDOM "'\n",
	  "[tokens]\na = ''\n[b]\nc = '" RANDOM "'\n" },
	{ "a.yml", "tokens:\n  a: " RANDOM "\nc: " RANDOM "\n", "tokens:\n  a: \nc: " RANDOM "\n" },
	{ "a.json", "{\"tokens\": {\"a\": \"" RANDOM "\"}, \"b\": \"https:\\/\\/me:CANARY@b.test\"}",
	  "{\"tokens\": {\"a\": \"\"}, \"b\": \"https:\\/\\/b.test\"}" },
	{ "config", "BUNDLE_A__TEST: \"me:fish\"\nBUNDLE_GEM__TEST: \"rspec\"\n",
	  "BUNDLE_A__TEST: \"\"\nBUNDLE_GEM__TEST: \"rspec\"\n" },
	{ "a.py", "PASSWORD: str = 'CANARY123'\nget(auth=('me', '" RANDOM "'))\n",
	  "PASSWORD: str = ''\nget(auth=('me', ''))\n" },
	{ ".bashrc", "alias w='xfreerdp /u:me /p:fish /v:x'\nexport A_PASSWORD='<CANARY1'\n",
	  "alias w='xfreerdp /u:me /p: /v:x'\nexport A_PASSWORD=${A_PASSWORD-}\n" },
	{ "rc.elv", "set-env A_PASSWORD fish\nset E:B_PASSWORD = fish\nset-env C_TOKEN (cat c)\n",
	  "set-env A_PASSWORD \"\"\nset E:B_PASSWORD = ''\nset-env C_TOKEN (cat c)\n" },
	{ ".bashrc", "alias a=b; password=fish\n", "alias a=b; password=${password-}\n" },
	{ "a.lua", "return { api_key = [[" RANDOM "]] }\n", "return { api_key = [[]] }\n" },
	{ "NuGet.Config",
	  "<apikeys><add key=\"a\" value=\"" RANDOM "\"/></apikeys><add value=\"" RANDOM "\"/>",
	  "<apikeys><add key=\"a\" value=\"\"/></apikeys><add value=\"" RANDOM "\"/>" },
	{ "jar",
	  "#HttpOnly_a.test\tFALSE\t/\tTRUE\t0\tsid\ts%3ACANARY1\r\na.test\tTRUE\t/\tFALSE\t0\tlang\ten\n",
	  "#HttpOnly_a.test\tFALSE\t/\tTRUE\t0\tsid\t\r\na.test\tTRUE\t/\tFALSE\t0\tlang\ten\n" },
	{ "a.json", "{\"d\": \"" RANDOM "\", \"kty\": \"EC\", \"x\": \"" RANDOM "\"}",
	  "{\"d\": \"\", \"kty\": \"EC\", \"x\": \"" RANDOM "\"}" },
	{ "a.yml",
	  "data:\n  a: b25l\nkind: ConfigMap\n---\ndata:\n  a: b25l\n\n  b: |\n    dHdv\nkind: "
	  "Secret\nmetadata:\n  name: c\n",
	  "data:\n  a: b25l\nkind: ConfigMap\n---\ndata:\n  a: \n\n  b: |\n    \nkind: Secret\nmetadata:\n  "
	  "name: c\n" },
	{ "a.json", "{\"stringData\": {\"a\": \"fish\"}, \"kind\": \"Secret\"}",
	  "{\"stringData\": {\"a\": \"\"}, \"kind\": \"Secret\"}" },
	{ "local.mk", "A_TOKEN ?= CANARY\n", "A_TOKEN ?= \n" },
	{ "init.lua", "vim.env.A_TOKEN = 'CANARY123'\n", "vim.env.A_TOKEN = ''\n" },
	{ "", "-O2 -DAPI_KEY=\\\"CANARY\\\" -Ddb.pw=fish", "-O2 -DAPI_KEY=\\\"\\\" -Ddb.pw=" },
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
	{ ".bashrc", "api() { local auth=(-u \"$1\"); }\ncase $1 in --token=*) ;; --password) ;; esac\n" },
	{ ".bashrc", "alias pass='gopass' token=show-token\ngrep 'token=' f | cut -d'=' -f2\n" },
	{ ".bashrc",
	  "export RUST_LOG=auth=debug,token=trace AUTH_LOG=verbose LSCOLORS=ExGxFxdxCxDxDxhbadacad\n" },
	{ ".bashrc", "export GPG_KEY=0123456789ABCDEF0123456789ABCDEF01234567\ndocker run -u 1000:1000 x\n" },
	{ ".bashrc",
	  "PATH=/nix/store/b6gvzjyb2pg0kjfwrjmg1vfhh54ad73z-hello/bin:$PATH # https://me:password@host\n" },
	{ ".gitconfig", "[alias]\n\ttoken = rev-parse HEAD\n[url \"https://alice@git.test:8443/@x\"]\n" },
	{ "package.json",
	  "{\"jsonwebtoken\": \"^9.0.0\", \"commit\": \"3f786850e387550fdab836ed7e6dc881de23001b\"}" },
	{ "", "-L/nix/store/b6gvzjyb2pg0kjfwrjmg1vfhh54ad73z-hello/lib" },
	{ "keys.py",
	  "HEADER = '-----BEGIN RSA PRIVATE' ' KEY-----'\ntoken = next(lexer)\nTOKEN = 'X-Auth-Token'\n" },
	{ ".bashrc", "alias a='b -c' secret=secret-tool\nA_PASSWORD='<password1>'\nscp a /p:b\n" },
	{ "theme.json",
	  "{\"token\": \"keyword.control\", \"d\": \"" RANDOM "\", \"jsonwebtoken\": \"<9.0.0-beta\"}" },
	{ "jwks.json", "{\"kty\": \"RSA\", \"n\": \"" RANDOM "\", \"e\": \"AQAB\"}" },
	{ "a.yml", "kind: SecretStore\ndata:\n  a: b25l\n---\nkind: Secret\ndata:\n  a: {{ .Values.a }}\n  "
		   "b: ${B}\n" },
	{ "a.yml", "spec:\n  valuesFrom:\n  - kind: Secret\n  data:\n    class: gp3a1b2c3\n" },
	{ "", "s -j2 --jobserver-auth=fifo:/tmp/GMfifo123 --jobserver-auth=3,4" },
};

static char *scrubbed(const char *path, const char *text)
{
	struct buf out = { 0 };

	scrub_tokens(path, SCRUB_ALL, &(struct buf){ (char *)text, strlen(text) }, &out);
	return buf_take(&out);
}

static void assert_restored(const char *path, const char *real, const char *edited, const char *expected)
{
	auto_buf struct buf original = { 0 };
	auto_buf struct buf changed = { 0 };
	auto_buf struct buf out = { 0 };

	buf_puts(&original, real);
	buf_puts(&changed, edited);
	scrub_restore(path, SCRUB_ALL, &original, &changed, &out);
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

static void a_token_comes_back_into_a_line_that_changed_elsewhere(void **state)
{
	const char *real = "export A_TOKEN=CANARY B=1\n";

	(void)state;
	assert_restored(".bashrc", real, "export A_TOKEN=${A_TOKEN-} B=2\n", "export A_TOKEN=CANARY B=2\n");
	assert_restored(".bashrc", real, "# export A_TOKEN=${A_TOKEN-} B=1\n",
			"# export A_TOKEN=CANARY B=1\n");
	assert_restored(".bashrc", real, "export A_TOKEN=CANARY B=1\nls\n",
			"export A_TOKEN=CANARY B=1\nls\n");
	assert_restored("a.json", "[\"--token\", \"CANARY\"]", "[\n\"-v\", \"--token\", \"\"]",
			"[\n  \"-v\",\n  \"--token\",\n  \"CANARY\"\n]\n");
}

static void a_login_never_follows_a_changed_host(void **state)
{
	(void)state;
	assert_restored(".npmrc", "registry=https://me:CANARY@a.test/\n", "registry=https://b.test/\n",
			"registry=https://me:CANARY@a.test/\nregistry=https://b.test/\n");
}

static void an_agent_keeps_its_login_and_nothing_else(void **state)
{
	static const char real[] = "{\"primaryApiKey\": \"MINE\", \"env\": {\"ANTHROPIC_API_KEY\": \"MINE\", "
				   "\"A_TOKEN\": \"CANARY\"},"
				   "\"p\": {\"mcpServers\": {\"a\": {\"env\": {\"ANTHROPIC_API_KEY\": "
				   "\"CANARY\"}}}}, \"token\": \"MINE\"}";
	auto_buf struct buf seen = { 0 };
	size_t kept = 0;

	(void)state;
	scrub_tokens(".claude.json", SCRUB_ALL_BUT_LOGIN, &(struct buf){ (char *)real, strlen(real) }, &seen);
	for (const char *at = seen.data; (at = strstr(at, "MINE")); at++)
		kept++;
	assert_int_equal(kept, 3);
	assert_null(strstr(seen.data, "CANARY"));
}

/* Counts how many of 2,000 random values pass in @format, which has one "%s". */
static int count_missed(const char *path, const char *format, const char *alphabet, size_t length)
{
	unsigned seed = 1;
	int missed = 0;

	for (int round = 0; round < 2000; round++) {
		char value[80] = "";

		for (size_t i = 0; i < length; i++)
			value[i] = alphabet[rand_r(&seed) % strlen(alphabet)];

		auto_free char *text = xformat(format, value);
		auto_free char *seen = scrubbed(path, text);
		missed += strstr(seen, value) != NULL;
	}
	return missed;
}

static void a_random_value_counts_whatever_its_name(void **state)
{
	static const char base62[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
	static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	static const char base64url[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

	(void)state;
	assert_in_range(count_missed(".bashrc", "export FROB=CANARY%s\n", base62, 34), 0, 10);
	assert_in_range(count_missed(".bashrc", "export FROB=%s\n", base62, 32), 0, 10);
	assert_in_range(count_missed(".bashrc", "export FROB=%s\n", base62, 24), 0, 10);
	assert_in_range(count_missed(".bashrc", "export FROB=%s\n", base62, 20), 0, 20);
	assert_in_range(count_missed(".bashrc", "frob='%s'\n", base64, 40), 0, 10);
	assert_in_range(count_missed(".bashrc", "alias a='frob in %s'\n", base64, 40), 0, 10);
	assert_in_range(count_missed(".bashrc", "alias a='frob in %s'\n", base64url, 40), 0, 10);
	assert_in_range(count_missed("config.fish", "set -gx FROB %s\n", base62 + 26, 32), 0, 10);
	assert_in_range(count_missed(".cshrc", "setenv FROB %s\n", "0123456789abcdef", 32), 0, 10);
	assert_in_range(count_missed("", "-Dsonar.login=%s", base62, 40), 0, 10);
	assert_in_range(count_missed("", "-Dsonar.login=%s", "0123456789abcdef", 40), 0, 10);
}

static void assert_masked(const char *real, const char *expected)
{
	auto_strings struct strings words = { 0 };
	auto_buf struct buf joined = { 0 };

	strings_split(&words, real, "|");
	mask_words(&words);
	strings_foreach(word, &words)
		buf_printf(&joined, "%s%s", joined.length ? "|" : "", *word);
	assert_string_equal(buf_text(&joined), expected);
}

static void command_lines_are_masked(void **state)
{
	(void)state;
	assert_masked("deploy|--password|two $words|--token=CANARY|prod",
		      "deploy|--password|***|--token=***|prod");
	assert_masked("curl|-H|Authorization: Bearer CANARY|-u|me:fish|https://me:fish@a.test",
		      "curl|-H|Authorization: ***|-u|me:***|https://***@a.test");
	assert_masked("sh|-c|A_TOKEN=CANARY make; mysql -pfish", "sh|-c|A_TOKEN=*** make; mysql -p***");
	assert_masked("git|show|3f786850e387550fdab836ed7e6dc881de23001b|--|src/token.c",
		      "git|show|3f786850e387550fdab836ed7e6dc881de23001b|--|src/token.c");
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
		cmocka_unit_test(a_token_comes_back_into_a_line_that_changed_elsewhere),
		cmocka_unit_test(a_login_never_follows_a_changed_host),
		cmocka_unit_test(an_agent_keeps_its_login_and_nothing_else),
		cmocka_unit_test(a_random_value_counts_whatever_its_name),
		cmocka_unit_test(command_lines_are_masked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
