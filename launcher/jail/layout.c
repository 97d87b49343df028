/* Plans the jail's mounts and links from the policy and the host. The supervisor calls it at the start of a
 * run, and mount_tree.c carries the plan out. */
#include "launcher/jail/layout.h"

#include <fnmatch.h>
#include <glob.h>

#include "lib/base/datafile.h"
#include "lib/base/dead_mounts.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/places.h"
#include "lib/policy/policy.h"

#define MAX_LINK_DEPTH 16

/* The jail has its own of each. */
static const char *const private_folders[] = { "/dev", "/proc", "/run", "/sys", "/tmp", "/var/tmp" };

/* What programs in a folder on PATH expect beside it. */
static const char *const toolchain_folders[] = { "lib", "lib64", "libexec", "include", "share" };

/* The rest of /usr/local is like /opt. These stay as they are, so that what the user installs shows at once.
 */
static const char standard_local_folders[] = " bin etc games include lib lib64 libexec man sbin share src ";

/* Being on PATH does not bring these in: they hold far more than programs, or Windows' programs under WSL. */
static const char *const never_mirrored[] = { "/home",  "/media",   "/mnt",      "/root",    "/srv",
					      "/var",   "/var/lib", "/mnt/?",    "/mnt/?/*", "/proc/*",
					      "/sys/*", "/dev/*",   "/run/user*" };

/* Root needs no capability to read these. */
static const char *const secrets_of_root[] = { "/etc/shadow*",
					       "/etc/gshadow*",
					       "/etc/ssh/ssh_host_*_key",
					       "/etc/ssl/private",
					       "/etc/pki/tls/private",
					       "/etc/krb5.keytab",
					       "/etc/apt/auth.conf*",
					       "/etc/wireguard",
					       "/etc/letsencrypt",
					       "/etc/NetworkManager/system-connections" };

bool layout_serves(const struct layout *layout, const char *path)
{
	/* Even if everything is a root, the system stays read-only and /proc the jail's own. */
	strings_foreach(root, &layout->roots)
		if (!streq(*root, "/") && path_below(path, *root))
			return true;
	return false;
}

static bool in_part(const struct layout *layout, enum part_kind kind, const char *path)
{
	for (size_t i = 0; i < layout->part_count; i++)
		if (layout->parts[i].kind == kind && path_below(path, layout->parts[i].path))
			return true;
	return false;
}

bool layout_mirrors(const struct layout *layout, const char *path)
{
	return in_part(layout, PART_MIRROR, path) && !layout_serves(layout, path);
}

static const char *private_folder_of(const char *path)
{
	for (size_t i = 0; i < countof(private_folders); i++)
		if (path_below(path, private_folders[i]))
			return private_folders[i];
	return NULL;
}

static void add_part(struct layout *layout, enum part_kind kind, const char *path, const char *target)
{
	if (!in_part(layout, kind, path))
		*array_push(layout->parts, layout->part_count) =
			(struct part){ kind, xstrdup(path), xstrdup_or_null(target) };
}

static void add_link(struct layout *layout, const char *path, const char *target)
{
	const char *private = private_folder_of(path);

	if (!layout_serves(layout, path) && !in_part(layout, PART_MIRROR, path) &&
	    !(private && streq(private, path)))
		add_part(layout, PART_LINK, path, target);
}

/* Resolves @path from @folder, and gives the jail each link on the way. NULL if it leads nowhere. */
static char *follow(struct layout *layout, const char *folder, const char *path, int depth)
{
	auto_strings struct strings names = { 0 };
	auto_free char *at = xstrdup(*path == '/' ? "/" : folder);

	strings_split(&names, path, "/");
	for (size_t i = 0; at && i < names.count; i++) {
		auto_free char *parent = take(at);
		auto_free char *next = path_absolute(parent, names.items[i]);
		auto_free char *target = NULL;
		int r = read_link(AT_FDCWD, next, &target);

		if (r == -EINVAL)
			at = take(next);
		else if (r == 0 && depth < MAX_LINK_DEPTH && (at = follow(layout, parent, target, depth + 1)))
			add_link(layout, next, target);
	}
	return take(at);
}

static void keep_links_to(struct layout *layout, const char *path)
{
	if (path && *path == '/')
		free(follow(layout, "/", path, 0));
}

static bool may_mirror(const struct layout *layout, const char *path)
{
	const char *private = private_folder_of(path);
	struct stat st;

	strings_foreach(hidden, &layout->hidden)
		if (path_below(path, *hidden))
			return false;
	for (size_t i = 0; i < countof(never_mirrored); i++)
		if (fnmatch(never_mirrored[i], path, 0) == 0)
			return false;
	return !streq(path, "/") && !(private && streq(private, path)) && stat(path, &st) == 0 &&
	       S_ISDIR(st.st_mode);
}

/* Returns whether that added anything. */
static bool add_mirror(struct layout *layout, const char *path, bool may_hold_sockets)
{
	auto_free char *real = mount_is_dead(path) ? NULL : follow(layout, "/", path, 0);

	if (!real || layout_serves(layout, real) || in_part(layout, PART_MIRROR, real) ||
	    !may_mirror(layout, real))
		return false;
	add_part(layout, PART_MIRROR, real, NULL);
	layout->parts[layout->part_count - 1].may_hold_sockets = may_hold_sockets;
	return true;
}

static int add_system(struct layout *layout)
{
	auto_strings struct strings lines = { 0 };

	int r = datafile_lines("system-folders", &lines);
	if (r < 0)
		return r;
	strings_foreach(line, &lines)
		add_mirror(layout, *line + (**line == '+'), **line == '+');
	add_link(layout, "/var/run", "../run");
	return 0;
}

static void add_programs(struct layout *layout, const struct project *project)
{
	auto_strings struct strings folders = { 0 };
	const char *path = getenv("PATH");

	strings_split(&folders, path ? path : "", ":");
	strings_foreach(folder, &folders) {
		/* A stranger may have put a link in the project, so a folder there is not followed. */
		if (**folder != '/' ||
		    (path_below(*folder, project->root) && !streq(project->root, project->home)) ||
		    fnmatch("/mnt/?/*", *folder, 0) == 0)
			continue;

		/* cowl-fs serves most of these folders itself, but not what lies beside them. */
		auto_free char *real = follow(layout, "/", *folder, 0);
		const bool is_served = real && strings_has(&layout->roots, real);
		if (!(is_served || (real && add_mirror(layout, real, true))) || !has_suffix(*folder, "/bin"))
			continue;
		for (size_t i = 0; i < countof(toolchain_folders); i++) {
			auto_free char *beside = xformat("%s/../%s", *folder, toolchain_folders[i]);

			add_mirror(layout, beside, true);
		}
	}
}

static int add_sockets(struct layout *layout, const json_t *policy)
{
	auto_rules struct rules rules = { 0 };

	policy_rules(policy, "socket", &rules);
	for (const struct rule *rule = rules.items; rule < rules.items + rules.count; rule++) {
		struct stat st;

		if (stat(rule->value, &st) < 0)
			return fail_errno(last_error(), "cannot pass the socket '%s'", rule->value);
		if (!S_ISSOCK(st.st_mode))
			return fail(-ENOTSOCK, "cannot pass '%s' with --socket: it is not a socket",
				    rule->value);
		keep_links_to(layout, rule->written);
		add_part(layout, PART_SOCKET, rule->value, NULL);
	}
	return 0;
}

/* Links and renames work only within one mount, so roots in one subfolder of @private share theirs. */
static char *shared_folder(const struct layout *layout, const char *root, const char *private)
{
	char *shared = xstrdup(root);
	auto_free char *top = xstrndup(root, strchrnul(root + strlen(private) + 1, '/') - root);

	strings_foreach(other, &layout->roots)
		while (path_below(*other, top) && !path_below(*other, shared))
			*strrchr(shared, '/') = '\0';
	return shared;
}

static void add_views(struct layout *layout)
{
	strings_foreach(root, &layout->roots) {
		const char *private = private_folder_of(*root);

		if (in_part(layout, PART_MIRROR, *root)) {
			add_part(layout, PART_VIEW, *root, NULL);
		} else if (private && !layout_serves(layout, private)) {
			auto_free char *shared = shared_folder(layout, *root, private);

			add_part(layout, PART_VIEW, shared, NULL);
		}
	}
}

static void add_matches(const char *pattern, struct strings *out)
{
	auto_with(globfree) glob_t found = { 0 };

	glob(pattern, GLOB_NOSORT | GLOB_PERIOD, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (name_is_valid(path_name(found.gl_pathv[i])))
			strings_add(out, found.gl_pathv[i]);
}

/* The policy lists what it hides of the system's own folders, but /var and PATH bring in other mirrors too.
 */
static void list_hidden_elsewhere(const struct layout *layout, const json_t *policy, struct strings *out)
{
	auto_strings struct strings patterns = { 0 };

	policy_values(policy, "hide", &patterns);
	strings_foreach(pattern, &patterns) {
		char *any_depth = strstr(*pattern, "/**");

		if (any_depth)
			*any_depth = '\0';
		if (**pattern && !path_is_system(*pattern) && !layout_serves(layout, *pattern))
			add_matches(*pattern, out);
	}
}

static void list_hidden(struct layout *layout, const struct project *project, const json_t *policy)
{
	auto_strings struct strings paths = { 0 };

	strings_add(&paths, project->state_root);
	policy_values(policy, "hide-system", &paths);
	list_hidden_elsewhere(layout, policy, &paths);
	for (size_t i = 0; geteuid() == 0 && i < countof(secrets_of_root); i++)
		add_matches(secrets_of_root[i], &paths);
	strings_foreach(path, &paths) {
		auto_free char *real = realpath(*path, NULL);

		if (real && !streq(real, "/"))
			strings_push(&layout->hidden, take(real));
	}
}

static void add_masks(struct layout *layout)
{
	strings_foreach(path, &layout->hidden) {
		struct stat st;

		if (!layout_mirrors(layout, *path) && !path_below(*path, "/sys"))
			continue;
		if (stat(*path, &st) == 0 && S_ISDIR(st.st_mode))
			add_part(layout, PART_MASK, *path, NULL);
		else
			strings_add(&layout->masked, *path);
	}
}

/* Gives each folder in @path an overlay of its own, or else those in it. */
static void add_overlays_in(struct layout *layout, const char *path, const char *left_out)
{
	auto_strings struct strings names = { 0 };

	list_folder(AT_FDCWD, path, &names);
	strings_foreach(name, &names) {
		auto_free char *word = xformat(" %s ", *name);
		auto_free char *entry = path_join(path, *name);
		struct stat st;

		if (strstr(left_out, word) || layout_serves(layout, entry) ||
		    in_part(layout, PART_MASK, entry) || in_part(layout, PART_SOCKET, entry) ||
		    mount_is_dead(entry) || lstat(entry, &st) < 0)
			continue;
		if (S_ISSOCK(st.st_mode))
			strings_push(&layout->masked, take(entry));
		else if (S_ISDIR(st.st_mode) && folder_holds_mounts(entry))
			add_overlays_in(layout, entry, "");
		else if (S_ISDIR(st.st_mode))
			add_part(layout, PART_OVERLAY, entry, NULL);
	}
}

/* The kernel refuses an overlay of a folder with mounts in it. */
static void add_overlays(struct layout *layout)
{
	for (size_t i = 0; i < layout->part_count; i++)
		if (layout->parts[i].may_hold_sockets && folder_holds_mounts(layout->parts[i].path))
			add_overlays_in(layout, layout->parts[i].path, "");
	if (layout_mirrors(layout, "/usr/local") && !in_part(layout, PART_MASK, "/usr/local"))
		add_overlays_in(layout, "/usr/local", standard_local_folders);
}

/* A read-only mount does not stop connect(), so the sockets that the kernel knows by a path are covered. */
static void mask_sockets(struct layout *layout)
{
	auto_buf struct buf table = { 0 };

	read_file(AT_FDCWD, "/proc/net/unix", SIZE_MAX / 2, &table);
	for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
		char *path = strchr(line, '/');
		struct stat st;

		/* The rest are not looked at, as one may lie on a dead mount. */
		if (!path || path[-1] != ' ' || !layout_mirrors(layout, path))
			continue;

		auto_free char *real = realpath(path, NULL);
		if (real && layout_mirrors(layout, real) && !in_part(layout, PART_SOCKET, real) &&
		    !strings_has(&layout->masked, real) && stat(real, &st) == 0 && S_ISSOCK(st.st_mode))
			strings_push(&layout->masked, take(real));
	}
}

static int compare_parts(const void *a, const void *b)
{
	return path_compare(((const struct part *)a)->path, ((const struct part *)b)->path);
}

int layout_plan(const struct project *project, const json_t *policy, struct layout *out)
{
	auto_strings struct strings links = { 0 };

	policy_roots(policy, &out->roots);
	strings_foreach(root, &out->roots)
		if (path_below(*root, "/proc") || path_below(*root, "/sys"))
			return fail(-EINVAL, "'%s' is the kernel's, and cannot be a project or be written",
				    *root);
	list_hidden(out, project, policy);

	int r = add_system(out);
	if (r < 0)
		return r;
	add_programs(out, project);
	r = add_sockets(out, policy);
	if (r < 0)
		return r;

	/* Scripts and settings name the home and the project as the user does, through links. */
	accounts_read(&out->accounts);
	keep_links_to(out, out->accounts.home);
	keep_links_to(out, getenv("HOME"));
	keep_links_to(out, getenv("PWD"));
	policy_links(policy, &links);
	strings_foreach(link, &links)
		keep_links_to(out, *link);

	add_views(out);
	add_masks(out);
	add_overlays(out);
	mask_sockets(out);
	qsort(out->parts, out->part_count, sizeof(*out->parts), compare_parts);
	return 0;
}

void layout_free(struct layout *layout)
{
	for (size_t i = 0; i < layout->part_count; i++) {
		free(layout->parts[i].path);
		free(layout->parts[i].target);
	}
	free(layout->parts);
	strings_free(&layout->roots);
	strings_free(&layout->hidden);
	strings_free(&layout->masked);
	accounts_free(&layout->accounts);
}

void layout_describe(const struct layout *layout, json_t *message)
{
	json_t *folders = json_array();
	json_t *links = json_array();

	for (size_t i = 0; i < countof(private_folders); i++)
		if (!layout_serves(layout, private_folders[i]))
			json_array_append_new(folders, json_string(private_folders[i]));
	for (const struct part *part = layout->parts; part < layout->parts + layout->part_count; part++) {
		if (part->kind == PART_MIRROR)
			json_array_append_new(folders, json_exact(part->path));
		/* A mount can cover a link, so that also serves as the place for a socket. */
		if (part->kind == PART_LINK ||
		    (part->kind == PART_SOCKET && !layout_serves(layout, part->path)))
			json_array_append_new(links,
					      json_pack("[oo]", json_exact(part->path),
							json_exact(part->target ? part->target : "socket")));
	}
	json_object_set_new(message, "folders", folders);
	json_object_set_new(message, "links", links);
}
