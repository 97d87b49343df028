/* Reads the rules of data/risks, works out which paths each covers on this host, and matches paths for
 * risks.c. */
#pragma once

#include "lib/policy/glob.h"
#include "tools/changes/changes.h"

enum script_place {
	RUNS_ANYWHERE,
	RUNS_IN_PROJECT,
	RUNS_IN_PLACE,
};

/* data/risks says what each field means. A list has no risk, and its name for a reason. */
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
	struct strings lines;
	struct strings includes;
	enum script_place runs;
	/* The files that it covers and that may include others. */
	struct strings includers;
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
int risk_rules_load(const struct changes *changes, const char *hooks, struct risk_rules *rules);
void risk_rules_free(struct risk_rules *rules);

/* Sets @matched[I] for each rule I that covers @path, and returns whether any does. */
bool risk_rules_match(const struct risk_rules *rules, const char *path, bool is_link, bool in_dependencies,
		      bool *matched);
/* Whether a part of the relative @path is on the list @name. */
bool risk_list_has(const struct risk_rules *rules, const char *name, const char *path);
