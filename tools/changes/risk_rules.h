/* The rules of data/risks, and the paths that they cover on this host. */
#pragma once

#include "lib/policy/glob.h"
#include "tools/changes/changes.h"

/* data/risks says what each field means. */
struct risk_rule {
	enum risk risk;
	char *reason;
	struct strings words;
	bool everywhere;
	bool program;
	bool text;
	char *beside;
	struct strings keys;
	struct strings hosts;
	struct strings includes;
};

/* Start it as { 0 }. */
struct risk_rules {
	struct risk_rule *items;
	size_t count;
	/* What the ids in the two sets stand for. */
	struct cover *covers;
	size_t cover_count;
	struct globset *all;
	struct globset *in_dependencies;
};

/* @hooks is the host's core.hooksPath, absolute, or NULL. Describes failure. */
int risk_rules_load(const struct project *project, const char *hooks, struct risk_rules *rules);
void risk_rules_free(struct risk_rules *rules);

/* Sets @matched[I] for each rule I that covers @path, and returns whether any does. */
bool risk_rules_match(const struct risk_rules *rules, const char *path, bool is_link, bool in_dependencies,
		      bool *matched);
