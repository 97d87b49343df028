#!/usr/bin/env bats
# Which paths a jail sees and may write.
# shellcheck disable=SC2016,SC2030,SC2031,SC2088

load helpers
load policy

@test "each home mode shows its part, and none shows a secret or the store" {
	plant a ~/.vimrc ~/Documents/a ~/.ssh/id_rsa
	jail true
	local look='cd; find . -type f ! -name .gitconfig | sort'
	assert_lines "$(jail "$look")" ./.vimrc
	assert_lines "$(jail --home full "$look")" ./.vimrc ./Documents/a
	assert_equal "$(jail --home empty 'ls -A ~')" project
	assert_access hidden --read="$STATE" --write="$STATE" --share="$STATE/projects" "$STATE" "$STATE/projects"
}

@test "secrets are hidden and their lookalikes are not" {
	plant a .env sub/.env.local server.key id_ed25519 ~/.zsh_history ~/.config/gh/hosts.yml ~/.codex/auth.json
	plant '-----BEGIN CERTIFICATE-----' fullchain.pem
	plant $'-----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----' cert.pem
	plant a .env.example .env.prod.sample id_ed25519.pub node_modules/a/test.pem venv/.env/bin/python \
		~/.local/lib/site-packages/a/b.pem ~/.config/gh/config.yml
	assert_access hidden cert.pem .env sub/.env.local server.key id_ed25519 ~/.zsh_history ~/.config/gh/hosts.yml ~/.codex/auth.json
	assert_access staged .env.example .env.prod.sample id_ed25519.pub fullchain.pem node_modules/a/test.pem \
		venv/.env/bin/python ~/.local/lib/site-packages/a/b.pem ~/.config/gh/config.yml
}

@test "a tracked file is no secret, and stays listed if a rule hides it" {
	plant a test.pem private/a inner/test.key
	(cd inner && make_repo)
	git init -q && git add test.pem private && git commit -qm first
	plant a private/new inner/real.key
	assert_access staged test.pem inner/test.key
	assert_access hidden --hide=private private/new inner/real.key
	assert_access unreadable --hide=private private/a
	assert_equal "$(jail --hide private 'cat private/a 2>/dev/null || git status --porcelain -uno | grep -c "^.D" || true')" 0
}

@test "a grant lifts the secret that it names, and no other" {
	plant a ~/.ssh/id_rsa ~/.ssh/config ~/.config/gcloud/a ~/other/.env ~/other/code
	assert_access read-only --read=~/.ssh ~/.ssh/id_rsa
	assert_access staged --write=~/.ssh ~/.ssh/id_rsa
	assert_access hidden --read=~ --write=~/.config --read=~/other ~/.ssh/config ~/.config/gcloud/a ~/other/.env
	assert_equal "$(jail --read ~/.ssh/config 'ls -A ~/.ssh')" config
	assert_fails jail --read ~/other 'echo b >~/other/code'
}

@test "the more specific or later rule wins, but protect always does" {
	plant a data/a data/open/a
	user_config '{"hide": ["./data"], "read": ["./data/open"], "protect": ["*.lock"]}'
	assert_access hidden data/a
	assert_access staged data/open/a --read=data data/a
	assert_access hidden --hide=./data data/open/a
	assert_access read-only --write=a.lock --share=a.lock ./a.lock
	assert_access staged ~/.vim/a.lock
	assert_access staged --read-only --write=out ./out/a
	assert_access read-only --read-only --write=. ./a
}

@test "a glob never hides the project for a folder above it" {
	mkdir -p ~/work/app && cd ~/work/app
	plant a a work/a ../sibling/a
	assert_equal "$(jail --hide work --hide ~/work 'ls; ls ..')" $'a\napp'
}

@test "a name with brackets or broken UTF-8 can be ruled" {
	plant a 'app/[id].ts' app/i.ts $'caf\351/a'
	assert_equal "$(jail --hide 'app/[id].ts' --hide $'./caf\351' 'find . -type f')" ./app/i.ts
}

@test "variables that move a folder move its secrets and keep it visible" {
	export XDG_CONFIG_HOME=~/conf CARGO_HOME=$OUTSIDE/cargo KUBECONFIG=~/.one:~/.two XDG_STATE_HOME=~/.state
	plant CANARY ~/conf/gcloud/a ~/.config/gcloud/a "$CARGO_HOME/credentials.toml" ~/.two ~/.local/state/cowl/a
	plant seen ~/conf/starship.toml "$CARGO_HOME/bin/tool"
	assert_lines "$(jail 'grep -rl CANARY ~ $CARGO_HOME || true; cat $XDG_CONFIG_HOME/starship.toml $CARGO_HOME/bin/tool')" seen seen
}

@test "stowed dotfiles work, and stowed secrets stay hidden under both names" {
	plant seen ~/dots/nvim/init.lua "$OUTSIDE/dots/rc"
	plant CANARY ~/dots/unlinked ~/.stow/kube/config ~/.stow/cloud ~/Documents/a
	plant 'export A_TOKEN=CANARY' ~/.stow/shell
	mkdir -p ~/.config/nvim ~/.aws
	ln -s ../../dots/nvim/init.lua ~/.config/nvim/init.lua
	ln -s "$OUTSIDE/dots/rc" ~/.inputrc
	ln -s .stow/kube ~/.kube
	ln -s ../.stow/cloud ~/.aws/credentials
	ln -s .stow/shell ~/.bashrc
	ln -s . ~/.self
	assert_lines "$(jail 'grep -rl CANARY ~ || true; cat ~/.config/nvim/init.lua ~/.inputrc')" seen seen
}

@test "a toolchain on PATH is visible, and of a checkout only its programs" {
	plant a ~/tools/sdk/{bin,lib}/a ~/src/app/{bin,lib,.git}/a ~/tools/private
	PATH=$HOME/tools/sdk/bin:$HOME/src/app/bin:$PATH
	assert_access staged ~/tools/sdk/lib/a ~/src/app/bin/a
	assert_access outside ~/src/app/lib/a ~/tools/private
}

@test "a link in the project widens nothing" {
	plant CANARY ~/private/a ~/.bashrc
	ln -s ~/private bin
	ln -s ~/.bashrc .aider.chat.history.md
	user_config '{"read": ["./bin"]}'
	PATH=$PROJECT/bin:$PATH VIRTUAL_ENV=$PROJECT/bin assert_access outside ~/private/a
	assert_access staged --profile=aider ~/.bashrc
	assert_access read-only --read=bin ~/private/a
	ln -s ~/private/a .cursorignore
	assert_status 1 cowl explain
	assert_lacks "$output" CANARY
}

@test "an empty home still holds the command" {
	fake_command tool 'ls -A ~/.local ~/.local/bin'
	plant a ~/.local/bin/other ~/.local/share/a
	assert_equal "$(cowl run -q --home empty tool | xargs)" "$HOME/.local: bin $HOME/.local/bin: tool"
}

@test "the project may be outside a linked home, be the home, or be a linked worktree" {
	plant a ~/.ssh/id_rsa ~/Documents/a ~/.vimrc
	ln -s "$HOME" "$WORLD/link"
	HOME=$WORLD/link assert_access hidden --folder="$OUTSIDE" "$WORLD/link/.ssh/id_rsa"
	HOME=$WORLD/link assert_access staged --folder="$OUTSIDE" "$WORLD/link/.vimrc" ./a
	assert_access outside --folder="$HOME" ~/Documents/a
	assert_access hidden --folder="$HOME" ~/.ssh/id_rsa "$STATE"
	make_repo
	git worktree add -q ../linked
	assert_access staged --folder=../linked "$PROJECT/.git/HEAD"
	assert_access outside --folder=../linked "$PROJECT/numbers.txt"
	assert_access read-only --folder=../linked --read-only "$PROJECT/.git/HEAD"
}

@test "a mixed file loses its token in the jail and keeps it through an apply" {
	printf '%s\n' fund=false //registry.test/:_authToken=CANARY >~/.npmrc
	assert_lines "$(jail 'cat ~/.npmrc; echo color=false >>~/.npmrc')" fund=false //registry.test/:_authToken=
	assert_lacks "$(cowl diff --home)" CANARY
	assert_fails grep -rq CANARY "$STATE"
	cowl apply --home --allow-risky
	assert_lines "$(cat ~/.npmrc)" fund=false //registry.test/:_authToken=CANARY color=false
	assert_contains "$(jail --read ~/.npmrc 'cat ~/.npmrc')" CANARY
}

@test "a substitute stands in for a secret" {
	plant CANARY .env
	plant test "$OUTSIDE/values"
	assert_equal "$(jail --substitute ".env=$OUTSIDE/values" 'cat .env')" test
	assert_status 125 jail --substitute .env=absent true
}

@test "a refusal is journaled with its rule, and a grant lifts it" {
	plant a ~/.aws/config
	assert_status 0 cowl run -- sh -c 'cat ~/.aws/config; true'
	assert_contains "$output" 'denied   ~/.aws'
	assert_equal "$(json 'select(.op == "denied") | .rule' log)" 'secret ~/.aws'
	assert_equal "$(jail --read ~/.aws 'cat ~/.aws/config')" a
}

@test "explain names the rule, its source and the remedy" {
	user_config '{"hide": ["*.db"], "allow": ["*.example.org"], "deny": ["bad.example.org"]}'
	assert_lines "$(cowl explain './a b.db')" 'a b.db is hidden' '  rule: hide *.db' '  from: ~/.config/cowl/config.json' \
		"  hint: the user can run 'cowl allow ./'a b.db'' outside the jail, or pass --read 'a b.db'"
	assert_lines "$(json '"\(.allowed) \(.rule)"' explain a.example.org bad.example.org example.org a.example.org:22)" \
		'true allow *.example.org' 'false deny bad.example.org' 'false net gate, and no rule allows it' \
		'false net gate, and no rule allows it'
	assert_access read-only /usr/bin/env
}
