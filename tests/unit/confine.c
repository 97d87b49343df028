#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/base/io.h"
#include "lib/confine/confine.h"

static char folder[] = "/tmp/cowl-confine-XXXXXX";

/* The errno of @attempt in a confined child, or 0. */
static int outcome(struct confinement confinement, int (*attempt)(void))
{
	int status = 0;
	pid_t child = fork();

	if (child == 0)
		_exit(confine(&confinement) < 0 ? 255 : attempt() < 0 ? errno : 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static int run_program(void)
{
	return execl("/bin/true", "true", NULL);
}

static int open_unix_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM, 0);
}

static int open_internet_socket(void)
{
	return socket(AF_INET, SOCK_STREAM, 0);
}

static int read_canary(void)
{
	return open("a/canary", O_RDONLY);
}

static int write_canary(void)
{
	return open("a/canary", O_WRONLY);
}

static int move_between_folders(void)
{
	return rename("a/canary", "b/canary") < 0 ? -1 : rename("b/canary", "a/canary");
}

static void helpers_run_no_programs(void **state)
{
	assert_int_equal(outcome((struct confinement){ CALLS_JAIL }, run_program), 0);
	assert_int_equal(outcome((struct confinement){ CALLS_HELPER }, run_program), ENOSYS);
	assert_int_equal(outcome((struct confinement){ CALLS_NETWORK_HELPER }, run_program), ENOSYS);
}

static void only_the_network_helper_has_a_network(void **state)
{
	assert_int_equal(outcome((struct confinement){ CALLS_HELPER }, open_unix_socket), 0);
	assert_int_equal(outcome((struct confinement){ CALLS_HELPER }, open_internet_socket), ENOSYS);
	assert_int_equal(outcome((struct confinement){ CALLS_NETWORK_HELPER }, open_internet_socket), 0);
}

static void files_are_held_to_the_lists(void **state)
{
	auto_strings struct strings both = { 0 };
	auto_strings struct strings other = { 0 };
	int refusal = landlock_version() >= 2 ? EACCES : 0;

	strings_split(&both, "a b missing", " ");
	strings_add(&other, "b");
	assert_int_equal(outcome((struct confinement){ .writable = &other }, read_canary), refusal);
	assert_int_equal(outcome((struct confinement){ .readable = &both }, read_canary), 0);
	assert_int_equal(outcome((struct confinement){ .readable = &both }, write_canary), refusal);
	assert_int_equal(outcome((struct confinement){ .writable = &both }, write_canary), 0);
	assert_int_equal(outcome((struct confinement){ .writable = &both }, move_between_folders), 0);
}

static int make_canary(void **state)
{
	return !mkdtemp(folder) || chdir(folder) < 0 || mkdir("a", 0700) < 0 || mkdir("b", 0700) < 0 ||
	       write_file(AT_FDCWD, "a/canary", "", 0, false) < 0;
}

static int remove_canary(void **state)
{
	return remove_tree(AT_FDCWD, folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(helpers_run_no_programs),
		cmocka_unit_test(only_the_network_helper_has_a_network),
		cmocka_unit_test(files_are_held_to_the_lists),
	};

	return cmocka_run_group_tests(tests, make_canary, remove_canary);
}
