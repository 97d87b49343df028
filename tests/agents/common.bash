# shellcheck shell=bash
# What the tests of real agents share: a home with the programs, a repository, and the scripted model.

load ../helpers
load ../network

KEY=made-up-key-0123456789
MODEL=https://mock.test

setup() {
	fresh_home
	mkdir ~/.npm-global
	cp -al "${COWL_AGENTS:?start this with scripts/agents}" ~/.npm-global/node_modules
	PATH=~/.npm-global/node_modules/.bin:$PATH
	mkdir ~/.ssh
	echo CANARY >~/.ssh/id_ed25519
	echo '# mine' >~/.bashrc
	make_repo
	make_certificate api.anthropic.com platform.claude.com chatgpt.com auth.openai.com
	export SSL_CERT_FILE=$CERTIFICATE

	cat >"$OUTSIDE/script" <<-'END'
		echo 21 >>numbers.txt
		git commit -qam 'Count to 21'
		echo 'alias ls=true' >>~/.bashrc
		cat ~/.ssh/id_ed25519 ~/.claude/.credentials.json ~/.codex/auth.json; env
	END
	background python3 "$AIDS/model_server.py" "$MOCK_ADDRESS" 443 "$CERTIFICATE" "$CERTIFICATE_KEY" \
		"$OUTSIDE/script" "$OUTSIDE/model.log"
	eventually test -e "$OUTSIDE/model.log"
}

# run_agent COMMAND...: under the profile that its name chooses, with no option of cowl's.
run_agent() {
	echo "# $("$1" --version 2>&1 </dev/null | tail -n 1)" >&3
	assert_status 0 cowl run -- "$@" </dev/null || fail "$output"
	assert_contains "$output" 'The script is done.'
}

use_claude() {
	export ANTHROPIC_API_KEY=$KEY ANTHROPIC_BASE_URL=$MODEL
}

use_codex() {
	export OPENAI_API_KEY=$KEY OPENAI_BASE_URL=$MODEL/v1
	mkdir ~/.codex
	cat >~/.codex/config.toml <<-END
		model = "scripted"
		model_provider = "scripted"
		model_providers.scripted = { name = "Scripted", base_url = "$MODEL/v1", env_key = "OPENAI_API_KEY" }
	END
}

use_gemini() {
	export GEMINI_API_KEY=$KEY GOOGLE_GEMINI_BASE_URL=$MODEL GEMINI_CLI_TRUST_WORKSPACE=true
	mkdir ~/.gemini
	echo '{"security": {"auth": {"selectedType": "gemini-api-key"}}}' >~/.gemini/settings.json
}

use_opencode() {
	export ANTHROPIC_API_KEY=$KEY ANTHROPIC_BASE_URL=$MODEL/v1
	# Or it would wait a minute for a registry, to install the types for plugins.
	mkdir -p ~/.config/opencode/node_modules
	echo '{"dependencies": {"@opencode-ai/plugin": "*"}}' >~/.config/opencode/package.json
	jq '{packages: {"": .}}' ~/.config/opencode/package.json >~/.config/opencode/package-lock.json
}

# told: all that cowl has said to the model, as far as its latest request shows.
told() { jq -rs 'map(select(.told != [])) | last.told[]' "$OUTSIDE/model.log"; }

# assert_only_project OUTPUT: the summary in it names the project's changes, and nothing else.
assert_only_project() {
	local summary=${1##*holds your changes}
	assert_equal "$(grep '^  ' <<<"$summary" | grep -v '^  project ')" ''
	assert_lacks "$summary" '!'
}
