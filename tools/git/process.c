#include "tools/git/process.h"

#include <sys/mman.h>
#include <sys/socket.h>

#include "lib/base/dead_mounts.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/process.h"
#include "lib/base/spawn.h"

#define COMPLAINT_LIMIT 600

struct git_server {
	pid_t pid;
	FILE *answers;
	int errors_fd;
	char *verb;
	char *line;
	size_t line_room;
};

static const char *const fixed_settings[] = {
	"core.hooksPath=/dev/null",
	"core.fsmonitor=false",
	"core.safecrlf=false",
	"gc.auto=0",
	"maintenance.auto=false",
	/* The events that git's plumbing raises. From git 2.55 on, this also stops hooks that an include
	 * brings in after repo.c has looked. */
	"hook.reference-transaction.enabled=false",
	"hook.post-index-change.enabled=false",
};

/* Set when cowl is started from a hook or an alias, for what may be another repository. */
static const char *const dropped_variables[] = {
	"GIT_DIR=",        "GIT_WORK_TREE=",        "GIT_COMMON_DIR=",
	"GIT_INDEX_FILE=", "GIT_OBJECT_DIRECTORY=", "GIT_ALTERNATE_OBJECT_DIRECTORIES=",
	"GIT_NAMESPACE=",  "GIT_QUARANTINE_PATH=",  "GIT_FLUSH=",
	"GIT_CONFIG=",     "GIT_PREFIX=",
};

int git_find_program(const struct project *project, char **ret)
{
	char *program = spawn_find("git", project_untrusted_folder(project));

	if (program) {
		*ret = program;
		return 0;
	}
	int r = fail(-ENOEXEC, "cannot work with the repository: git is not on your PATH");
	hint("install git; 'cowl apply --no-commit' applies the files without it");
	return r;
}

int git_check_user_files(const struct project *project)
{
	static const char *const names[] = { "~/.gitconfig", "git/config", "git/ignore", "git/attributes" };
	auto_free char *settings = project_config_home(project);

	for (size_t i = 0; i < countof(names); i++) {
		const char *in_home = path_below(names[i], "~");
		auto_free char *path =
			in_home ? path_join(project->home, in_home) : path_join(settings, names[i]);

		if (path_meets_dead_mount(path, project->home))
			return fail(-ETIMEDOUT,
				    "git would wait for '%s', which is on a mount that does not answer",
				    path);
	}
	return 0;
}

static void set_variable(struct strings *environment, char *assignment)
{
	size_t name_length = strcspn(assignment, "=") + 1;

	strings_foreach(known, environment)
		if (strncmp(*known, assignment, name_length) == 0) {
			free(*known);
			*known = assignment;
			return;
		}
	strings_push(environment, assignment);
}

static void build_environment(const struct repo *repo, const struct git_call *call, struct strings *out)
{
	for (char **variable = environ; *variable; variable++) {
		bool dropped = false;

		for (size_t i = 0; i < countof(dropped_variables); i++)
			dropped = dropped || after_prefix(*variable, dropped_variables[i]);
		if (!dropped)
			strings_add(out, *variable);
	}
	set_variable(out, xstrdup("GIT_NO_REPLACE_OBJECTS=1"));
	set_variable(out, xstrdup("COWL_FALSE=false"));
	if (!call->may_fetch)
		set_variable(out, xstrdup("GIT_ALLOW_PROTOCOL="));
	if (!call->discover)
		strings_push(out, xformat("GIT_DIR=%s", repo->git_dir));
	if (!call->discover && !streq(call->work_tree, repo->git_dir))
		strings_push(out, xformat("GIT_WORK_TREE=%s", call->work_tree));
	if (!call->discover && !call->on_host)
		strings_push(out, xformat("GIT_OBJECT_DIRECTORY=%s/objects", repo->scratch));
	for (const char *const *extra = call->environment; extra && *extra; extra++)
		set_variable(out, xstrdup(*extra));
}

static void build_words(const struct repo *repo, const struct git_call *call, struct strings *out)
{
	strings_add(out, "git");
	for (size_t i = 0; i < countof(fixed_settings); i++) {
		strings_add(out, "-c");
		strings_add(out, fixed_settings[i]);
	}
	/* Unlike -c, this takes a name that holds "=". */
	strings_foreach(name, &repo->hooks)
		strings_push(out, xformat("--config-env=hook.%s.enabled=COWL_FALSE", *name));
	for (size_t i = 0; call->settings && i < call->settings->count; i++) {
		strings_add(out, "-c");
		strings_add(out, call->settings->items[i]);
	}
	for (const char *const *word = call->words; *word; word++)
		strings_add(out, *word);
}

static pid_t start(const struct repo *repo, const struct git_call *call, const int fds[3])
{
	auto_strings struct strings words = { 0 };
	auto_strings struct strings environment = { 0 };
	struct git_call placed = *call;

	/* The work tree of a repository that the session made is not on the host yet. */
	if (!placed.work_tree)
		placed.work_tree = access(repo->root, X_OK) == 0 ? repo->root : repo->scratch;
	build_words(repo, &placed, &words);
	build_environment(repo, &placed, &environment);

	pid_t pid = spawn_start(&(struct spawn){ (const char *const *)words.items, repo->program,
						 environment.items, placed.work_tree, fds, 3 });
	return pid < 0 ? fail_errno(pid, "cannot run '%s'", repo->program) : pid;
}

static int complain(const char *verb, int errors_fd)
{
	char text[COMPLAINT_LIMIT + 1] = { 0 };
	auto_strings struct strings lines = { 0 };
	auto_buf struct buf said = { 0 };

	if (pread_all(errors_fd, text, COMPLAINT_LIMIT, 0) > 0)
		strings_split(&lines, text, "\r\n");
	strings_foreach(line, &lines)
		buf_printf(&said, "%s%s", said.length ? "; " : ": ", after_prefix(*line, "fatal: ") ?: *line);
	return fail(-EIO, "git %s failed%s", verb, buf_text(&said));
}

static int open_input(const struct git_call *call)
{
	if (call->input)
		return memory_file(call->input->data, call->input->length);
	return or_errno(open(call->input_file ?: "/dev/null", O_RDONLY | O_CLOEXEC));
}

static int open_output(const struct git_call *call)
{
	if (call->output_file)
		return or_errno(open(call->output_file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
	return or_errno(memfd_create("git-output", MFD_CLOEXEC));
}

int git_run(const struct repo *repo, const struct git_call *call)
{
	/* Files in memory, unlike pipes, let neither side wait for the other. */
	auto_close int input = open_input(call);
	auto_close int output = open_output(call);
	auto_close int errors = or_errno(memfd_create("git-errors", MFD_CLOEXEC));
	const int fds[] = { input, output, errors };

	for (size_t i = 0; i < countof(fds); i++)
		if (fds[i] < 0)
			return fail_errno(fds[i], "cannot run git %s", call->words[0]);

	int r = start(repo, call, fds);
	if (r < 0)
		return r;

	int status = process_wait(r);
	if (status < 0 || status > (call->may_deny ? 1 : 0))
		return complain(call->words[0], errors);
	if (call->output)
		r = lseek(output, 0, SEEK_SET) < 0 ? last_error()
						   : read_all(output, SIZE_MAX - 1, call->output);
	return r < 0 ? fail_errno(r, "cannot read what git %s said", call->words[0]) : status;
}

int git_run_line(const struct repo *repo, const struct git_call *call, char **ret)
{
	auto_buf struct buf output = { 0 };
	struct git_call capturing = *call;

	capturing.output = &output;
	int r = git_run(repo, &capturing);
	if (r >= 0)
		*ret = xstrndup(buf_text(&output), strcspn(buf_text(&output), "\n"));
	return r;
}

int git_run_oid(const struct repo *repo, struct git_call call, struct oid *ret)
{
	auto_free char *line = NULL;
	int r = git_run_line(repo, &call, &line);

	*ret = no_oid;
	if (line && *line && !oid_parse(line, ret))
		return fail(-EIO, "git %s answered '%s'", call.words[0], line);
	return r < 0 ? r : 0;
}

int git_run_lines(const struct repo *repo, struct git_call call, struct strings *out)
{
	auto_buf struct buf output = { 0 };

	call.output = &output;
	int r = git_run(repo, &call);
	strings_split(out, buf_text(&output), "\n");
	return r;
}

static int start_server(const struct repo *repo, const struct git_call *call, struct git_server **ret)
{
	auto_close int errors = memfd_create("git-errors", MFD_CLOEXEC);
	int pair[2];

	if (errors < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(last_error(), "cannot run git %s", call->words[0]);
	auto_close int ours = pair[0];
	auto_close int theirs = pair[1];
	pid_t pid = start(repo, call, (int[]){ theirs, theirs, errors });
	if (pid < 0)
		return pid;

	struct git_server *server = xalloc(sizeof(*server));
	*server = (struct git_server){ pid, fdopen(take_fd(&ours), "r"), take_fd(&errors),
				       xstrdup(call->words[0]) };
	if (!server->answers)
		out_of_memory();
	*ret = server;
	return 0;
}

void git_server_stop(struct git_server **variable)
{
	auto_free struct git_server *server = take(*variable);

	if (!server)
		return;
	close_file(&server->answers);
	process_wait(server->pid);
	close_fd(&server->errors_fd);
	free(server->verb);
	free(server->line);
}

int git_server_ask(const struct repo *repo, const struct git_call *call, struct git_server **variable,
		   const char *question, const char **ret)
{
	auto_free char *line = question ? xformat("%s\n", question) : NULL;
	int r = *variable ? 0 : start_server(repo, call, variable);
	struct git_server *server = *variable;

	if (!server)
		return r;

	if ((line &&
	     send(fileno(server->answers), line, strlen(line), MSG_NOSIGNAL) != (ssize_t)strlen(line)) ||
	    getline(&server->line, &server->line_room, server->answers) <= 0)
		return complain(server->verb, server->errors_fd);
	server->line[strcspn(server->line, "\n")] = '\0';
	*ret = server->line;
	return 0;
}

int git_server_read(struct git_server *server, size_t length, struct buf *out)
{
	if (fread(buf_reserve(out, length), 1, length, server->answers) != length)
		return complain(server->verb, server->errors_fd);
	buf_resize(out, out->length + length);
	return 0;
}

char *git_quote(const char *path)
{
	struct buf out = { 0 };

	buf_putc(&out, '"');
	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		if (*at < ' ' || *at == '"' || *at == '\\')
			buf_printf(&out, "\\%03o", *at);
		else
			buf_putc(&out, (char)*at);
	buf_putc(&out, '"');
	return buf_take(&out);
}
