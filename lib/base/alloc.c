#include "lib/base/alloc.h"

int out_of_memory_status = 1;

void out_of_memory(void)
{
	fputs("cowl: out of memory\n", stderr);
	_exit(out_of_memory_status);
}

static void *checked(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *xalloc(size_t size)
{
	return checked(calloc(1, size ? size : 1));
}

void *xresize(void *array, size_t count, size_t size)
{
	return checked(reallocarray(array, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *xvformat(const char *format, va_list arguments)
{
	char *text = NULL;

	if (vasprintf(&text, format, arguments) < 0)
		out_of_memory();
	return text;
}

char *xformat(const char *format, ...)
{
	return xformat_rest(format, format);
}

void *array_grow(void *array_variable, size_t *count, size_t size)
{
	char **array = array_variable;

	/* The capacity is the next power of two, so it need not be stored. */
	if ((*count & (*count - 1)) == 0)
		*array = xresize(*array, *count ? *count * 2 : 1, size);
	return memset(*array + (*count)++ * size, 0, size);
}
