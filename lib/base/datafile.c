#include "lib/base/datafile.h"

#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/io.h"

#define LARGEST_FILE (1024UL * 1024)

static int read_datafile(const char *name, struct buf *out)
{
	auto_free char *path = install_data(name);
	int r = read_file(AT_FDCWD, path, LARGEST_FILE, out);
	if (r >= 0)
		return 0;
	r = fail_errno(r, "cannot read '%s'", path);
	hint("cowl's installation is incomplete");
	/* Callers take -ENOENT for a file of the user's that need not exist. */
	return r == -ENOENT ? -EINVAL : r;
}

int datafile_lines(const char *name, struct strings *out)
{
	auto_buf struct buf text = { 0 };
	int r = read_datafile(name, &text);

	for (char *rest = text.data, *line; r == 0 && (line = strsep(&rest, "\n"));)
		if (*line && *line != '#')
			strings_add(out, line);
	return r;
}

int datafile_words_open(const char *name, struct datafile_words *file)
{
	int r = read_datafile(name, &file->text);

	/* So that a separator follows the last word too. */
	buf_putc(&file->text, '\n');
	file->at = file->text.data;
	return r;
}

void datafile_words_close(struct datafile_words *file)
{
	buf_free(&file->text);
}

static char *take_until(struct datafile_words *file, char *end)
{
	char *start = file->at;

	file->at = end + !!*end;
	*end = '\0';
	return start;
}

const char *datafile_next_word(struct datafile_words *file)
{
	while (*file->at && ((unsigned char)*file->at <= ' ' || *file->at == '#'))
		file->at = *file->at == '#' ? strchrnul(file->at, '\n') : file->at + 1;
	if (!*file->at || *file->at == '[')
		return NULL;

	char *end = file->at;
	while ((unsigned char)*end > ' ')
		end++;
	return take_until(file, end);
}

const char *datafile_next_section(struct datafile_words *file)
{
	while (datafile_next_word(file))
		;
	return *file->at ? take_until(file, strchrnul(file->at, ']')) + 1 : NULL;
}
