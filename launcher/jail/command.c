#include "launcher/jail/command.h"

#include <signal.h>

#include "launcher/inside/inside.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/json_values.h"

#define STANDARD_SIGNALS 32
#define RESUME_NAME "cowl-leader"
#define RESUME_FD 3
#define RESUME_FAILURE_FD 4

static int failure_pipe = -EBADF;

void command_free(struct jail_command *command)
{
	strings_free(&command->words);
	strings_free(&command->environment);
}

static void unpack_list(const json_t *array, struct strings *out)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		strings_push(out, json_exact_value(json_array_get(array, i)));
}

static json_int_t ignored_signals(void)
{
	json_int_t ignored = 0;
	struct sigaction action;

	for (int number = 1; number < STANDARD_SIGNALS; number++)
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			ignored |= 1LL << number;
	return ignored;
}

/* The policy has these with their links resolved. */
static json_t *pack_spellings(void)
{
	static const char *const names[] = { "HOME", "PWD" };
	json_t *spellings = json_object();

	for (size_t i = 0; i < countof(names); i++) {
		const char *path = getenv(names[i]);

		if (path && *path == '/')
			json_object_set_new(spellings, names[i], json_exact(path));
	}
	return spellings;
}

int command_pack(const struct jail_command *command)
{
	mode_t mask = umask(0);
	umask(mask);

	auto_json json_t *packed = json_pack(
		"{so so so si sI so}", "words", json_list(&command->words, json_exact), "environment",
		json_list(&command->environment, json_exact), "folder", json_exact(command->folder), "umask",
		(int)mask, "ignored", ignored_signals(), "spellings", pack_spellings());
	auto_free char *text = json_dumps(packed, JSON_COMPACT);
	int fd = text ? memory_file(text, strlen(text)) : -ENOMEM;

	return fd < 0 ? fail_errno(fd, "cannot pass the command to the jail") : fd;
}

static _Noreturn void give_up(int error, int status)
{
	error_report(error);
	write_all(failure_pipe, "!", 1);
	_exit(status);
}

static void set_signals(int64_t ignored)
{
	sigset_t none;

	for (int number = 1; number < STANDARD_SIGNALS; number++)
		signal(number, ignored & (1LL << number) ? SIG_IGN : SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static void set_environment(const json_t *packed)
{
	auto_strings struct strings variables = { 0 };

	unpack_list(packed, &variables);
	strings_foreach(variable, &variables) {
		char *value = *variable;
		const char *name = strsep(&value, "=");

		if (value)
			setenv(name, value, true);
	}

	/* The host's folder for temporary files is seldom one that the jail has. */
	const char *temporary = getenv("TMPDIR");
	if (temporary && access(temporary, W_OK) < 0)
		unsetenv("TMPDIR");
}

/* A folder keeps the name that the user knows it by, if that leads to it in the jail as well. */
static void restore_spellings(json_t *spellings)
{
	const char *name;
	const json_t *value;

	json_object_foreach(spellings, name, value) {
		auto_free char *usual = json_exact_value(value);
		const char *real = getenv(name);
		auto_free char *reached = usual && real && !streq(usual, real) ? realpath(usual, NULL) : NULL;

		if (reached && streq(reached, real))
			setenv(name, usual, true);
	}
}

static _Noreturn void explain_failure(int error, const char *name)
{
	if (error != -ENOENT)
		give_up(fail_errno(error, "cannot run '%s'", name), EXIT_CANNOT_RUN);
	if (strchr(name, '/') && access(name, F_OK) == 0)
		give_up(fail(error, "cannot run '%s': its interpreter is not in the jail", name),
			EXIT_CANNOT_RUN);
	error = fail(error, "'%s': command not found", name);
	hint("if the host has it, '--read FOLDER' shows the jail the folder where it is installed");
	give_up(error, EXIT_NOT_FOUND);
}

void command_execute(int packed_fd, int failure_fd)
{
	auto_buf struct buf text = { 0 };
	auto_strings struct strings words = { 0 };

	failure_pipe = failure_fd;
	read_all(packed_fd, SIZE_MAX / 2, &text);
	auto_json json_t *packed = json_loads(buf_text(&text), 0, NULL);
	auto_free char *folder = json_exact_value(json_object_get(packed, "folder"));
	unpack_list(json_object_get(packed, "words"), &words);
	if (!folder || !words.count)
		give_up(fail(-EBADMSG, "the command did not reach the jail"), EXIT_RUN_FAILED);

	if (chdir(folder) < 0) {
		int r = fail_errno(last_error(), "cannot enter '%s' in the jail", folder);

		hint("the session has removed it or a rule hides it; start from another folder, or use "
		     "--new");
		give_up(r, EXIT_RUN_FAILED);
	}
	umask((mode_t)json_get_integer(packed, "umask"));
	set_environment(json_object_get(packed, "environment"));
	restore_spellings(json_object_get(packed, "spellings"));
	set_signals(json_get_integer(packed, "ignored"));
	execvp(words.items[0], words.items);
	explain_failure(last_error(), words.items[0]);
}

void command_execute_in_company(int packed_fd, int failure_fd)
{
	/* Out of the way of the two numbers that are needed. */
	failure_pipe = fcntl(failure_fd, F_DUPFD_CLOEXEC, RESUME_FAILURE_FD + 1);
	if (dup2(packed_fd, RESUME_FD) >= 0 && fcntl(RESUME_FD, F_SETFD, 0) == 0 &&
	    (failure_fd < 0 || dup2(failure_pipe, RESUME_FAILURE_FD) >= 0))
		execv(INSIDE_PROGRAM, (char *[]){ RESUME_NAME, NULL });
	give_up(fail_errno(last_error(), "cannot start '%s'", INSIDE_PROGRAM), EXIT_RUN_FAILED);
}

void command_resume(char **argv)
{
	if (argv[0] && streq(argv[0], RESUME_NAME) && fcntl(RESUME_FD, F_SETFD, FD_CLOEXEC) == 0)
		command_execute(RESUME_FD, fcntl(RESUME_FAILURE_FD, F_SETFD, FD_CLOEXEC) == 0
						   ? RESUME_FAILURE_FD
						   : -EBADF);
}
