# Carrying a session to another machine.
# shellcheck disable=SC2016

load helpers

FILE=$((0100644)) FOLDER=$((040755))

# The same repository under another home, at another path.
move_to_other_machine() {
	mkdir "$WORLD/other"
	cp ~/.gitconfig "$WORLD/other"
	git clone -q --no-local . "$WORLD/other/clone"
	export HOME=$WORLD/other STATE=$WORLD/other/.local/state/cowl
	cd ~/clone || return
}

# import_rows ROW...: each is the inside of a jq object.
import_rows() {
	local row
	for row; do
		jq -nc "{$row}"
	done | python3 "$BATS_TEST_DIRNAME/aids/exported.py" | cowl import -
}

# refuses REASON ROW...
refuses() {
	assert_status 1 import_rows "${@:2}"
	assert_contains "$output" "$1"
	assert_equal "$(session_folder)" ''
}

@test "a session arrives with its files, commits, journal and history" {
	mkdir -p docs/deep
	echo text >docs/deep/page
	yes | head -c 17M | tee large >large-too
	make_repo
	jail -s work 'echo 21 >>numbers.txt; git commit -qam "By the agent"; seq 50000 >grown; cowl checkpoint middle'
	middle=$(jail_tree)
	jail 'mv docs manual; mv large renamed; rm large-too; printf middle | dd of=grown seek=9 conv=notrunc status=none; ln -s grown link; printf x >"$(printf "odd\377")"
		truncate -s 20M sparse; ln grown second; echo rc >~/.nanorc'
	tree=$(jail_tree)
	journal=$(json '[.seq, .op, .path, .command]' log)
	pending=$(changes)
	cowl export -o "$OUTSIDE/work.cowl"
	assert_equal "$(find "$OUTSIDE/work.cowl" -size -2M)" "$OUTSIDE/work.cowl"

	move_to_other_machine
	cowl import "$OUTSIDE/work.cowl"
	assert_equal "$(json '[.seq, .op, .path, .command]' log)" "$journal"
	assert_equal "$(changes)" "$pending"
	assert_equal "$(changes home)" 'added ~/.nanorc'
	assert_equal "$(json '[.changes[] | select(.conflict)]' status)" '[]'
	cowl fork earlier middle
	assert_equal "$(jail_tree -s earlier)" "$middle"
	cowl apply -s work -m 'The rest'
	assert_equal "$(host_tree)" "$tree"
	assert_lines "$(git log --format=%s; git status --short)" 'The rest' 'By the agent' 'First commit'
}

@test "an imported session merges with a clone that has moved on, and can be continued" {
	make_repo
	jail -s work 'sed -i s/^1$/one/ numbers.txt'
	cowl export -o - >"$OUTSIDE/work.cowl"
	move_to_other_machine
	sed -i 's/^20$/twenty/' numbers.txt
	git commit -qam Mine
	cowl import - <"$OUTSIDE/work.cowl"
	assert_equal "$(json .session import "$OUTSIDE/work.cowl")" work-2
	jail 'echo new >new'
	cowl apply -s work-2 -m Theirs
	assert_lines "$(sed -n '1p;20p' numbers.txt; cat new)" one twenty new
}

@test "the commits of a linked worktree arrive in a plain clone" {
	make_repo
	git worktree add -q -b side ~/linked
	cd ~/linked
	jail 'echo 21 >>numbers.txt; git commit -qam "By the agent"; echo new >new'
	cowl export -o "$OUTSIDE/work.cowl"
	move_to_other_machine
	cowl import "$OUTSIDE/work.cowl"
	assert_equal "$(changes home)$(changes other)$(changes git)" ''
	cowl fork earlier start
	assert_equal "$(jail -s earlier 'git log --format=%s; git status --short')" 'First commit'
	cowl apply -s "$(json .session import "$OUTSIDE/work.cowl")" -m 'The rest'
	assert_lines "$(git log --format=%s; git status --short; git fsck 2>&1)" 'The rest' 'By the agent' 'First commit'
}

@test "a home that was changed, rewound and partly applied can be imported" {
	mkdir -p ~/.zsh/deep
	echo old | tee ~/.nanorc ~/.zsh/{one,two} ~/.zsh/deep/three
	jail 'echo new >>~/.nanorc; sed -i s/old/new/ ~/.zsh/one; cowl checkpoint edited; cd ~/.zsh
		mv two second; mv second two; ln two link; mv deep moved; echo more >>moved/three; mv moved deep; rm -r ~/.zsh'
	cowl rollback edited
	cowl apply --allow-risky ~/.nanorc
	cowl discard ~/.zsh/one
	jail 'echo last >~/.zsh/two'
	cowl export -o - | cowl import -
	assert_equal "$(changes home)" 'modified ~/.zsh/two'
}

@test "no secret enters an export, even one that the run was allowed to read" {
	echo KEY=canary-env >.env
	echo canary-asked >asked
	mkdir ~/.ssh
	echo canary-ssh >~/.ssh/id_rsa
	echo '//registry.test/:_authToken=canary-npm' >~/.npmrc
	jail --read .env --write .env --read ~/.ssh --write ~/.ssh --ask asked --env TOKEN=canary-variable \
		'sed -i s/KEY/NAME/ .env; echo more >>~/.ssh/id_rsa; rm asked; echo fund=false >>~/.npmrc; echo plain-work >file'
	assert_status 0 cowl export -o "$OUTSIDE/out"
	assert_contains "$output" "'.env'"
	assert_equal "$(grep -aoE 'canary-[a-z]+|^plain-work' "$OUTSIDE/out" | sort -u)" plain-work
	cowl import "$OUTSIDE/out"
	assert_contains "$(cowl diff file)" +plain-work
}

@test "a file that is cut, changed, newer or something else is refused, and leaves nothing" {
	jail 'echo content >file'
	cowl export -o "$OUTSIDE/good"
	cowl discard
	cowl gc --all
	head -n -1 "$OUTSIDE/good" >"$OUTSIDE/cut"
	sed s/^content/CONTENT/ "$OUTSIDE/good" >"$OUTSIDE/changed"
	sed 's/"format":2/"format":3/' "$OUTSIDE/good" >"$OUTSIDE/newer"
	for case in "$OUTSIDE/cut:too early" "$OUTSIDE/changed:checksum" "$OUTSIDE/newer:format 3" '/dev/zero:not a session'; do
		assert_status 1 cowl import "${case%%:*}"
		assert_contains "$output" "${case#*:}"
		assert_equal "$(session_folder)" ''
	done
}

@test "rows that no session could have are refused" {
	file="row: \"node\", id: 4, mode: $FILE" folder="row: \"node\", id: 4, mode: $FOLDER"
	refuses 'cannot be called' "$file" 'row: "entry", parent: 3, name: "../up", node: 4'
	refuses 'no clean path' "$file" 'row: "base", path: "./../up", node: 4'
	refuses 'leads to no node' 'row: "entry", parent: 3, name: "a", node: 9'
	refuses 'two places' "$folder" 'row: "entry", parent: 3, name: "a", node: 4' 'row: "entry", parent: 4, name: "a", node: 4'
	refuses 'two places' "$folder" 'row: "entry", parent: 3, name: "a", node: 4' \
		'row: "entry", replaced_by: 5, parent: 4, name: "a", node: 4'
	refuses 'leads to the root' 'row: "entry", parent: 3, name: "a", node: 2'
	refuses 'must be the root' "row: \"node\", id: 3, mode: $FOLDER, flags: 1, origin: \"~\""
	refuses 'of a type' "row: \"node\", id: 4, mode: $((020666))"
	refuses 'content is missing' "$file, size: 1, file: 1, length: 1"
	refuses 'out of range' "$file, size: 2000000000000"
	refuses 'not in order' 'row: "layer", file: 1, below_file: 1, below_offset: -1, below_length: 1'
	refuses 'is no link' "$file, flags: 9, origin: \"./a\", target: \"/etc/passwd\""
}

@test "an import cannot draw files of this machine into the project or the diff" {
	mkdir ~/.zsh
	echo canary >~/.zsh/settings
	refuses 'passes off' "row: \"node\", id: 4, mode: $FILE" 'row: "base", path: "~/.zsh/settings", node: 4'
	refuses 'passes off' "row: \"node\", id: 4, mode: $FILE" 'row: "base", replaced_by: 5, path: "~/.zsh/settings", node: 4'
	refuses 'passes off' "row: \"node\", id: 4, mode: $FILE" 'row: "base", path: "~/.zsh/settings", node: 4' \
		'row: "entry", parent: 2, name: ".zsh", node: 0' 'row: "entry", replaced_by: 5, parent: 2, name: ".zsh", node: -1'

	import_rows "row: \"node\", id: 4, mode: $FOLDER, flags: 1, origin: \"~/.zsh\"" \
		"row: \"node\", id: 5, mode: $FILE, flags: 1, size: 7, origin: \"~/.zsh/settings\", sha256: \"00\"" \
		'row: "entry", parent: 3, name: "folder", node: 4' 'row: "entry", parent: 3, name: "file", node: 5'
	assert_equal "$(json .session status)" made-up
	assert_lacks "$(cowl diff --binary 2>&1; jail 'cat file folder/*' 2>&1; cowl apply --all 2>&1; grep -r . .)" canary
}

@test "git am takes the patches" {
	make_repo
	jail 'echo 21 >>numbers.txt; git commit -qam "Count on: to 21"; head -c 99 /dev/urandom >blob; chmod +x blob'
	tree=$(jail_tree)
	assert_matches "$(cowl export --patches "$OUTSIDE/patches")" '/0001-Count-on-to-21.patch.*/0002-'
	assert_equal "$(git log --format=%s; git status --short)" 'First commit'
	git am -q "$OUTSIDE"/patches/*
	assert_equal "$(host_tree)" "$tree"
}

@test "another linked worktree takes the files, and says that the commits stay behind" {
	make_repo
	git clone -q . ~/clone
	git -C ~/clone worktree add -q ~/theirs
	git worktree add -q ~/ours
	cd ~/ours
	jail 'echo 21 >>numbers.txt; git commit -qam Work'
	cowl export -o "$OUTSIDE/file"
	cd ~/theirs
	assert_status 0 cowl import "$OUTSIDE/file"
	assert_contains "$output" 'not its commits'
	assert_contains "$output" 'in a plain clone'
	assert_equal "$(changes home)" ''
	cowl apply -m Files
	assert_equal "$(git show HEAD:numbers.txt)" "$(seq 21)"
	assert_equal "$(jail 'git status --porcelain')" ''
}
