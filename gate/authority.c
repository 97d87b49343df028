#include "gate/authority.h"

#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include "lib/base/base64.h"
#include "lib/base/error.h"
#include "lib/net/certificates.h"
#include "lib/policy/hosts.h"

#define DAY_SECONDS (24L * 60 * 60)
#define VALID_DAYS 365

static const unsigned char http1_only[] = "\x08http/1.1";
static char http2[] = "\x02h2";

static EVP_PKEY *authority_key, *server_key;
static X509 *authority;
static SSL_CTX *serving, *connecting;
/* Parsed at the first connection, since that takes longer than all the rest of a run's start. */
static struct certificates trusted;
/* The latest host's, since connections come in runs. */
static X509 *last_certificate;
static char last_host[HOST_NAME_SIZE];

static bool add_extension(X509 *certificate, X509 *issuer, int id, const char *value)
{
	X509V3_CTX context = { 0 };

	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);

	X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, id, value);
	bool added = extension && X509_add_ext(certificate, extension, -1);
	X509_EXTENSION_free(extension);
	return added;
}

static bool describe_subject(X509 *certificate, X509 *issuer, const char *host)
{
	if (!host)
		return add_extension(certificate, issuer, NID_basic_constraints,
				     "critical,CA:TRUE,pathlen:0") &&
		       add_extension(certificate, issuer, NID_key_usage, "critical,keyCertSign,cRLSign");

	auto_free char *name = xformat("%s:%s", host_is_address(host) ? "IP" : "DNS", host);
	return add_extension(certificate, issuer, NID_subject_alt_name, name) &&
	       add_extension(certificate, issuer, NID_key_usage, "critical,digitalSignature") &&
	       add_extension(certificate, issuer, NID_ext_key_usage, "serverAuth") &&
	       add_extension(certificate, issuer, NID_authority_key_identifier, "keyid");
}

/* With @host NULL, the authority's own. */
static X509 *make_certificate(const char *host)
{
	const char *title = host ? "cowl gate" : "cowl authority for one run";
	X509 *certificate = X509_new();
	X509 *issuer = host ? authority : certificate;
	uint64_t serial = 0;

	if (certificate && RAND_bytes((unsigned char *)&serial, sizeof(serial)) == 1 &&
	    X509_set_version(certificate, X509_VERSION_3) &&
	    ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
	    X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY_SECONDS) &&
	    X509_gmtime_adj(X509_getm_notAfter(certificate), VALID_DAYS * DAY_SECONDS) &&
	    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
				       (const unsigned char *)title, -1, -1, 0) &&
	    X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
	    X509_set_pubkey(certificate, host ? server_key : authority_key) &&
	    add_extension(certificate, issuer, NID_subject_key_identifier, "hash") &&
	    describe_subject(certificate, issuer, host) &&
	    X509_sign(certificate, authority_key, EVP_sha256()))
		return certificate;
	X509_free(certificate);
	return NULL;
}

int authority_load_trust(void)
{
	auto_with(trust_free) struct trust trust = { 0 };
	int r = trust_find(&trust);

	certificates_read(&trust, &trusted);
	return r;
}

static void add_number(struct buf *out, uint64_t number, int size)
{
	while (size--)
		buf_putc(out, (char)(number >> 8 * size));
}

static void add_java_text(struct buf *out, const char *text)
{
	add_number(out, strlen(text), 2);
	buf_puts(out, text);
}

/* The format JKS, which every Java reads. Its checksum covers the usual password and a fixed phrase. */
static void write_java_store(const char *pem, struct buf *out)
{
	static const char salt[] = "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite";
	enum {
		JKS_VERSION = 2,
		TRUSTED_CERTIFICATE = 2
	};
	auto_buf struct buf entries = { 0 };
	auto_buf struct buf summed = { 0 };
	unsigned char digest[SHA_DIGEST_LENGTH];
	unsigned count = 0;

	while ((pem = strstr(pem, "BEGIN CERTIFICATE-----")) && (pem = strchr(pem, '\n'))) {
		auto_free char *text = xstrndup(pem, strcspn(pem, "-"));
		auto_free char *alias = xformat("%u", count++);
		auto_buf struct buf bytes = { 0 };

		base64_decode(text, &bytes);
		add_number(&entries, TRUSTED_CERTIFICATE, 4);
		add_java_text(&entries, alias);
		add_number(&entries, 0, 8);
		add_java_text(&entries, "X.509");
		add_number(&entries, bytes.length, 4);
		buf_add(&entries, buf_text(&bytes), bytes.length);
	}
	add_number(out, 0xfeedfeed, 4);
	add_number(out, JKS_VERSION, 4);
	add_number(out, count, 4);
	buf_add(out, buf_text(&entries), entries.length);
	buf_add(&summed, salt, sizeof(salt) - 1);
	buf_add(&summed, out->data, out->length);
	buf_add(out, SHA1((unsigned char *)summed.data, summed.length, digest) ?: digest, sizeof(digest));
}

int authority_create(char **ret_certificate, struct buf *java_store)
{
	BIO *pem = BIO_new(BIO_s_mem());
	char *text;

	authority_key = EVP_EC_gen("P-256");
	server_key = EVP_EC_gen("P-256");
	if (!pem || !authority_key || !server_key || !(authority = make_certificate(NULL)) ||
	    !PEM_write_bio_X509(pem, authority)) {
		BIO_free(pem);
		return fail(-EIO, "cannot make a certificate for the gate: %s",
			    ERR_reason_error_string(ERR_get_error()) ?: "OpenSSL failed");
	}

	long length = BIO_get_mem_data(pem, &text);
	*ret_certificate = xstrndup(text, length);
	BIO_free(pem);
	if (java_store) {
		auto_free char *all = xformat("%s%s", buf_text(&trusted.all), *ret_certificate);

		write_java_store(all, java_store);
	}
	return 0;
}

int authority_create_late(int folder_fd)
{
	auto_free char *certificate = NULL;

	if (authority)
		return 0;

	int r = authority_create(&certificate, NULL);
	if (r == 0 && (r = certificates_write(folder_fd, &trusted, certificate)) < 0)
		return fail_errno(r, "cannot give the jail the gate's certificate");
	return r;
}

static SSL_CTX *make_context(const SSL_METHOD *method)
{
	SSL_CTX *context = SSL_CTX_new(method);

	if (!context)
		return NULL;
	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	/* HTTP has its own framing, and many servers just hang up. */
	SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
	SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
					  SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	return context;
}

static int choose_http1(SSL *tls, const unsigned char **chosen, unsigned char *chosen_length,
			const unsigned char *offered, unsigned offered_length, void *unused)
{
	*chosen = http1_only + 1;
	*chosen_length = *http1_only;
	if (memmem(offered, offered_length, http1_only, sizeof(http1_only) - 1))
		return SSL_TLSEXT_ERR_OK;
	if (!memmem(offered, offered_length, http2, sizeof(http2) - 1))
		return SSL_TLSEXT_ERR_NOACK;
	SSL_set_app_data(tls, http2);
	return SSL_TLSEXT_ERR_ALERT_FATAL;
}

bool authority_refused_protocols(const SSL *tls)
{
	return SSL_get_app_data(tls) == http2;
}

SSL *authority_serve(const char *host)
{
	if (!serving && (serving = make_context(TLS_server_method())))
		SSL_CTX_set_alpn_select_cb(serving, choose_http1, NULL);

	if (authority && (!last_certificate || !streq(last_host, host))) {
		X509_free(last_certificate);
		last_certificate = make_certificate(host);
		snprintf(last_host, sizeof(last_host), "%s", host);
	}

	SSL *tls = serving && last_certificate ? SSL_new(serving) : NULL;
	if (tls && SSL_use_certificate(tls, last_certificate) && SSL_use_PrivateKey(tls, server_key))
		SSL_set_accept_state(tls);
	else
		SSL_free(take(tls));
	return tls;
}

static void load_trusted(X509_STORE *store)
{
	BIO *pem = BIO_new_mem_buf(buf_text(&trusted.all), trusted.all.length);

	/* One that cannot be read is skipped; each try takes at least a line. */
	while (pem && !BIO_eof(pem)) {
		X509 *certificate = PEM_read_bio_X509(pem, NULL, NULL, NULL);

		if (certificate)
			X509_STORE_add_cert(store, certificate);
		X509_free(certificate);
	}
	BIO_free(pem);
}

SSL *authority_connect(const char *host)
{
	if (!connecting && (connecting = make_context(TLS_client_method()))) {
		SSL_CTX_set_verify(connecting, SSL_VERIFY_PEER, NULL);
		load_trusted(SSL_CTX_get_cert_store(connecting));
	}

	SSL *tls = connecting ? SSL_new(connecting) : NULL;
	if (tls && SSL_set1_host(tls, host) &&
	    (host_is_address(host) || SSL_set_tlsext_host_name(tls, host)) &&
	    SSL_set_alpn_protos(tls, http1_only, sizeof(http1_only) - 1) == 0)
		SSL_set_connect_state(tls);
	else
		SSL_free(take(tls));
	return tls;
}
