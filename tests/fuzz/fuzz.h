/* A fuzz target is tests/fuzz/NAME.c, with its first inputs in tests/fuzz/seeds/NAME/. scripts/fuzz links it
 * with lib/, tools/git and with the files that it names in lines of the form "// fuzz-sources: FILE...". */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A line "// fuzz-link: -Wl,--wrap=NAME" has the code under test call this in the place of NAME. */
#define WRAPPED(name) __wrap_##name

/* Feeds one input to a parser. Always returns 0; a fault is a crash, a leak, a hang or abort(). */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
