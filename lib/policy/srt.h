/* Translates a settings file of Anthropic's sandbox runtime (srt) into rules, for --settings. Where cowl
 * cannot do as the file says, it allows less. srt.c knows the keys, srt_paths.c the file system's lists, and
 * srt_network.c the network's. */
#pragma once

#include "lib/base/error.h"
#include "lib/policy/builder.h"

struct srt_reading {
	struct builder *builder;
	const struct config_document *document;
	struct origin origin;
	/* The file limits connections in a way that cowl has no means for. */
	bool closes_network;
};

static inline int srt_add_rule(struct srt_reading *reading, const char *key, const char *text)
{
	return add_value(reading->builder, &reading->origin, key, text);
}

/* Says that @key, or its @value if that is not NULL, cannot be honoured, and what cowl does @instead. */
static inline void srt_warn(const struct srt_reading *reading, const char *key, const char *value,
			    const char *instead)
{
	notice("warning: %s: cannot honour '%s'%s%s; %s", reading->document->name, key, value ? " for " : "",
	       value ?: "", instead);
}

/* Each takes one item of the list @key. */
int srt_add_path(struct srt_reading *reading, const char *key, const json_t *item);
int srt_add_domain(struct srt_reading *reading, const char *key, const json_t *item);
int srt_add_request_rule(struct srt_reading *reading, const char *key, const json_t *item);

/* Each follows once all lists have been read. */
int srt_finish_paths(struct srt_reading *reading);
void srt_finish_network(struct srt_reading *reading);
