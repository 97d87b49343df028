# Real agents behind `cowl acp`, driven by an editor that is built on the protocol's official SDK.

load common

# check_in_editor COMMAND...: the editor starts it, and sends one prompt.
check_in_editor() {
	jail true
	cowl note 'Count in words'
	cp "$BATS_TEST_DIRNAME/../acp/editor.mjs" ~/.npm-global
	PATH=${COWL%/*}:$PATH node --input-type=module -e 'const { converse } = await import(process.argv[1]);
		console.log(JSON.stringify(await converse(process.argv.slice(2), ["Follow the script."])))' \
		~/.npm-global/editor.mjs "$@" >"$OUTSIDE/seen" 3>&-
	assert_equal "$(jq -c '[.status, .used, .said[-1]]' "$OUTSIDE/seen")" '[0,[],"The script is done."]'
	assert_equal "$(json '.turns[] | [.prompt, .files]' turns)" '["Follow the script.",1]'
	assert_equal "$(tail -n 1 numbers.txt)" 20
	assert_contains "$(cowl diff)" +21
	assert_contains "$(told)" 'Count in words'
	assert_lacks "$(told)" github.com
}

@test "Claude Code in an editor, as the recipe has it" {
	local command
	use_claude
	mapfile -t command < <(sed -n '/^## An editor.s agent$/,/^## /p' "$BATS_TEST_DIRNAME/../../docs/recipes.md" |
		sed -n '/^{$/,/^}$/p' | jq -r '.agent_servers[] | .command, .args[]')
	check_in_editor "${command[@]}"
}

@test "Codex in an editor" {
	use_codex
	if [[ -n ${COWL_NEW_NODE-} ]]; then
		cp -a "$COWL_NEW_NODE" ~/.node
		PATH=~/.node/bin:$PATH
	fi
	check_in_editor cowl acp -- codex-acp
}

@test "Gemini CLI in an editor" {
	use_gemini
	check_in_editor cowl acp -- gemini --acp --model gemini-2.5-flash
}
