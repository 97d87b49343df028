/* A step of the build: reads calls.txt on standard input and prints the programs of filters.h as C.
 * libseccomp needs longer to compile them than a whole run may take to start. */
#include <linux/filter.h>
#include <linux/net.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "lib/base/cleanup.h"

#define NEW_NAMESPACES                                                                                       \
	(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |           \
	 CLONE_NEWCGROUP)
/* The kernel ignores the upper half of an int argument, so a filter must too. */
#define INT_IS(index, value) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)
#define RANGED_NUMBERS 1024

struct seccomp_filter {
	const char *name;
	bool is_jail;
	bool has_network;
	bool may_nest;
	bool takes_group;
	scmp_filter_ctx rules;
	/* The calls that are allowed with any arguments: the native ones, and those of 32-bit programs. */
	bool allowed[2][RANGED_NUMBERS];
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

/* 0 if this processor has no such second set of calls. */
static uint32_t architecture(bool is_32_bits)
{
	const uint32_t native = seccomp_arch_native();

	if (!is_32_bits)
		return native;
	return native == SCMP_ARCH_X86_64 ? SCMP_ARCH_X86 : native == SCMP_ARCH_AARCH64 ? SCMP_ARCH_ARM : 0;
}

static scmp_filter_ctx start_rules(uint32_t otherwise, bool with_32_bits)
{
	scmp_filter_ctx rules = seccomp_init(otherwise);

	check(seccomp_attr_set(rules, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
	if (with_32_bits && architecture(true))
		check(seccomp_arch_add(rules, architecture(true)));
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

/* Refuses particular uses of calls that are otherwise allowed. */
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

static void allow(struct seccomp_filter *filter, const char *name)
{
	for (int i = 0; i <= (filter->is_jail && architecture(true)); i++) {
		const int number = seccomp_syscall_resolve_name_arch(architecture(i), name);

		if (number >= 0 && number < RANGED_NUMBERS)
			filter->allowed[i][number] = true;
		/* One that is absent here has a number from afs_syscall's down. The others are ARM's private
		 * calls, or share a number, as those of socketcall() do. */
		else if (number != __NR_SCMP_ERROR && number > __PNR_afs_syscall)
			check(seccomp_rule_add(filter->rules, SCMP_ACT_ALLOW,
					       seccomp_syscall_resolve_name(name), 0));
	}
}

static void read_line(char *line)
{
	bool is_heading = *line == '[';

	for (size_t i = 0; is_heading && i < countof(filters); i++)
		filters[i].takes_group = false;
	line[strcspn(line, "#")] = '\0';
	for (const char *word; (word = strsep(&line, "[] \n"));)
		for (struct seccomp_filter *filter = filters; filter < filters + countof(filters); filter++)
			if (is_heading)
				filter->takes_group |= streq(word, filter->name);
			else if (filter->takes_group)
				allow(filter, word);
}

static void print_step(struct sock_filter step)
{
	printf("\t{ %#x, %u, %u, %#x },\n", step.code, step.jt, step.jf, step.k);
}

/* Prints a binary search among @edges from @first to before @end, one step for each. An allowed range starts
 * at each even edge. Its numbers jump to the step behind the whole search, which is @rest steps behind this
 * part, and all others to the step after that. */
static void print_search(const uint32_t *edges, int first, int end, int rest)
{
	if (first == end)
		return;

	const int middle = (first + end) / 2, below = middle - first, above = end - middle - 1;
	const int out = below + above + rest;

	print_step((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, edges[middle],
						above ? below : out + middle % 2,
						below ? 0 : out + (middle + 1) % 2));
	print_search(edges, first, middle, rest + above);
	print_search(edges, middle + 1, end, rest);
}

/* libseccomp spends a step or two on each call, and the kernel would take a millisecond to load that. So the
 * plain ones are allowed by ranges of numbers, ahead of its program. */
static void print_ranges(uint32_t arch, const bool *allowed)
{
	uint32_t edges[RANGED_NUMBERS + 1];
	int count = 0;

	for (uint32_t number = 0; number <= RANGED_NUMBERS; number++)
		if ((number < RANGED_NUMBERS && allowed[number]) != count % 2)
			edges[count++] = number;
	if (!count)
		return;
	check(count + 2 > UINT8_MAX ? -E2BIG : 0);
	print_step(
		(struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)));
	print_step((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, arch, 0, count + 2));
	print_step((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)));
	print_search(edges, 0, count, 0);
	print_step((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
}

/* With @goes_on, what @rules allow is left to the steps behind them. */
static void print_rules(scmp_filter_ctx rules, bool goes_on)
{
	auto_close int fd = memfd_create("rules", 0);
	struct sock_filter step;

	check(seccomp_export_bpf(rules, fd));
	seccomp_release(rules);

	off_t rest = lseek(fd, 0, SEEK_CUR) / (off_t)sizeof(step);
	check(lseek(fd, 0, SEEK_SET) == 0 && rest > 0 ? 0 : -EIO);
	while (rest-- > 0) {
		check(read(fd, &step, sizeof(step)) == sizeof(step) ? 0 : -EIO);
		if (goes_on && step.code == (BPF_RET | BPF_K) && step.k == SECCOMP_RET_ALLOW)
			step = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, rest);
		print_step(step);
	}
}

static void print_program(const struct seccomp_filter *filter)
{
	printf("\nstatic struct sock_filter %s[] = {\n", filter->name);
	print_rules(make_exceptions(), true);
	print_ranges(architecture(false), filter->allowed[0]);
	print_ranges(architecture(true), filter->allowed[1]);
	print_rules(filter->rules, false);
	printf("};\nconst struct sock_fprog filter_%1$s = { sizeof(%1$s) / sizeof(*%1$s), %1$s };\n",
	       filter->name);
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
		print_program(&filters[i]);
	check(or_errno(fflush(stdout)));
	if (first_error)
		fprintf(stderr, "compile-filters: %s\n", strerror(-first_error));
	return first_error != 0;
}
