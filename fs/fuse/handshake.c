#include "fs/fuse/handshake.h"

#include <unistd.h>

#include "lib/base/io.h"

/* Linux 5.15 and libfuse 3.14 both speak it. */
#define PROTOCOL_MINOR 31
#define BACKGROUND_LIMIT 64
/* Not ATOMIC_O_TRUNC, which needs OPEN; nor AUTO_INVAL_DATA, which drops a file's pages after each of the
 * jail's own writes; nor the writeback cache, whose writes come with no author.
 * With KILLPRIV_V2 the daemon drops setuid bits, and the kernel does not ask for capabilities at every write.
 */
#define WANTED                                                                                               \
	(FUSE_ASYNC_READ | FUSE_BIG_WRITES | FUSE_MAX_PAGES | FUSE_DO_READDIRPLUS | FUSE_PARALLEL_DIROPS |   \
	 FUSE_CACHE_SYMLINKS | FUSE_HANDLE_KILLPRIV_V2)

void answer_handshake(int fd, const struct fuse_in_header *header)
{
	const struct fuse_init_in *offer = (const struct fuse_init_in *)(header + 1);
	const struct {
		struct fuse_out_header header;
		struct fuse_init_out terms;
	} answer = {
		{ .len = sizeof(answer), .unique = header->unique },
		{
			.major = FUSE_KERNEL_VERSION,
			.minor = PROTOCOL_MINOR,
			.max_readahead = offer->max_readahead,
			.flags = offer->flags & WANTED,
			.max_background = BACKGROUND_LIMIT,
			.congestion_threshold = BACKGROUND_LIMIT * 3 / 4,
			.max_write = WRITE_BYTES_LIMIT,
			.time_gran = 1,
			.max_pages = WRITE_BYTES_LIMIT / getpagesize(),
		},
	};

	/* It fails only if the mount has gone. */
	write_all(fd, &answer, sizeof(answer));
}
