/* The half of `cowl hook` that runs in the jail. Agents take the exit status 2 as a veto, so it never has
 * that. */
#include "launcher/inside/hook.h"
#include "launcher/inside/response.h"
#include "lib/base/error.h"
#include "lib/base/io.h"

/* An event holds a tool's whole output. */
#define MAX_EVENT ((size_t)256 << 20)
#define MAX_ANSWER ((size_t)1 << 20)

static int run_hook(const struct args *args)
{
	auto_response struct response response = { 0 };
	auto_buf struct buf input = { 0 };
	auto_free char *name = NULL;
	int r = read_all(STDIN_FILENO, MAX_EVENT, &input);

	if (r < 0)
		return fail_errno(r, "cannot read the agent's event");

	auto_json json_t *message = hook_shorten(&input, &name);
	if (!message)
		return EXIT_DONE;
	if (response_from_outside(message, MAX_ANSWER, &response) < 0)
		return -EIO;
	fputs(buf_text(&response.err), stderr);
	if (!response.out.length)
		return response.status ? EXIT_FAILED : EXIT_DONE;

	auto_free char *text = xformat("[cowl]\n%s", buf_text(&response.out));
	auto_json json_t *reply = json_pack("{s{ss so}}", "hookSpecificOutput", "hookEventName", name,
					    "additionalContext", json_text(text, strlen(text)));
	json_print_line(stdout, reply);
	return EXIT_DONE;
}

const struct verb hook_verb = {
	.name = "hook",
	.summary = "Take an event from an agent's hooks on standard input, and answer with the news",
	.run = run_hook,
};
