/* A fuzz target is tests/fuzz/NAME.c, with its first inputs in tests/fuzz/seeds/NAME/. scripts/fuzz links it
 * with lib/ and with the files that it names in lines of the form "// fuzz-sources: FILE...". */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Feeds one input to a parser. Always returns 0; a fault is a crash, a leak, a hang or abort(). */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
