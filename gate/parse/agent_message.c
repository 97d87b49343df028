#include "gate/parse/agent_message.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

int agent_parse_request(const void *message, size_t length, struct reader *ret_key)
{
	struct reader reader = { message, length };
	uint32_t type = read_number(&reader, 1);

	if (type == AGENT_SIGN) {
		*ret_key = read_counted(&reader, 4);
		/* The data and the flags. */
		read_counted(&reader, 4);
		read_number(&reader, 4);
	}
	return (type == AGENT_LIST || type == AGENT_SIGN) && !reader.failed && !reader.left ? (int)type
											    : -EPERM;
}

char *agent_find_comment(const void *message, size_t length, struct reader key)
{
	struct reader reader = { message, length };

	if (read_number(&reader, 1) != AGENT_KEYS)
		return NULL;

	for (uint32_t count = read_number(&reader, 4); count && !reader.failed; count--) {
		struct reader listed = read_counted(&reader, 4);
		struct reader comment = read_counted(&reader, 4);

		if (!reader.failed && listed.left == key.left && memcmp(listed.at, key.at, key.left) == 0)
			return xstrndup((const char *)comment.at, comment.left);
	}
	return NULL;
}

char *agent_fingerprint(struct reader key)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	char text[2 * SHA256_DIGEST_LENGTH];

	if (!SHA256(key.at, key.left, digest))
		out_of_memory();
	EVP_EncodeBlock((unsigned char *)text, digest, sizeof(digest));
	return xformat("SHA256:%.*s", (int)strcspn(text, "="), text);
}
