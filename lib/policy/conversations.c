#include "lib/policy/conversations.h"

#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/base/path.h"

#define CONVERSATION_HEAD_BYTES 8192

bool is_conversation_of(const char *path, const char *project)
{
	auto_close int fd = open_without_links(path, O_RDONLY | O_NONBLOCK);
	char head[CONVERSATION_HEAD_BYTES + 1] = "";
	ssize_t length = fd < 0 ? fd : pread_all(fd, head, CONVERSATION_HEAD_BYTES, 0);
	if (length <= 0)
		return length == 0 || length == -ENOENT;

	char *line = strstr(head, "\ncwd: ");
	if (line) {
		line += strlen("\ncwd: ");
		line += strspn(line, "\"'");
		line[strcspn(line, "\"'\r\n")] = '\0';
		return path_below(line, project);
	}

	const char *key = strstr(head, "\"cwd\":");
	auto_json json_t *cwd =
		key ? json_loads(key + strlen("\"cwd\":"), JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL)
		    : NULL;
	return json_is_string(cwd) && path_below(json_string_value(cwd), project);
}
