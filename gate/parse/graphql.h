/* Tells what a GraphQL request would change, so that writes.c can let mere queries through. */
#pragma once

#include "lib/base/strings.h"

/* Adds to @out the field of each mutation or subscription in the JSON request @body, be it the operation that
 * is to run or not. -EBADMSG if anything in it is not understood. */
int graphql_list_mutations(const char *body, size_t length, struct strings *out);
