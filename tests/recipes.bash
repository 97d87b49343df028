# shellcheck shell=bash
# Runs the commands of docs/recipes.md as they stand there.

RECIPES=$(dirname "${BASH_SOURCE[0]}")/../docs/recipes.md

# recipe_block N HEADING [MORE]: the section's Nth block of commands, then MORE, in a shell that stops at the first
# failure.
recipe_block() {
	local commands
	commands=$(awk -v wanted="$1" -v heading="## $2" '/^## / { inside = $0 == heading }
		/^```$/ { open = 0 } inside && open && number == wanted; inside && /^```sh$/ { open = 1; number++ }' "$RECIPES")
	[[ -n $commands ]] || fail "no recipe '$2'" || return
	PATH=${COWL%/*}:$PATH bash -e -O expand_aliases -c "$commands"$'\n'"${3-}" 3>&-
}

# recipe HEADING [MORE]: the same for its first block.
recipe() { recipe_block 1 "$@"; }
