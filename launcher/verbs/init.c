/* `cowl init`: shows a .cowl.json that fits the project, and on a yes writes and trusts it. */
#include <strings.h>

#include "launcher/verbs/verbs.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/proposal.h"
#include "lib/policy/trust.h"

static bool user_agrees(void)
{
	char answer[16] = "";

	fputs("Write this as " PROJECT_CONFIG ", and trust it? [y/N] ", stderr);
	if (!fgets(answer, sizeof(answer), stdin) || !isatty(STDIN_FILENO))
		fputc('\n', stderr);

	char *word = answer + strspn(answer, " \t");
	word[strcspn(word, " \t\r\n")] = '\0';
	return strcasecmp(word, "y") == 0 || strcasecmp(word, "yes") == 0;
}

static int write_and_trust(const struct project *project, const char *path, const struct buf *text)
{
	auto_json json_t *config = NULL;
	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0)
		return fail_errno(last_error(), "cannot create '%s'", path);

	int r = write_all(fd, text->data, text->length);
	r = r < 0 ? fail_errno(r, "cannot write '%s'", path) : trust_accept(project, &config);
	if (r < 0)
		unlink(path);
	else
		notice("wrote and trusted %s; it holds from the next run", PROJECT_CONFIG);
	return r;
}

static int init(const struct args *args)
{
	auto_project struct project project = { 0 };
	auto_buf struct buf text = { 0 };
	int r = project_find(&project) ?: proposal_write(&project, &text);
	if (r < 0)
		return r;

	auto_free char *path = path_join(project.root, PROJECT_CONFIG);
	fputs(buf_text(&text), stdout);
	fflush(stdout);
	if (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0) {
		r = fail(-EEXIST, "this project has a %s already, which stays as it is", PROJECT_CONFIG);
		hint("copy into it what you want of the above, and run 'cowl trust'");
		return r;
	}
	if (args_has(args, "yes") || user_agrees())
		return write_and_trust(&project, path, &text);
	notice("nothing was written; 'cowl init --yes' does it without asking");
	return EXIT_DONE;
}

const struct verb init_verb = {
	.name = "init",
	.summary = "Propose a " PROJECT_CONFIG " from the project's files, and on a yes write and trust it",
	.options = (const struct option_spec[]){ { "yes", 'y', NULL, "Do not ask" }, { 0 } },
	.run = init,
};
