#!/usr/bin/env bats
# A rule that restricts holds however it is written, or is refused with the cause.
# shellcheck disable=SC2016,SC2088,SC1003

load helpers
load policy

NFC=$'r\xc3\xa9sum\xc3\xa9.txt'
NFD=$'re\xcc\x81sume\xcc\x81.txt'

# Each line is a rule, "=>", and the paths that it must hide.
ways() {
	cat <<-END
		PRIVATE => private/notes
		./Private/NOTES => private/notes
		*.CSV => a.csv api/data/c.csv
		$NFC => $NFD
		RÉSUMÉ.TXT => $NFD
		r?sum?.txt => $NFD
		ΣΟΦΟΣ => σοφος
		/private => private/notes
		/private/* => private/notes
		./private => private/notes
		private//notes => private/notes
		api/../private/./notes => private/notes
		project/private => private/notes
		$PROJECT/private => private/notes
		~/project/private/ => private/notes
		\$HOME/project/private => private/notes
		file://$PROJECT/private => private/notes
		data/*.csv => api/data/c.csv
		*.{csv,db} => a.csv b.db
		{private,api/{data,x}}/* => private/notes api/data/c.csv
		*.{csv, db} => b.db
		a.csv,b.db => a.csv b.db
		*.csv, private/ => a.csv private/notes
		*.csv *.db => a.csv b.db
		a.csv;b.db => a.csv b.db
		"private" => private/notes
		'private/', => private/notes
		“private” => private/notes
		- private => private/notes
		private/ # customers => private/notes
		private$(printf '\302\240') => private/notes
		private\\notes => private/notes
		.\\private\\* => private/notes
		a.csv/ => a.csv
		api/**.csv => api/data/c.csv
		app/[id]/*.ts => app/[id]/page.ts
		current => current store/v2/notes
		current/ => current store/v2/notes
		current/notes => store/v2/notes
		cur*/notes => store/v2/notes
		latest/ => api/latest store/v1/notes
		*.lnk => store/blob
	END
}

setup() {
	fresh_home
	plant a private/notes a.csv b.db api/data/c.csv "$NFD" σοφος 'app/[id]/page.ts' store/{v1,v2}/notes store/blob keep.c
	ln -s store/v2 current
	ln -s ../store/v1 api/latest
	ln -s ../store/blob api/a.lnk
}

# assert_hides_each COMMAND: COMMAND puts its argument in force, with $options for explain.
assert_hides_each() {
	local line paths report options=()
	while IFS= read -r line; do
		read -ra paths <<<"${line#* => }"
		"$1" "${line% => *}"
		report=$(cowl explain --json "${options[@]}" "${paths[@]/#/./}" ./keep.c) || fail "refused: $line" || return
		[[ $(grep -c '"hidden"' <<<"$report") == "${#paths[@]}" && ${report##*$'\n'} == *'"staged"'* ]] ||
			fail "$line" "$report" || return
	done < <(ways)
}

as_option() { options=("--hide=$1"); }
as_ignore_line() { printf '%s\n' "$1" >.cursorignore; }

@test "an option hides what it means" { assert_hides_each as_option; }

@test "a line of an ignore file hides what it means" { assert_hides_each as_ignore_line; }

@test "a file may be named with @, as in a prompt" {
	assert_equal "$(jail --hide @private 'test -e private || echo hidden')" hidden
}

@test "a notation that is no glob is refused with the cause" {
	for rule in '.*\.csv' '^private' 'csv$' '*.@(csv|db)' 'v{1..2}' 'C:\work\private' '%USERPROFILE%\x' '~me/private' \
		'Read(./private/**)' ':(glob)private' "$(printf '{a,b}%.0s' {1..9})"; do
		assert_status 125 jail "--hide=$rule" true
		assert_contains "$output" "${rule:0:9}"
	done
	printf '# one\n^private\n' >.aiignore
	assert_status 125 jail true
	assert_contains "$output" ".aiignore:2: '^private' is a regular expression"
	yes '{a,b,c,d,e,f}{a,b,c,d,e,f}' | head -n 9999 >.aiignore
	assert_status 125 jail true
	assert_contains "$output" 'limit of 20000 globs'
}

@test "the usual lines of ignore files hide no more than they say" {
	plant a x.py cover/a src/a 'Network' lib/a
	printf '%s\n' '*.py,cover' '*,cover' '*$py.class' '~$*' '$RECYCLE.BIN/' '\#*\#' '.\#*' '\*' '*- [Bb]ackup ([0-9]).rdl' \
		'Network Trash Folder' '*.py[cod]' '* Copy' 'Generated\ Files/' $'caf\xe9' >.cursorignore
	assert_access staged ./x.py src/a ./Network lib/a ./keep.c
	assert_access hidden ./café
}

@test "a typed rule that matches nothing is named" {
	assert_status 0 jail --hide privte --hide ./nots --hide '*.csv' --hide ./PRIVATE --protect ./new true
	assert_lines "$output" "cowl: warning: 'privte' matches nothing in the project so far" \
		"cowl: warning: './nots' matches nothing so far"
	assert_status 0 cowl deny /private
	assert_contains "$output" "there is no '/private'"
}

@test "a path through a link is followed however large the project is" {
	mkdir -p many/{1..400} a/b/c
	ln -s ../../../store/v1 a/b/c/link
	printf '%s\n' '*.tmp' a/b/c/link/ >.cursorignore
	assert_access hidden store/v1/notes
}

@test "a rule from a subfolder can start at the top, and that folder's configuration holds" {
	make_repo
	echo '{"hide": ["data"], "net": "none"}' >api/.cowl.json
	assert_access unreadable --folder=api --hide=private/notes ../private/notes data/c.csv
	assert_equal "$(rules net --folder=api)" none
}

@test "an ignore file in a subfolder hides there, and a broken one hides its folder" {
	plant a api/private/notes api/deep/{b,keep}.db node_modules/p/index.js broken/a
	printf '%s\n' private/ '*.db' '!keep.db' >api/.geminiignore
	echo '*' >node_modules/p/.cursorignore
	printf '\0' >broken/.aiignore
	assert_lines "$(jail 'mv api moved; find moved broken private node_modules b.db -type f ! -name ".*" | sort')" \
		b.db moved/data/c.csv moved/deep/keep.db node_modules/p/index.js private/notes
	assert_contains "$(cowl explain broken/a)" 'broken/.aiignore holds a NUL byte'
}

@test "ignore files that deny access hide, and those that only trim an index do not" {
	plant a one two dist/a api/three vault/a
	echo one >.aiexclude
	ln -s .aiexclude .aiignore
	echo two >.rooignore
	echo three >api/.aiexclude
	touch vault/.aiexclude
	echo dist | tee .aiderignore .clineignore >.codeiumignore
	assert_access hidden ./one ./two api/three vault/a
	assert_access staged dist/a api/data/c.csv
	jail 'echo >.aiexclude; echo >.rooignore'
	assert_status 3 cowl apply .aiexclude
	assert_status 3 cowl apply .rooignore
}

@test "secrets, protected files and held files are known in any letter case" {
	plant a .ENV
	make_repo
	git rm -q --cached .ENV
	jail --protect ./locked --protect current/ 'test ! -e .ENV; ! touch LOCKED || exit; ! touch store/v2/new || exit; echo a >.ENVRC'
	assert_status 3 cowl apply -m work
	assert_absent .ENVRC
}

@test "a project that is not trusted can tighten every key, and loosen none" {
	local settings='[.rules[] | select(.layer == "project") | "\(.key)=\(.value)"] | sort | join(" ")'
	user_config '{"net": "host", "pids": 50, "gpu": true, "terminal": "all"}'
	echo '{"net": "gate", "home": "empty", "pids": 9, "disk": "1G", "timeout": 5, "gpu": false, "read-only": true,
		"profile": "strict", "terminal": "window", "allow": []}' >.cowl.json
	assert_equal "$(json "$settings" explain 2>&1)" \
		'disk=1G gpu=false home=empty net=gate pids=9 read-only=true strict=true terminal=window timeout=5'
	user_config '{"net": "none", "pids": 5, "profile": "review", "own-keys-only": true}'
	echo '{"net": "gate", "home": "dotfiles", "pids": 9, "read-only": false, "rm": true, "quiet": true, "ssh-agent": true,
		"profile": "npm", "terminal": "desktop", "own-keys-only": false}' >.cowl.json
	assert_equal "$(json "$settings" explain)" ''
	assert_contains "$(cowl explain 2>&1)" "skipping 'home', 'net', 'own-keys-only', 'pids', 'profile', 'quiet', 'read-only', 'rm'"
}

@test "its 'ask' holds a read, and offers nothing that is hidden" {
	plant a ~/.ssh/id_rsa ~/notes/a .env
	echo '{"ask": ["*.csv", "~/.ssh", "~/notes", ".env"]}' >.cowl.json
	assert_access hidden ~/.ssh/id_rsa ./.env
	assert_access outside ~/notes/a
	assert_contains "$(cowl explain ./a.csv)" 'ask *.csv'
}
