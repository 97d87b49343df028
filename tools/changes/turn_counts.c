/* Counts the files, lines and risks of each turn; see turn_changes.h. A turn that has ended does not change,
 * so its figures are kept in a file of the session, which may be lost or deleted at any time. */
#include "lib/base/json.h"
#include "lib/store/db.h"
#include "tools/changes/texts.h"
#include "tools/changes/turn_changes.h"
#include "tools/ui/terminal.h"

/* [VERSION, [NUMBER, FROM, TO, FILES, ADDED, REMOVED, RISKS, HELD, RISK]...], in the order of the turns. */
#define FIGURES_FILE "turn-figures.json"
#define FIGURES_FILE_LIMIT (256UL * 1024 * 1024)

static void count_risk(const struct changes *changes, const struct change *change, struct turn_counts *counts)
{
	if (!change->risk || !change->listed)
		return;
	if (counts->risks++ && (counts->held || change->risk != RISK_HELD))
		return;

	/* From the root, since the text is kept. */
	struct project project = changes->workspace->project;
	project.shows_from_cwd = false;

	auto_free char *path = project_show_path(&project, change->path);
	free(counts->risk);
	counts->risk = xformat("%s %s", path, change->risk_reason);
	counts->held = change->risk == RISK_HELD;
}

static int count_changes(struct changes *changes, struct turn_counts *counts)
{
	int r = 0;

	changes_foreach(change, changes) {
		count_risk(changes, change, counts);
		if (r == 0 && change_is_committable(change) && !change_is_folder(change))
			r = change_measure(changes, change, &counts->size);
	}
	return r;
}

static json_t *read_kept(const struct session *session)
{
	auto_json json_t *kept = read_json(session->dir_fd, FIGURES_FILE, FIGURES_FILE_LIMIT);

	/* Another version has other rules. */
	return streq(json_string_value(json_array_get(kept, 0)) ?: "", PACKAGE_VERSION) ? take(kept) : NULL;
}

static size_t number_at(const json_t *row, size_t index)
{
	return (size_t)json_integer_value(json_array_get(row, index));
}

static bool take_kept(const json_t *row, const struct turn *turn, struct turn_counts *ret)
{
	if (number_at(row, 0) != (size_t)turn->number || number_at(row, 1) != (size_t)turn->from ||
	    number_at(row, 2) != (size_t)turn->to)
		return false;
	*ret = (struct turn_counts){ { number_at(row, 3), number_at(row, 4), number_at(row, 5) },
				     number_at(row, 6),
				     number_at(row, 7),
				     json_exact_value(json_array_get(row, 8)) };
	return true;
}

static void keep(const struct session *session, const struct turns *turns, const struct turn_figures *figures)
{
	auto_json json_t *kept = json_pack("[s]", PACKAGE_VERSION);

	for (size_t i = 0; i < turns->count && !turns->items[i].open; i++) {
		const struct turn *turn = &turns->items[i];
		const struct turn_counts *counts = &figures->items[i];

		json_array_append_new(
			kept, json_pack("[III III Ii o?]", (json_int_t)turn->number, (json_int_t)turn->from,
					(json_int_t)turn->to, (json_int_t)counts->size.files,
					(json_int_t)counts->size.added, (json_int_t)counts->size.removed,
					(json_int_t)counts->risks, counts->held,
					counts->risk ? json_exact(counts->risk) : NULL));
	}
	write_json(session->dir_fd, FIGURES_FILE, kept, false);
}

/* Returns how many turns that have ended it had to count. */
static int count_missing(struct workspace *workspace, const struct turns *turns, const json_t *kept,
			 struct turn_figures *figures)
{
	auto_turn_changes struct turn_changes set = { 0 };
	int counted = 0;
	int r = 0;

	for (size_t i = turns->count; r == 0 && i-- > 0;) {
		if (take_kept(json_array_get(kept, i + 1), &turns->items[i], &figures->items[i]))
			continue;
		counted += !turns->items[i].open;
		r = turn_changes_load(workspace, &turns->items[i], &set)
			    ?: count_changes(&set.changes, &figures->items[i]);
	}
	return r < 0 ? r : counted;
}

int turns_count(struct workspace *workspace, const struct turns *turns, struct turn_figures *ret)
{
	/* The jail's figures leave out what it may not read. */
	const bool keeps = !answering_jail();
	auto_json json_t *kept = keeps ? read_kept(workspace->session) : NULL;
	auto_close int pin_fd = store_pin(workspace->store, POINT_START, INT64_MAX);

	*ret = (struct turn_figures){ xalloc((turns->count + 1) * sizeof(*ret->items)), turns->count };

	/* One transaction spares each of very many queries its locks. */
	int r = pin_fd < 0 ? pin_fd : db_begin(workspace->store, false);
	if (r == 0) {
		r = count_missing(workspace, turns, kept, ret);
		db_abort(workspace->store);
	}
	if (r > 0 && keeps)
		keep(workspace->session, turns, ret);
	if (r < 0)
		turn_figures_free(ret);
	return r < 0 ? r : 0;
}

void turn_figures_free(struct turn_figures *figures)
{
	while (figures->count)
		free(figures->items[--figures->count].risk);
	free(take(figures->items));
}
