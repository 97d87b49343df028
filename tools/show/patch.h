/* Prints changes as patches that git apply takes, for `cowl diff`. */
#pragma once

#include "tools/changes/texts.h"

struct patch_options {
	unsigned context;
	/* Carries the bytes of binary files too. */
	bool binary;
	/* Shows them as text. */
	bool text;
};

/* Prints nothing for what git cannot record: folders, pipes, and modes but for the executable bit. */
int patch_print(struct changes *changes, const struct change *change, const struct patch_options *options,
		FILE *out);
