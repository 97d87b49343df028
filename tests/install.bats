#!/usr/bin/env bats
# What `make install` leaves: programs that work from there, man pages and completions.
load helpers

make_with_prefix() { make -s -C "${COWL%/*}" "$1" prefix="$2" >/dev/null; }

setup_file() {
	export PREFIX=$BATS_FILE_TMPDIR/prefix
	make_with_prefix install "$PREFIX"
}

setup() {
	fresh_home
	PATH=$PREFIX/bin:$PATH
	unset -f cowl
}

verbs() { cowl help | awk '/^  [a-z]/ { print $1 }'; }

# completions_in_SHELL LINE: what Tab offers at the end of LINE, sorted.
completions_in_bash() {
	bash -c 'source "$0"; read -ra COMP_WORDS <<<"$1"; [[ $1 != *" " ]] || COMP_WORDS+=("")
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _cowl; printf "%s\n" "${COMPREPLY[@]}"' \
		"$PREFIX/share/bash-completion/completions/cowl" "$1" | sort
}

completions_in_fish() {
	fish --no-config -c 'source $argv[1]; complete -C $argv[2]' \
		"$PREFIX/share/fish/vendor_completions.d/cowl.fish" "$1" | cut -f 1 | sort
}

@test "an installed cowl does the main job, also after its prefix has moved" {
	cp -a "$PREFIX" "$OUTSIDE/moved"
	PATH=$OUTSIDE/moved/bin:$PATH
	make_repo
	mkdir ~/.ssh
	echo key >~/.ssh/id_ed25519
	cowl run -q -- sh -c 'echo 21 >>numbers.txt; test ! -e ~/.ssh/id_ed25519' 3>&-
	cowl apply -m 'Count on'
	assert_equal "$(git show HEAD:numbers.txt)" "$(seq 21)"
	assert_lines "$(ls "$PREFIX/bin")" cowl
}

@test "uninstall takes back every file" {
	cp -a "$PREFIX" "$OUTSIDE/copy"
	make_with_prefix uninstall "$OUTSIDE/copy"
	assert_equal "$(find "$OUTSIDE/copy" ! -type d)" ''
}

@test "every verb has a man page that names all of its options" {
	local verb option page overview
	overview=$(tr -d "\\\\" <"$PREFIX/share/man/man1/cowl.1")
	for verb in $(verbs); do
		assert_contains "$overview" "cowl-$verb"
		page=$(tr -d "\\\\" <"$PREFIX/share/man/man1/cowl-$verb.1")
		for option in $(cowl help "$verb" | grep -oE -- '^ +(-., )?--[a-z-]+' | grep -oE -- '--.*'); do
			assert_contains "$page" "$option"
		done
	done
	assert_contains "$overview" cowl-apply
}

@test "bash and fish complete verbs, options, sessions and points" {
	jail -s alpha 'touch file'
	jail -s beta 'touch file'
	cowl checkpoint -s alpha early
	local complete
	for complete in completions_in_bash completions_in_fish; do
		assert_equal "$($complete 'cowl ')" "$(verbs | sort)"
		assert_lines "$($complete 'cowl apply --allow')" --allow-risky
		assert_lines "$($complete 'cowl status -s ')" alpha beta
		assert_lines "$($complete 'cowl rollback -s alpha ')" early start turn-1
		assert_lines "$($complete 'cowl revert '; $complete 'cowl diff --turn '; $complete 'cowl turn ')" turn-1 1 begin end
		assert_lines "$($complete 'cowl run --home ')" dotfiles empty full
		assert_contains "$($complete 'cowl run --hide .env sha256s')" sha256sum
	done
}

zsh_shows() { tmux -S "$OUTSIDE/tmux" capture-pane -p | grep -qF -- "$1"; }

@test "zsh completes a verb, an option and a session" {
	jail -s alpha 'touch file'
	echo "fpath+=($PREFIX/share/zsh/site-functions); autoload compinit; compinit -u -D; PS1='ready> '" >~/.zshrc
	tmux -S "$OUTSIDE/tmux" new-session -d zsh -d 3>&-
	eventually zsh_shows 'ready>'
	tmux -S "$OUTSIDE/tmux" send-keys 'cowl disc' Tab --sess Tab a Tab
	eventually zsh_shows 'cowl discard --session alpha'
	tmux -S "$OUTSIDE/tmux" send-keys C-u 'cowl run -q sha256s' Tab
	eventually zsh_shows 'cowl run -q sha256sum'
	tmux -S "$OUTSIDE/tmux" kill-server
}

JOB=$BATS_TEST_DIRNAME/../packaging/container/cowl-job

@test "the container's job leaves a session that applies elsewhere, even if its command fails" {
	make_repo
	mkdir "$OUTSIDE/work"
	cd "$OUTSIDE/work"
	assert_status 4 env REPOSITORY="file://$PROJECT" ARTIFACTS="$OUTSIDE/artifacts" XDG_STATE_HOME="$OUTSIDE/state" \
		"$JOB" -- sh -c 'echo 21 >>numbers.txt; exit 4' 3>&-
	assert_contains "$(cat "$OUTSIDE/artifacts/report.html")" numbers.txt
	assert_contains "$(cat "$OUTSIDE/artifacts/summary.md")" numbers.txt
	assert_equal "$(jq -r '.changes[].path' "$OUTSIDE/artifacts/status.json")" numbers.txt

	cd "$PROJECT"
	cowl import "$OUTSIDE/artifacts/session.cowl"
	cowl apply -m 'Count on'
	assert_equal "$(git show HEAD:numbers.txt)" "$(seq 21)"
}

@test "the container's job leaves its artifacts when it is told to stop" {
	export ARTIFACTS=$OUTSIDE/artifacts
	background "$JOB" -- sh -c 'echo half >done; echo started; exec sleep 1000' >"$OUTSIDE/log"
	local job=$! status=0
	eventually grep -q started "$OUTSIDE/log"
	kill -TERM "$job"
	wait "$job" || status=$?
	assert_equal "$status" 143
	assert_equal "$(jq -r '.changes[].path' "$ARTIFACTS/status.json")" 'done'
	test -s "$ARTIFACTS/session.cowl"
}
