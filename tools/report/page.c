#include "tools/report/page.h"

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/base/suggestions.h"
#include "tools/ui/terminal.h"

static const char *entity_for(char byte)
{
	static const char signs[] = "<>&\"'";
	static const char *const entities[] = { "&lt;", "&gt;", "&amp;", "&quot;", "&#39;" };
	const char *sign = strchr(signs, byte);

	return sign ? entities[sign - signs] : NULL;
}

/* The one way by which anything from the session gets onto the page. */
static void add_escaped(struct html_page *page, const char *bytes, size_t length, const char *keep)
{
	auto_buf struct buf shown = { 0 };

	escape_into(&shown, bytes, length, keep);
	for (const char *at = buf_text(&shown); *at; at++)
		if (entity_for(*at))
			buf_puts(&page->html, entity_for(*at));
		else
			buf_putc(&page->html, *at);
}

void page_add_text(struct html_page *page, const char *bytes, size_t length)
{
	add_escaped(page, bytes, length, "\t");
}

void page_add_lines(struct html_page *page, const char *text, size_t limit)
{
	const size_t length = utf8_start(text, strnlen(text, limit));

	add_escaped(page, text, length, "\t\n");
	if (text[length])
		buf_puts(&page->html, "…");
}

void page_add(struct html_page *page, const char *markup, ...)
{
	/* A session's name needs no escaping. */
	auto_free char *completed = suggestions_complete(markup);
	va_list arguments;

	va_start(arguments, markup);
	for (markup = completed; *markup; markup++) {
		if (*markup != '%') {
			buf_putc(&page->html, *markup);
		} else if (*++markup == 'z') {
			buf_printf(&page->html, "%zu", va_arg(arguments, size_t));
		} else {
			const char *text = va_arg(arguments, const char *);

			page_add_text(page, text, strlen(text));
		}
	}
	va_end(arguments);
}

void page_add_size(struct html_page *page, struct change_size size)
{
	page_add(page, " <span class=\"size\">");
	if (size.added)
		page_add(page, "<span class=\"new\">+%s</span> ", count_text(size.added).text);
	if (size.removed)
		page_add(page, "<span class=\"old\">−%s</span>", count_text(size.removed).text);
	page_add(page, "</span>");
}

void page_add_kind(struct html_page *page, enum change_kind kind)
{
	static const char *const letters[] = {
		[CHANGE_ADDED] = "A",   [CHANGE_MODIFIED] = "M", [CHANGE_DELETED] = "D",
		[CHANGE_RENAMED] = "R", [CHANGE_MODE] = "M",     [CHANGE_TYPE] = "T",
	};
	const char *name = change_kind_name(kind);

	page_add(page, "<abbr class=\"%s\" title=\"%s\">%s</abbr> ", name, name, letters[kind]);
}

void page_add_time(struct html_page *page, int64_t time, bool with_date)
{
	time_t seconds = time_from_ns(time).tv_sec;
	struct tm parts = { 0 };
	char text[64] = "";

	gmtime_r(&seconds, &parts);
	strftime(text, sizeof(text), with_date ? "%F %R UTC" : "%T", &parts);
	page_add(page, "<span class=\"time\">%s</span>", text);
}
