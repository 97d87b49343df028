#include "fs/procs/proc_files.h"

#include <sys/param.h>

#include "lib/base/clock.h"
#include "lib/base/io.h"

/* More of a command line than this is cut off. */
#define COMMAND_LINE_LIMIT (16 * 1024)
/* PF_FORKNOEXEC, which proc(5) leaves to the kernel's source. */
#define FLAG_FORKED 0x40

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	FIELD_STATE = 3,
	FIELD_PARENT = 4,
	FIELD_FLAGS = 9,
	FIELD_STARTED = 22,
	FIELD_CODE = 26,
	FIELD_STACK = 28,
	FIELD_ARGUMENTS = 48,
};

static ssize_t read_entry(pid_t pid, const char *name, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);

	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
	if (length < 0)
		return last_error();
	text[length] = '\0';
	return length;
}

pid_t process_of_thread(pid_t tid)
{
	char text[512];

	/* Most threads are their process, which this tells without the cost of a status file. */
	if (tgkill(tid, tid, 0) == 0)
		return tid;

	ssize_t length = read_entry(tid, "status", text, sizeof(text));
	const char *line = length < 0 ? NULL : strstr(text, "\nTgid:");
	return line ? (pid_t)strtol(line + 6, NULL, 10) : -ESRCH;
}

int process_read(pid_t pid, struct process *ret)
{
	uint64_t fields[FIELD_ARGUMENTS + 1] = { 0 };
	char text[2048];

	/* The name comes first and may hold anything, brackets too. */
	ssize_t length = read_entry(pid, "stat", text, sizeof(text));
	char *at = length < 0 ? NULL : strrchr(text, ')');
	if (!at || strlen(at) < 4)
		return -ESRCH;
	at += 3;
	for (size_t field = FIELD_STATE + 1; field < countof(fields); field++)
		fields[field] = strtoull(at, &at, 10);
	*ret = (struct process){
		.pid = pid,
		.parent = (pid_t)fields[FIELD_PARENT],
		.started = fields[FIELD_STARTED],
		.image = fields[FIELD_STACK] ^ fields[FIELD_CODE] * 31 ^ fields[FIELD_ARGUMENTS] * 1021,
		.forked = fields[FIELD_FLAGS] & FLAG_FORKED,
	};
	return 0;
}

void process_read_command(struct process *process)
{
	auto_free char *text = xresize(NULL, COMMAND_LINE_LIMIT, 1);
	auto_free char *link = xformat("/proc/%d/cwd", process->pid);
	ssize_t length = read_entry(process->pid, "cmdline", text, COMMAND_LINE_LIMIT);

	/* A program that sets its own title pads it with NULs. */
	while (length > 1 && !text[length - 1] && !text[length - 2])
		length--;
	for (ssize_t at = 0; at < length; at += (ssize_t)strlen(text + at) + 1)
		strings_add(&process->argv, text + at);
	if (read_link(AT_FDCWD, link, &process->cwd) < 0 || *process->cwd != '/')
		free(take(process->cwd));
}

void process_free(struct process *process)
{
	strings_free(&process->argv);
	free(take(process->cwd));
}

int64_t process_start_time(const struct process *process)
{
	int64_t age =
		clock_ns(CLOCK_BOOTTIME) - (int64_t)process->started * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));

	return clock_ns(CLOCK_REALTIME) - MAX(age, 0);
}
