/* A throwaway home, project and session with the daemon's tree open on them, and no mount. The test's thread
 * holds the tree's lock, as a request's would. Paths are relative to the project. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "fs/tree/tree.h"

/* The tree asks the kernel to forget nodes once it has more than this. */
#define FIXTURE_NODES_KEPT 100

extern struct project project;
extern struct session *session;
extern struct tree *tree;

/* The session hides *.secret, protects "protected" and shares the folder "shared". */
int fixture_set_up(void **state);
int fixture_tear_down(void **state);
#define fixture_test(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, fixture_tear_down)
/* Ends the run and starts another. */
void fixture_restart(void);

/* These results last until the test ends. */
const char *absolute(const char *path);
const char *until_test_ends(char *text);
/* Makes the folders above it too. */
void host_write(const char *path, const char *text);

/* What a program in the jail would do. Each returns 0 or -errno. */
int jail_find(const char *path, struct node **ret);
int jail_make(const char *path, mode_t mode);
/* Makes the file if need be, and replaces what it holds. */
int jail_write(const char *path, const char *text);
int jail_remove(const char *path);
int jail_rename(const char *from, const char *to);
int jail_link(const char *from, const char *to);
/* All below @folder, sorted, as "file=text folder/ folder/file=text". */
const char *jail_contents(const char *folder);
/* Commits, and gives the point that is now. */
int64_t jail_point(void);
