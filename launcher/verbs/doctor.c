/* `cowl doctor` takes each step of a run for real, and says what to do about one that fails. */
#include <fcntl.h>
#include <sys/utsname.h>

#include "launcher/jail/limits.h"
#include "launcher/jail/namespaces.h"
#include "launcher/verbs/verbs.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/install.h"
#include "lib/base/json_values.h"
#include "lib/base/process.h"
#include "lib/base/wire.h"
#include "lib/confine/confine.h"
#include "lib/edit/check.h"
#include "lib/policy/policy.h"
#include "lib/session/daemon.h"

struct doctor {
	const struct project *project;
	json_t *checks;
	bool failed;
};

static int check_kernel(const struct project *project)
{
	struct utsname system;

	if (uname(&system) == 0 && strverscmp(system.release, "5.15") >= 0)
		return 0;

	int r = fail(-ENOSYS, "this is Linux %s", system.release);
	hint("cowl needs Linux 5.15 or later");
	return r;
}

static int check_programs(const struct project *project)
{
	static const char *const names[] = { "cowl-fs", "cowl-gate", "cowl-review" };

	for (size_t i = 0; i < countof(names); i++) {
		auto_free char *path = install_program(names[i]);

		if (access(path, X_OK) < 0)
			return process_missing(last_error(), path);
	}
	return 0;
}

static int check_state(const struct project *project)
{
	auto_close int fd = project_open_state(project);

	return fd < 0 ? fd : 0;
}

static int check_configuration(const struct project *project)
{
	auto_json json_t *policy = NULL;

	return policy_build(project, NULL, &policy);
}

/* Runs @check in a child, since what it does to a process cannot be undone. */
static int in_child(int (*check)(const struct project *), const struct project *project)
{
	int wire[2];
	if (wire_pair(wire) < 0)
		return fail_errno(last_error(), "cannot make a socket");

	auto_close int own_fd = wire[0];
	pid_t child = fork();
	if (child == 0) {
		int r = check(project);

		_exit(wire_reply(wire[1], r, json_object()) < 0);
	}

	int r = child < 0 ? fail_errno(last_error(), "cannot start a process") : 0;
	close(wire[1]);
	if (r < 0)
		return r;
	r = wire_receive_reply(own_fd, NULL);
	int status = process_wait(child);
	return r == -EPIPE ? fail(r, "the attempt ended with status %d", status) : r;
}

static int check_namespaces(const struct project *project)
{
	return namespaces_enter(true);
}

static int check_device(const struct project *project)
{
	auto_close int fd = namespaces_open_fuse();

	return fd < 0 ? fd : 0;
}

static int check_fuse_mount(const struct project *project)
{
	int device_fd;
	int mount_fd;
	int r = namespaces_enter(false);

	return r < 0 ? r : namespaces_mount_fuse(&device_fd, &mount_fd);
}

static int mount_proc(const struct project *project)
{
	auto_close int fd = namespaces_mount_proc();

	return fd < 0 ? fd : 0;
}

static int check_proc(const struct project *project)
{
	int r = namespaces_enter(false);

	return r < 0 ? r : in_child(mount_proc, project);
}

static int check_seccomp(const struct project *project)
{
	int r = confine(&(struct confinement){ CALLS_JAIL });

	if (r < 0)
		hint("cowl needs a kernel built with CONFIG_SECCOMP_FILTER");
	return r;
}

static int check_whole_run(const struct project *project)
{
	int r = process_run((const char *[]){ "cowl", "run", "--rm", "-q", "--", "true", NULL });

	return r > 0 ? fail(-EIO, "'cowl run --rm true' ended with status %d", r) : r;
}

static int check_landlock(const struct project *project)
{
	int version = landlock_version();

	if (version >= 6)
		return confine(&(struct confinement){ .scoped = true });

	int r = fail(-ENOTSUP, "the kernel has %s",
		     version >= 2
			     ? "no scopes, so under '--net host' the host's abstract sockets are in reach"
			     : "no usable Landlock, so cowl's helpers and 'strict' lack a second fence");
	hint("Linux 6.12 has all of it; 'landlock' must be in /sys/kernel/security/lsm");
	return r;
}

static int check_cgroup(const struct project *project)
{
	return limits_check_memory();
}

/* What a step gives to later ones, which are skipped if it fails. */
enum {
	NAMESPACES = 1,
	DEVICE = 2,
	REST = 4
};

static const struct doctor_step {
	const char *name;
	int (*check)(const struct project *project);
	unsigned needs;
	/* 0 if cowl runs without it. */
	unsigned gives;
} steps[] = {
	{ "kernel", check_kernel, .gives = REST },
	{ "cowl's programs", check_programs, .gives = REST },
	{ "state folder", check_state, .gives = REST },
	{ "configuration", check_configuration, .gives = REST },
	{ "user namespaces", check_namespaces, .gives = NAMESPACES },
	{ "/dev/fuse", check_device, .gives = DEVICE },
	{ "FUSE mount", check_fuse_mount, NAMESPACES | DEVICE, REST },
	{ "/proc mount", check_proc, NAMESPACES, REST },
	{ "seccomp", check_seccomp, .gives = REST },
	{ "a whole run", check_whole_run, NAMESPACES | DEVICE | REST, REST },
	{ "Landlock", check_landlock },
	{ "cgroup limits", check_cgroup },
};

/* Takes the description of @error, if that is one. */
static void record(struct doctor *doctor, const char *name, const char *result, int error)
{
	auto_strings struct strings lines = { 0 };

	strings_split(&lines, error < 0 ? error_hints() : "", "\n");
	json_array_append_new(doctor->checks,
			      json_pack("{so ss so so}", "name", json_text_or_null(name), "result", result,
					"message",
					error < 0 ? json_text_or_null(error_message(error)) : json_null(),
					"hints", json_list(&lines, json_text_or_null)));
	doctor->failed |= streq(result, "failed");
	error_clear();
}

static void check_machine(struct doctor *doctor)
{
	unsigned lacking = 0;

	for (const struct doctor_step *step = steps; step < steps + countof(steps); step++) {
		if (step->needs & lacking) {
			record(doctor, step->name, "skipped", 0);
			continue;
		}

		int r = in_child(step->check, doctor->project);
		if (r < 0)
			lacking |= step->gives;
		record(doctor, step->name, r == 0 ? "ok" : step->gives ? "failed" : "absent", r);
	}
}

static int check_store(struct session *session)
{
	auto_strings struct strings faults = { 0 };
	int r = store_check(session, &faults);

	if (r < 0 || !faults.count)
		return r;
	r = faults.count == 1 ? fail(-EUCLEAN, "%s", faults.items[0])
			      : fail(-EUCLEAN, "%s (and %zu more faults)", faults.items[0], faults.count - 1);
	hint("'cowl doctor --repair -s %s' saves what can be saved, and keeps the damaged database",
	     session->name);
	return r;
}

static int repair_store(struct session *session)
{
	auto_strings struct strings notes = { 0 };
	int r = session_lock(session);

	if (r == 0)
		r = store_repair(session, &notes);
	strings_foreach(note, &notes)
		notice("%s: %s", session->name, *note);
	return r < 0 ? r : check_store(session);
}

/* Marking a point takes the daemon's lock, its commits and the kernel's caches to be in working order. */
static int check_daemon(const struct session *session)
{
	int r = daemon_call(session, json_pack("{ss}", "op", "now"), NULL);

	return r == -ESRCH ? 0 : r;
}

static void check_session(struct doctor *doctor, const char *name, bool repair)
{
	auto_session struct session *session = NULL;
	auto_free char *title = xformat("session '%s'", name);
	int r = session_open(doctor->project, name, &session);

	if (r == 0)
		r = check_store(session) ?: check_daemon(session);

	bool repairs = repair && r == -EUCLEAN;
	if (repairs)
		r = repair_store(session);
	record(doctor, title, r < 0 ? "failed" : repairs ? "repaired" : "ok", r);
}

static void check_sessions(struct doctor *doctor, const struct args *args)
{
	auto_strings struct strings names = { 0 };

	args_values(args, "session", &names);
	int r = names.count ? 0 : session_list(doctor->project, &names);
	if (r < 0)
		record(doctor, "sessions", "failed", r);
	strings_foreach(name, &names)
		check_session(doctor, *name, args_has(args, "repair"));
}

static void print_check(const json_t *check)
{
	const char *message = json_get_string(check, "message");
	const json_t *hints = json_object_get(check, "hints");
	auto_free char *name = escape_line(json_get_string(check, "name"));
	auto_free char *reason = escape_line(message ? message : "");

	printf("%-8s %s%s%s\n", json_get_string(check, "result"), name, message ? ": " : "", reason);
	for (size_t i = 0; i < json_array_size(hints); i++)
		printf("%-8s hint: %s\n", "", json_string_value(json_array_get(hints, i)));
}

static int examine(const struct args *args)
{
	auto_project struct project project = { 0 };
	int r = project_find(&project);
	if (r < 0)
		return r;

	auto_json json_t *checks = json_array();
	struct doctor doctor = { &project, checks };
	check_machine(&doctor);
	check_sessions(&doctor, args);

	auto_json json_t *report = json_pack("{sb sO}", "ok", !doctor.failed, "checks", checks);
	if (args_has(args, "json"))
		json_print_line(stdout, report);
	for (size_t i = 0; !args_has(args, "json") && i < json_array_size(checks); i++)
		print_check(json_array_get(checks, i));
	return doctor.failed ? EXIT_FAILED : EXIT_DONE;
}

const struct verb doctor_verb = {
	.name = "doctor",
	.summary = "Try each step of a run, check the project's sessions, and say how to mend what fails",
	.options =
		(const struct option_spec[]){
			{ "session", 's', "NAME...", "Check only this session; may be repeated" },
			{ "repair", 0, NULL, "Rebuild damaged sessions from what is left" },
			OPTION_JSON,
			{ 0 } },
	.run = examine,
};
