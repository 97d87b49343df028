/* Scope owns resources: these attributes release a variable when it goes out of scope. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* clang 14 takes a variable that is there only for its release to be unused. */
#define auto_with(release) __attribute__((cleanup(release), unused))
#define auto_free auto_with(free_pointer)
#define auto_close auto_with(close_fd)
#define auto_closedir auto_with(close_dir)
#define auto_fclose auto_with(close_file)
#define printf_like(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))

#define countof(array) (sizeof(array) / sizeof((array)[0]))

/* Moves a pointer out of a variable, so that its clean-up does nothing. */
#define take(pointer) ((__typeof__(pointer))take_pointer(&(pointer)))

static inline void *take_pointer(void *variable)
{
	void *value = *(void **)variable;

	*(void **)variable = NULL;
	return value;
}

static inline int take_fd(int *fd)
{
	int value = *fd;

	*fd = -EBADF;
	return value;
}

static inline void free_pointer(void *variable)
{
	free(take_pointer(variable));
}

/* Any negative value means "no descriptor", so a variable may hold a -errno. Keeps errno. */
static inline void close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(take_fd(fd));
	errno = saved;
}

static inline void close_dir(DIR **dir)
{
	if (*dir)
		closedir(take(*dir));
}

static inline void close_file(FILE **file)
{
	if (*file)
		fclose(take(*file));
}

/* The failure that errno holds, as a result that is certain to be negative. */
static inline int last_error(void)
{
	const int error = -errno;

	return error < 0 ? error : -EIO;
}

/* A system call's result in this project's form: the value, or -errno. */
static inline int or_errno(int result)
{
	return result < 0 ? last_error() : result;
}

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* What follows @prefix in @text, or NULL if it does not start so. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static inline bool has_suffix(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t tail = strlen(suffix);

	return length >= tail && streq(text + length - tail, suffix);
}
