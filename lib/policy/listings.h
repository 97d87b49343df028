/* The entries of folders in the home, each read once. The built-in lists name hundreds of places, of which
 * few exist, and a listing answers for all of them at the price of one. */
#pragma once

#include "lib/base/hash.h"
#include "lib/base/strings.h"

struct home_listing {
	char *folder;
	struct strings names;
	/* The d_type of each name. */
	unsigned char *types;
	/* False if the folder is very large or could not be read. */
	bool complete;
	UT_hash_handle hh;
};

/* Start *@listings as NULL. Unless @may_be_mount, a mount point is left unread: it could be a dead one. */
const struct home_listing *listing_of(struct home_listing **listings, const char *folder, bool may_be_mount);
/* The d_type of @path, or DT_WHT if there is nothing. DT_UNKNOWN if it is not below @home or may lie behind a
 * link, so that the disk must be asked. */
unsigned char listed_type(struct home_listing **listings, const char *home, const char *path);
void listings_free(struct home_listing **listings);
