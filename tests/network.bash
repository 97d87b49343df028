# shellcheck shell=bash
# Servers for the gate's tests. All listen inside the tests' own network namespace, where mock.test,
# api.mock.test and other.test stand for MOCK_ADDRESS.

MOCK_ADDRESS=192.0.2.10
AIDS=$(dirname "${BASH_SOURCE[0]}")/aids

# make_certificate [NAME...]: $CERTIFICATE, for those, mock.test and other.test, and $CERTIFICATE_KEY. Both lie where
# no jail sees them.
make_certificate() {
	CERTIFICATE=$OUTSIDE/certificate.pem CERTIFICATE_KEY=$OUTSIDE/key.pem
	openssl req -x509 -noenc -newkey ec -pkeyopt group:prime256v1 -subj /O=Tests -out "$CERTIFICATE" \
		-keyout "$CERTIFICATE_KEY" -addext "subjectAltName = $(printf 'DNS:%s, ' "$@" mock.test)DNS:other.test" 2>/dev/null
}

# serve_at ADDRESS PORT [CERTIFICATE KEY]: see aids/web_server.py.
serve_at() {
	background python3 "$AIDS/web_server.py" "$1" "$2" "$OUTSIDE/served.$2" "${@:3}"
	eventually test -e "$OUTSIDE/served.$2"
}

serve() { serve_at "$MOCK_ADDRESS" "$1"; }

# serve_tls PORT [NAME...]: with a certificate that only SSL_CERT_FILE, which it exports, vouches for.
serve_tls() {
	make_certificate "${@:2}"
	export SSL_CERT_FILE=$CERTIFICATE
	serve_at "$MOCK_ADDRESS" "$1" "$CERTIFICATE" "$CERTIFICATE_KEY"
}

# served PORT FILTER: a jq filter over the requests that the server has had.
served() { jq -r "$2" "$OUTSIDE/served.$1"; }

# Lines such as "mock.test:8080", and "other.test:0 not allowed".
connections() { json 'select(.op == "connect") | "\(.host):\(.port // 0)"' log; }
refusals() { json 'select(.op == "denied" and .host) | "\(.host):\(.port // 0) \(.rule)"' log; }

# A shell function for the jail. `get CURL_ARG...` prints the answer, or "refused".
# shellcheck disable=SC2034
GET='get() { curl -sf "$@" || echo refused; };'
# `code CURL_ARG...` prints the answer's status, and $u is the usual mock server.
# shellcheck disable=SC2034,SC2016
CODE='code() { curl -s --path-as-is -o /dev/null -w "%{http_code}\n" "$@" || true; }; u=https://mock.test:8443;'
