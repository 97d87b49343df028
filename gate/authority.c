#include "gate/authority.h"

#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include "lib/base/error.h"
#include "lib/net/certificates.h"
#include "lib/policy/hosts.h"

#define DAY_SECONDS (24L * 60 * 60)
#define VALID_DAYS 365

static const unsigned char http1_only[] = "\x08http/1.1";

static EVP_PKEY *authority_key, *server_key;
static X509 *authority;
static SSL_CTX *serving, *connecting;
/* Parsed at the first connection, since that takes longer than all the rest of a run's start. */
static struct buf trusted;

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

int authority_create(char **ret_certificate)
{
	BIO *pem = BIO_new(BIO_s_mem());
	char *text;

	authority_key = EVP_EC_gen("P-256");
	server_key = EVP_EC_gen("P-256");
	if (!pem || !authority_key || !server_key || !(authority = make_certificate(NULL)) ||
	    !PEM_write_bio_X509(pem, authority)) {
		BIO_free(pem);
		return fail(-EIO, "cannot make a certificate for the secrets: %s",
			    ERR_reason_error_string(ERR_get_error()) ?: "OpenSSL failed");
	}

	long length = BIO_get_mem_data(pem, &text);
	*ret_certificate = xstrndup(text, length);
	BIO_free(pem);
	trust_collect(&trusted);
	return 0;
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
	return memmem(offered, offered_length, http1_only, sizeof(http1_only) - 1) ? SSL_TLSEXT_ERR_OK
										   : SSL_TLSEXT_ERR_NOACK;
}

SSL *authority_serve(const char *host)
{
	if (!serving && (serving = make_context(TLS_server_method())))
		SSL_CTX_set_alpn_select_cb(serving, choose_http1, NULL);

	X509 *certificate = make_certificate(host);
	SSL *tls = serving && certificate ? SSL_new(serving) : NULL;
	if (tls && SSL_use_certificate(tls, certificate) && SSL_use_PrivateKey(tls, server_key))
		SSL_set_accept_state(tls);
	else
		SSL_free(take(tls));
	X509_free(certificate);
	return tls;
}

static void load_trusted(X509_STORE *store)
{
	BIO *pem = BIO_new_mem_buf(buf_text(&trusted), trusted.length);

	/* One that cannot be read is skipped; each try takes at least a line. */
	while (pem && !BIO_eof(pem)) {
		X509 *certificate = PEM_read_bio_X509(pem, NULL, NULL, NULL);

		if (certificate)
			X509_STORE_add_cert(store, certificate);
		X509_free(certificate);
	}
	BIO_free(pem);
	buf_free(&trusted);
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
