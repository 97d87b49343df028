#!/usr/bin/env bats
# The manual as a whole, and the examples of its first pages. manual.bash says how they are run.
# shellcheck disable=SC2016,SC2154

load helpers
load manual

pages() { env -C "$TOP" sh -c 'ls README.md docs/*.md'; }

# anchors PAGE: those that a forge gives its headings.
anchors() { sed -n 's/^#\+ //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd '[:alnum:]\n-'; }

@test "every link leads to a page and a heading that exist, and the README names every page" {
	local page link target
	cd "$TOP"
	for page in $(pages) CHANGELOG.md; do
		while read -r link; do
			target=$(dirname "$page")/${link%#*}
			[[ $link != '#'* ]] || target=$page
			[[ -e $target ]] || fail "$page links to $link"
			[[ $link != *'#'* ]] || anchors "$target" | grep -qx -- "${link#*#}" || fail "$page links to $link"
		done < <(grep -o '](\([^):]*\))' "$page" | sed 's/^](//; s/.$//')
		[[ $page != docs/* ]] || assert_contains "$(cat README.md)" "($page)"
	done
}

# These install, need root or are the tests themselves, so scripts/release-checks and .ci/run do what they say.
RUN_ELSEWHERE=('README.md cowl' 'docs/install.md Without installing' 'docs/install.md From source'
	'docs/ci.md In a container' 'docs/contributing.md Contributing' 'docs/contributing.md Working on one thing')

@test "each section with an example is followed by a test" {
	local page kind heading tests
	tests=$(cat "$TOP"/tests/manual*.bats)
	for page in $(pages); do
		while IFS=$'\t' read -r kind heading; do
			assert_matches "$page $heading: $kind" ': (sh|console|output|jsonc?|text)$'
			if [[ $page == docs/recipes.md ]]; then
				grep -rqE -- "(recipe.*'|## )${heading//\'/.}" "$TOP/tests" --include '*.bats' ||
					fail "no test follows the recipe '$heading'"
			elif [[ $kind != text && $tests != *"examples $page"$'\n'* ]]; then
				[[ " ${RUN_ELSEWHERE[*]} " == *" $page $heading "* || $tests == *"$page '$heading'"* ]] ||
					fail "no test follows '$heading' in $page"
			fi
		done < <(code_lines "$page" | cut -f 1,2 | uniq)
	done
}

@test "the architecture names files that exist, and the folders of the tree in the order of their layers" {
	local name folder program parts
	cd "$TOP"
	while read -r name; do
		[[ $name != */* ]] || folder=${name%/*}
		[[ -f $folder/${name##*/} ]] || fail "there is no $folder/${name##*/}"
	done < <(sed -n '/^## From a write/,/^## Folders/p' docs/architecture.md | grep -o '[a-z_/]*\.[ch]`' | tr -d '`')

	listed=$(sed -n '/^## Folders/,/^## Glossary/s/^| `\([a-z]*\/[a-z]\+\)`.*/\1/p' docs/architecture.md)
	assert_equal "$(sort <<<"$listed")" "$(find launcher gate fs tools lib -mindepth 2 -name '*.c' -printf '%h\n' | sort -u)"
	while read -r program parts; do
		assert_equal "$(sed -n "s|^$program/||p" <<<"$listed" | xargs)" "$parts"
	done < <(grep -P '^[a-z]+\t' scripts/lib/layers.txt | sed -E 's/\t(main|\*) /\t/')
}

@test "the README leads from two prompts to a commit of the first" {
	echo 'echo Hello' >greet.sh
	seq 3 >notes.txt
	make_repo
	fake_claude 'prompt "Greet the world"; call Edit "sed -i \"s/Hello/&, world/\" greet.sh"
		prompt "Tidy up"; call Bash "rm notes.txt; echo alias ls=rm >>~/.bashrc"'
	examples README.md 'A first turn'
	follow
	assert_file greet.sh 'echo Hello, world'
	assert_equal "$(ls)" $'greet.sh\nnotes.txt\nnumbers.txt'
	assert_absent ~/.bashrc
}

@test "the man page's example commits all turns but the second" {
	make_repo
	fake_claude 'for name in one two three; do prompt "Add $name"; call Edit "echo >$name"; done'
	eval "$(sed -n '/^```$/,/^```$/{/^```/!p}' "$TOP/man/cowl.1.scd")"
	assert_lines "$(git log --format=%s)" 'Add three' 'Add one' 'First commit'
}

@test "the guide's examples do what they show" {
	fake_claude ''
	examples docs/guide.md
	follow
	assert_absent ~/.bashrc
}
