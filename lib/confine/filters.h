/* The seccomp programs, which compile-filters makes from calls.txt. */
#pragma once

#include <linux/filter.h>

extern const struct sock_fprog filter_reader;
extern const struct sock_fprog filter_helper;
extern const struct sock_fprog filter_network_helper;
extern const struct sock_fprog filter_jail;
extern const struct sock_fprog filter_strict_jail;
