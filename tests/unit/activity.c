#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <pthread.h>
#include <signal.h>

#include "lib/base/spawn.h"
#include "lib/session/activity.h"

#define TRIES 500
#define PAUSE_US 10000
#define SAME_IN_A_ROW 5

static void *await_rest(void *rests)
{
	uint64_t last = own_activity();
	int same = 0;

	for (int i = 0; i < TRIES && same < SAME_IN_A_ROW; i++) {
		usleep(PAUSE_US);

		const uint64_t now = own_activity();
		same = now == last ? same + 1 : 0;
		last = now;
	}
	*(bool *)rests = same == SAME_IN_A_ROW;
	return NULL;
}

static void *await_work(void *works)
{
	int changes = 0;

	for (int i = 0; i < TRIES && changes < 20; i++) {
		const uint64_t before = own_activity();

		usleep(PAUSE_US);
		changes += own_activity() != before;
	}
	*(bool *)works = changes == 20;
	return NULL;
}

/* Asks from a second thread, as a lease does, while the first only waits. */
static bool ask_beside(const char *script, void *(*question)(void *))
{
	const pid_t shell = spawn_start(
		&(struct spawn){ (const char *[]){ "sh", "-c", script, NULL }, .detached = true });
	bool answer = false;
	pthread_t thread;

	assert_true(shell > 0);
	assert_int_equal(pthread_create(&thread, NULL, question, &answer), 0);
	pthread_join(thread, NULL);
	kill(-shell, SIGKILL);
	process_wait(shell);
	return answer;
}

static void waiting_for_a_program_that_waits_is_no_work(void **state)
{
	assert_true(ask_beside("sleep 100; :", await_rest));
}

static void the_work_of_a_programs_child_counts(void **state)
{
	assert_true(ask_beside("(while :; do :; done); :", await_work));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(waiting_for_a_program_that_waits_is_no_work),
		cmocka_unit_test(the_work_of_a_programs_child_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
