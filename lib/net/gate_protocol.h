/* What the launcher and cowl-gate agree on.
 *
 * The launcher starts `cowl-gate serve|prompt ROOT SESSION` with a wire on GATE_WIRE_FD, and sends it one
 * message. The program ends, having journaled everything, when that wire is shut.
 *
 *   serve    {"secrets": [{"name", "placeholder", "hosts": [PATTERN...]}], "headers": [NAME...],
 *             "model_hosts": [PATTERN...], "passed_keys": [VALUE...], "settings": [PATH...],
 *             "logins": [[PATH, FORMAT, [PATTERN...]]...], "authority": BOOL},
 *            with the packed rules and the wire of offers. If an authority is wanted, the reply is
 *            {"authority": PEM}, with a file that holds a Java key store.
 *   prompt   {}, with the descriptor of a listener for questions.
 *
 * An offer is {"role": ROLE, "port": N} with one descriptor. Offers wait in their wire until there is a gate
 * to read them, so a run that never uses the network never starts one. Its port is the jail's.
 *
 * On the control socket, one request to a connection, each with a reply:
 *
 *   {"op": "rules"}, with the packed rules.
 *   {"op": "port", "role": ROLE, "port": N}  Replaces what the gate does for the jail's port N. ROLE_PUBLISH
 *            comes with the host's listeners, for ROLE_HOST_PORT the gate makes its own, and ROLE_END
 *            closes it. Like any request, it is answered only once the rules' ports are open.
 */
#pragma once

#define GATE_WIRE_FD 3

enum socket_role {
	/* Follows the last offer, and has no descriptor. */
	ROLE_END,
	/* Listens for changes of rules and ports. */
	ROLE_CONTROL,
	ROLE_DNS,
	/* A raw socket that gets the kernel's answer whenever the jail tries a closed port or address. */
	ROLE_REFUSALS,
	/* Listens on the jail's localhost. */
	ROLE_HOST_PORT,
	/* Listens on the host's localhost. */
	ROLE_PUBLISH,
	ROLE_SSH_AGENT,
	/* A pipe into which the jail's $BROWSER writes addresses, one a line. */
	ROLE_BROWSER,
	/* The jail's CERTIFICATES_FOLDER. Offering it does not start the gate. */
	ROLE_CERTIFICATES,
};

/* 198.18.0.0/15 is set aside for benchmarks, so no real server has an address in it. In host byte order. */
#define JAIL_ADDRESS 0xc6120001
#define GATE_ADDRESS 0xc6120002
#define FIRST_NAME_ADDRESS 0xc6120100
#define DNS_PORT 53
