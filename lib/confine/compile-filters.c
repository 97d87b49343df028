/* A step of the build: reads calls.txt on standard input and prints the programs of filters.h as C.
 * libseccomp needs longer to compile them than a whole run may take to start. */
#include <linux/filter.h>
#include <linux/net.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "lib/base/cleanup.h"

#define NEW_NAMESPACES                                                                                       \
	(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |           \
	 CLONE_NEWCGROUP)
/* The kernel ignores the upper half of an int argument, so a filter must too. */
#define INT_IS(index, value) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)

struct seccomp_filter {
	const char *name;
	bool is_jail;
	bool has_network;
	bool may_nest;
	bool takes_group;
	scmp_filter_ctx rules;
};

static struct seccomp_filter filters[] = {
	{ "reader" },
	{ "helper" },
	{ "network_helper", .has_network = true },
	{ "jail", .is_jail = true, .has_network = true, .may_nest = true },
	{ "strict_jail", .is_jail = true, .has_network = true },
};

static int first_error;

static void check(int result)
{
	if (result < 0 && !first_error)
		first_error = result;
}

static scmp_filter_ctx start_rules(uint32_t otherwise, bool with_32_bits)
{
	scmp_filter_ctx rules = seccomp_init(otherwise);

	check(seccomp_attr_set(rules, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
	if (with_32_bits && seccomp_arch_native() == SCMP_ARCH_X86_64)
		check(seccomp_arch_add(rules, SCMP_ARCH_X86));
	if (with_32_bits && seccomp_arch_native() == SCMP_ARCH_AARCH64)
		check(seccomp_arch_add(rules, SCMP_ARCH_ARM));
	return rules;
}

static void start_filter(struct seccomp_filter *filter)
{
	/* Not vsock, which leads out of any network namespace, nor the rarely audited others. */
	static const int families[] = { AF_UNIX, AF_INET, AF_INET6, AF_NETLINK };
	extern void __lsan_do_leak_check(void) __attribute__((weak));
	scmp_filter_ctx rules = filter->rules = start_rules(SCMP_ACT_ERRNO(ENOSYS), filter->is_jail);

	/* A search tree instead of a list. */
	check(seccomp_attr_set(rules, SCMP_FLTATR_CTL_OPTIMIZE, 2));
	for (size_t i = 0; i < (filter->has_network ? countof(families) : 1); i++)
		check(seccomp_rule_add(rules, SCMP_ACT_ALLOW, SCMP_SYS(socket), 1, INT_IS(0, families[i])));
	/* It too loads any family's module, and gives working sockets for TIPC. */
	check(seccomp_rule_add(rules, SCMP_ACT_ALLOW, SCMP_SYS(socketpair), 1, INT_IS(0, AF_UNIX)));
	if (!filter->may_nest)
		check(seccomp_rule_add(rules, SCMP_ACT_ALLOW, SCMP_SYS(clone), 1,
				       SCMP_A0(SCMP_CMP_MASKED_EQ, NEW_NAMESPACES, 0)));
	/* In a build with the leak checker, that traces each helper as it ends. */
	if (!filter->is_jail && __lsan_do_leak_check)
		check(seccomp_rule_add(rules, SCMP_ACT_ALLOW, SCMP_SYS(ptrace), 0));
}

static scmp_filter_ctx make_exceptions(void)
{
	scmp_filter_ctx rules = start_rules(SCMP_ACT_ALLOW, true);

	/* Both type into a terminal. */
	check(seccomp_rule_add(rules, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1, INT_IS(1, TIOCSTI)));
	check(seccomp_rule_add(rules, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1, INT_IS(1, TIOCLINUX)));
	/* The user's other groups all appear as "nogroup", which owns the system's files too. rsync and
	 * others would take it for theirs to give to a copy, and fail. So the list is empty. */
	check(seccomp_rule_add(rules, SCMP_ACT_ERRNO(0), SCMP_SYS(getgroups), 0));
	/* These old forms keep the family in memory, where no filter can read it. */
	check(seccomp_rule_add(rules, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(socketcall), 1,
			       INT_IS(0, SYS_SOCKET)));
	check(seccomp_rule_add(rules, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(socketcall), 1,
			       INT_IS(0, SYS_SOCKETPAIR)));
	return rules;
}

static void read_line(char *line)
{
	bool is_heading = *line == '[';

	for (size_t i = 0; is_heading && i < countof(filters); i++)
		filters[i].takes_group = false;
	line[strcspn(line, "#")] = '\0';
	for (const char *word; (word = strsep(&line, "[] \n"));) {
		int call = seccomp_syscall_resolve_name(word);

		for (struct seccomp_filter *filter = filters; filter < filters + countof(filters); filter++)
			if (is_heading)
				filter->takes_group |= streq(word, filter->name);
			else if (filter->takes_group && call != __NR_SCMP_ERROR)
				check(seccomp_rule_add(filter->rules, SCMP_ACT_ALLOW, call, 0));
	}
}

static void print_program(const char *name, scmp_filter_ctx rules)
{
	auto_close int fd = memfd_create(name, 0);
	struct sock_filter step;
	size_t count = 0;

	check(seccomp_export_bpf(rules, fd));
	seccomp_release(rules);
	printf("\nstatic struct sock_filter %s[] = {\n", name);
	for (; pread(fd, &step, sizeof(step), count * sizeof(step)) == sizeof(step); count++)
		printf("\t{ %#x, %u, %u, %#x },\n", step.code, step.jt, step.jf, step.k);
	printf("};\nconst struct sock_fprog filter_%s = { %zu, %s };\n", name, count, name);
}

int main(void)
{
	char line[256];

	for (size_t i = 0; i < countof(filters); i++)
		start_filter(&filters[i]);
	while (fgets(line, sizeof(line), stdin))
		read_line(line);

	puts("/* Made by compile-filters from calls.txt. */\n#include \"lib/confine/filters.h\"");
	for (size_t i = 0; i < countof(filters); i++)
		print_program(filters[i].name, filters[i].rules);
	print_program("exceptions", make_exceptions());
	check(or_errno(fflush(stdout)));
	if (first_error)
		fprintf(stderr, "compile-filters: %s\n", strerror(-first_error));
	return first_error != 0;
}
