/* Reads the hook events of Claude Code, Codex and Gemini CLI, which differ in little but their names. The
 * plugin for opencode writes Claude Code's. */
#include <limits.h>

#include "launcher/inside/half_characters.h"
#include "launcher/inside/hook.h"
#include "lib/base/path.h"
#include "lib/edit/marks.h"

static const struct {
	const char *name;
	const char *step;
} steps[] = {
	{ "SessionStart", "start" },
	{ "SessionEnd", "leave" },
	{ "UserPromptSubmit", "prompt" },
	{ "BeforeAgent", "prompt" },
	{ "PreToolUse", "before-tool" },
	{ "BeforeTool", "before-tool" },
	{ "PostToolUse", "after-tool" },
	{ "PostToolUseFailure", "after-tool" },
	{ "AfterTool", "after-tool" },
	{ "Stop", "finish" },
	{ "StopFailure", "finish" },
	{ "Interrupt", "finish" },
	{ "AfterAgent", "finish" },
	{ "PermissionRequest", "wait" },
	{ "PermissionReplied", "go-on" },
	/* The types of the event "Notification". Claude Code says nothing else when its user interrupts it.
	 */
	{ "idle_prompt", "finish" },
	{ "permission_prompt", "wait" },
	{ "elicitation_dialog", "wait" },
	{ "ToolPermission", "wait" },
};

static const char *find_step(const char *name)
{
	for (size_t i = 0; name && i < countof(steps); i++)
		if (streq(steps[i].name, name))
			return steps[i].step;
	return NULL;
}

/* The first of the two keys that holds a text. */
static const char *either(const json_t *object, const char *key, const char *other)
{
	return json_get_string(object, key) ?: json_get_string(object, other);
}

static void set_text(json_t *message, const char *key, const char *text, size_t limit)
{
	if (text)
		json_object_set_new(message, key, json_text(text, strnlen(text, limit)));
}

static void set_tool(json_t *message, const json_t *event)
{
	const json_t *input = json_object_get(event, "tool_input");
	const char *tool = json_get_string(event, "tool_name");
	const char *file = either(input, "file_path", "filePath") ?: json_get_string(input, "notebook_path");
	const char *folder = json_get_string(event, "cwd");
	auto_free char *path = file ? path_absolute(folder && *folder == '/' ? folder : "/", file) : NULL;

	set_text(message, "tool", tool, NAME_MAX);
	set_text(message, "call", json_get_string(event, "tool_use_id"), NAME_MAX);
	set_text(message, "path", path, PATH_MAX);
	/* Codex gives a patch as a command. */
	if (tool && !streq(tool, "apply_patch"))
		set_text(message, "command", json_get_string(input, "command"), TURN_TEXT_READ);
}

/* Gemini CLI may put what hooks said at its start in front of the first prompt. */
static const char *typed_part(const char *prompt)
{
	const char *end =
		prompt && after_prefix(prompt, "<hook_context>") ? strstr(prompt, "</hook_context>") : NULL;

	if (!end)
		return prompt;
	end = strchr(end, '>') + 1;
	return end + strspn(end, "\n");
}

json_t *hook_shorten(struct buf *input, char **ret_name)
{
	if (input->length)
		replace_half_characters(input->data, input->length);

	auto_json json_t *event =
		json_loadb(buf_text(input), input->length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
	const char *name = json_get_string(event, "hook_event_name");
	const char *step = find_step(name) ?: find_step(json_get_string(event, "notification_type"));
	if (!name || !step)
		return NULL;

	json_t *message = json_pack("{ss sb sb}", "hook", step, "resumed",
				    streq(json_get_string(event, "source") ?: "", "resume"), "subagent",
				    json_get_string(event, "agent_id") != NULL);
	set_text(message, "turn", either(event, "prompt_id", "turn_id"), NAME_MAX);
	if (has_suffix(step, "-tool"))
		set_tool(message, event);
	else
		set_text(message, "prompt", typed_part(json_get_string(event, "prompt")), TURN_TEXT_READ);
	*ret_name = xstrdup(name);
	return message;
}
