#include "tools/changes/trial.h"

#include "lib/base/install.h"
#include "lib/base/spawn.h"
#include "lib/edit/fork.h"
#include "tools/changes/edit_steps.h"

int trial_begin(struct store *store, int64_t point, struct trial *trial)
{
	int r = throwaway_begin(store_session(store), &trial->copy);

	if (r == 0)
		r = store_fork(store, trial->copy.session) ?: store_open(trial->copy.session, &trial->store);
	return r ?: edit_begin_unlisted(trial->store, &trial->edit) ?: edit_rollback(trial->edit, point, &trial->pruned);
}

int trial_run(struct trial *trial, char *const *words, const char *folder, bool is_silent)
{
	auto_free char *program = install_program("cowl");
	auto_free const char **argv = NULL;
	const char *const start[] = { "cowl", "exec", "-s", trial->copy.session->name, "--" };
	const int output = is_silent ? SPAWN_NULL : STDERR_FILENO;
	size_t count = 0;

	int r = edit_commit(trial->edit);
	if (r < 0)
		return r;
	edit_end(&trial->edit);
	store_close(&trial->store);
	session_unlock(trial->copy.session);

	for (size_t i = 0; i < countof(start); i++)
		*array_push(argv, count) = start[i];
	do
		*array_push(argv, count) = *words;
	while (*words++);
	fflush(stdout);
	r = spawn_run(
		&(struct spawn){ argv, program, .folder = folder, SPAWN_FDS(SPAWN_NULL, output, output) });
	return r < 0 ? process_missing(r, program) : r;
}

void trial_end(struct trial *trial)
{
	edit_end(&trial->edit);
	store_close(&trial->store);
	throwaway_end(&trial->copy);
}
