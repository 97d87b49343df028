/* Allocation that cannot return NULL. Without memory the program ends with a message, which the store
 * survives like any kill. Bound what hostile input may ask for before calling these. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "lib/base/cleanup.h"

#define never_null __attribute__((returns_nonnull, warn_unused_result))

/* The status to end with when memory runs out. The default is 1. */
extern int out_of_memory_status;
_Noreturn void out_of_memory(void);

/* Zeroed memory. */
never_null void *xalloc(size_t size);
never_null void *xresize(void *array, size_t count, size_t size);
never_null char *xstrdup(const char *text);
never_null char *xstrndup(const char *text, size_t length);
never_null char *xformat(const char *format, ...) printf_like(1);
never_null char *xvformat(const char *format, va_list arguments);
/* In a function whose "..." follows the parameter @last: those arguments, put into @format. */
#define xformat_rest(last, format)                                                                           \
	({                                                                                                   \
		va_list rest_;                                                                               \
		va_start(rest_, last);                                                                       \
		char *text_ = xvformat(format, rest_);                                                       \
		va_end(rest_);                                                                               \
		text_;                                                                                       \
	})

static inline char *xstrdup_or_null(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

/* Adds one zeroed element to an array that only ever grew this way, and returns a pointer to it. */
#define array_push(array, count) ((__typeof__(array))array_grow(&(array), &(count), sizeof(*(array))))
never_null void *array_grow(void *array_variable, size_t *count, size_t size);
