#!/usr/bin/env bats
# The default home: what it shows, what that brings along, and what becomes of the rest.
# shellcheck disable=SC2016,SC2030,SC2031,SC2088

load helpers
load files
load policy

# program PATH LINE: an executable script.
program() {
	plant "#!/bin/sh"$'\n'"$2" "$1"
	chmod +x "$1"
}

@test "the home shows listed places, and neither their neighbours nor their exceptions" {
	plant seen ~/.vim/vimrc ~/.cargo/bin/a ~/.config/git/ignore ~/.cache/pip/a ~/.gitconfig-work ~/.emacs.d/init.el
	plant CANARY ~/.unknownrc ~/.config/unknown/a ~/.cargo/unknown ~/.cache/unknown/a ~/.vim/undodir/a ~/.vimrc2 \
		~/.local/share/unknown/a ~/.emacs.d/recentf ~/.claude/settings.json
	assert_equal "$(jail 'grep -rh "seen\|CANARY" ~' | uniq -c | xargs)" '6 seen'
	assert_access staged --profile=claude ~/.claude/settings.json
	assert_access outside --profile=codex ~/.claude/settings.json
}

@test "a folder that holds many tools' data shows only its listed parts, wherever it has moved" {
	plant seen "$OUTSIDE"/local/{bin,lib}/a "$OUTSIDE/cache/pip/a" ~/dots/config/git/ignore ~/gopath/pkg/a
	plant CANARY "$OUTSIDE/local/share/unknown" "$OUTSIDE/cache/unknown" ~/dots/{config/unknown,mutt} ~/gopath/src/a
	mkdir ~/gopath/bin
	ln -s "$OUTSIDE/local" ~/.local
	ln -s dots/config ~/.config
	ln -s dots/mutt ~/.muttrc
	export XDG_CACHE_HOME=$OUTSIDE/cache GOPATH=~/gopath PATH=~/.local/bin:~/gopath/bin:$PATH XDG_STATE_HOME=$WORLD/state
	assert_equal "$(jail "grep -rh 'seen\|CANARY' ~ '$OUTSIDE'" | uniq -c | xargs)" '5 seen'
	jail 'mkdir $XDG_CACHE_HOME/new ~/.config/new'
}

@test "what a shell sources is there, however it is written" {
	cat >~/.bashrc <<-'END'
		export DOTS="$HOME/my dots"
		[ -f "$DOTS/a" ] && . "$DOTS/a" # don't stop here
		for file in ~/.{b,c} "${DOTS}"/parts/*.sh; do source "$file"; done
		try() { [ -r "$1" ] && . "$1"; }
		try ${UNSET:-$HOME/opt}/e
		files=(~/f
		  ~/g)
		for f in "${files[@]}"; do \. "$f"; done
		if true; then source \
		  ~/host-$(hostname); fi
		cp() { find . ~/private; }
		# source ~/private
		f=~/private; [ -z "$UNSET" ] || . ~/$UNSET || . ~/$(uname)
	END
	plant 'echo a; . "$(dirname "${BASH_SOURCE[0]}")/nested"' ~/my\ dots/a
	plant 'echo more' ~/.b ~/.c ~/my\ dots/{nested,parts/d.sh} ~/opt/e ~/f ~/g ~/host-"$(hostname)"
	plant CANARY ~/private ~/my\ dots/{other,parts/other}
	assert_equal "$(jail 'bash ~/.bashrc; grep -r CANARY ~ || true' | uniq -c | xargs)" '1 a 8 more'
}

@test "so is what zsh, fish, csh, vim, tmux and readline include" {
	plant 'for f (~/zsh/*.zsh(N)) source $f' ~/.zshrc
	plant 'source ${0:A:h}/next' ~/zsh/a.zsh
	plant $'set -l dots ~/fish\ntest -e $dots/a; and source $dots/a' ~/.config/fish/config.fish
	plant 'if (-e ~/csh/a) source ~/csh/a' ~/.cshrc
	plant $'" source ~/private\nsilent! source ~/vim/a' ~/.vimrc
	plant 'source-file -q ~/tmux/a' ~/.tmux.conf
	plant '$include ~/readline/a' ~/.inputrc
	plant a ~/zsh/next ~/{fish,csh,vim,tmux,readline}/a ~/private
	assert_access staged ~/zsh/next ~/{fish,csh,vim,tmux,readline}/a
	assert_access outside ~/private
}

@test "git has the identity, excludes and hooks that it has outside" {
	make_repo
	plant $'[user]\n\temail = work@example.invalid\n[Include] Path = "../more/git config"' ~/work/identity
	plant $'[core]\r\n\texcludesfile = ~/more/ignore ; a comment\r\n\thooksPath = ~/more/hooks\r' ~/more/git\ config
	plant '*.scratch' ~/more/ignore
	program ~/scripts/check '. ~/scripts/shared'
	plant 'echo hook' ~/scripts/shared
	mkdir ~/more/hooks
	ln -s ~/scripts/check ~/more/hooks/pre-commit
	git config --global "includeIf.gitdir:$PROJECT/.path" '~/work/identity'
	assert_lines "$(jail 'touch a a.scratch; git add -A; git commit -qm x 2>&1; git show --format=%ae --name-only')" \
		hook work@example.invalid '' a
}

@test "a repository's own configuration brings in only what is made for git" {
	make_repo
	plant $'[user]\nemail = work@example.invalid' ~/work/identity
	plant CANARY ~/Documents/{a,b}
	git config include.path '~/work/identity'
	git config core.excludesFile ~/Documents/a
	git config core.hooksPath ~/Documents
	assert_equal "$(jail 'git config user.email; grep -r CANARY ~ || true')" work@example.invalid
}

@test "a file of the project chooses nothing that the home shows" {
	plant '. ~/private' rc
	plant CANARY ~/private
	ln -s "$PROJECT/rc" ~/.profile
	plant ". $PROJECT/rc" ~/.bashrc
	assert_access outside ~/private
}

@test "a tool's own file in place of an absent one is no conflict, and replaces the user's only by name" {
	plant mine ~/.tool/state ~/.tool/db
	assert_status 0 cowl run -- sh -c 'mkdir ~/.tool && cd ~/.tool && echo new | tee state db-wal >other'
	assert_lacks "$output" conflict
	assert_equal "$(json '[.changes[] | select(.conflict or .risk)]' status)" '[]'
	cowl apply --all --take-session
	assert_lines "$(cd ~/.tool && grep . -- *)" db:mine other:new state:mine
	assert_status 3 cowl apply ~/.tool/state
	cowl apply --take-session ~/.tool/state
	assert_file ~/.tool/state new
}

@test "a run in the home, or below its repository, sees the dotfiles, what is tracked and its own folder" {
	plant CANARY ~/Documents/tax ~/notes/private ~/.unknownrc
	plant seen ~/.vimrc ~/notes/tracked ./a
	assert_equal "$(cd && jail 'grep -rh "seen\|CANARY" .')" seen
	git -C ~ init -q
	git -C ~ add notes/tracked
	git -C ~ commit -qm notes
	assert_lines "$(jail 'grep -rh "seen\|CANARY" ~; echo more >>~/notes/tracked; git status -s -uno')" \
		seen seen seen ' M ../notes/tracked'
	cowl apply -m more
	assert_lines "$(cat ~/notes/tracked)" seen more
	assert_access staged --home=full ~/Documents/tax
}

@test "a variable arrives with its folder, or not at all" {
	plant seen "$OUTSIDE"/{cache,target}/a ~/info/a ~/notes/a ~/code/a
	export GOCACHE=$OUTSIDE/cache CARGO_TARGET_DIR=$OUTSIDE/target TERMINFO=~/info NOTES=~/notes CCACHE_BASEDIR=~/code \
		CCACHE_DIR=/srv/absent/cache
	assert_lines "$(jail 'cat $GOCACHE/a $CARGO_TARGET_DIR/a $TERMINFO/a; echo b >$GOCACHE/b
		echo "$NOTES$CCACHE_BASEDIR$CCACHE_DIR."; ls ~')" seen seen seen . info project
	assert_equal "$(jail --read ~/notes 'cat $NOTES/a')" seen
	assert_equal "$(jail --home empty 'echo "$TERMINFO."')" .
}

@test "a linked command has the package around it, and no more" {
	local here='cd "$(dirname "$(readlink -f "$0")")"'
	mkdir -p ~/.local/bin ~/src/cli/.git ~/.state/bin
	program ~/src/cli/dist/bin/one "$here; cat ../../package.json"
	program ~/apps/two-1.0/two "$here; cat data"
	program "$OUTSIDE/kit/bin/three" "$here; cat ../share/data"
	program ~/.state/bin/four "$here; cat ../lib/data"
	program ~/Downloads/five 'echo seen'
	plant seen ~/src/cli/package.json ~/apps/two-1.0/data "$OUTSIDE/kit/share/data" ~/.state/lib/data ~/Downloads/package.json
	plant CANARY ~/src/other/a ~/apps/a ~/.state/login ~/Downloads/a
	ln -s ~/src/cli/dist/bin/one ~/apps/two-1.0/two "$OUTSIDE/kit/bin/three" ~/.state/bin/four ~/Downloads/five ~/.local/bin
	PATH=~/.local/bin:$PATH
	assert_equal "$(jail 'one; two; three; four; five; grep -r CANARY ~ || true' | uniq -c | xargs)" '5 seen'
}

@test "a folder on PATH outside the home is read-only, and loses its secrets" {
	program "$OUTSIDE/kit/bin/tool" 'cat "$(dirname "$0")/../lib/data"'
	plant seen "$OUTSIDE/kit/lib/data"
	plant CANARY "$OUTSIDE/kit/bin/.env"
	PATH=$OUTSIDE/kit/bin:$PATH
	assert_equal "$(jail "tool; grep -r CANARY '$OUTSIDE' || true")" seen
	assert_fails jail "touch '$OUTSIDE/kit/bin/new'"
}

@test "the link that led to the project is there, without its other entries" {
	plant seen "$OUTSIDE/code/app/a" "$OUTSIDE/code/other/a"
	ln -s "$OUTSIDE/code" ~/code
	cd ~/code/app
	assert_lines "$(jail 'cat ~/code/app/a; ls ~/code/')" seen app
}

@test "the summary names what was missed, with a command that shows it and opens no key" {
	plant seen ~/.toolrc ~/.config/tool/settings ~/'my data'/a ~/.unasked
	plant CANARY ~/.ssh/config ~/.cloud/profile/id_rsa ~/.vault/token .env
	local look='cd; cat .toolrc .config/tool/settings my\ data/a .ssh/config .cloud/a .vault/a .nothing project/.env 2>&- || true'
	assert_status 0 cowl run -- sh -c "$look"
	assert_lines "$(sed 1,2d <<<"$output")" '  absent   ~/.toolrc, ~/.config/tool, ~/my data' \
		"  to show  cowl allow --save ~/.toolrc ~/.config/tool ~/'my data'" '  denied   ~/.ssh, ~/.cloud, ~/.vault, .env'
	eval "$(sed -n 's/^  to show //p' <<<"$output")"
	assert_lines "$(jail --new "$look; echo new >.config/tool/state")" seen seen seen
}

@test "the summary names a link that leads out of the jail" {
	plant a "$OUTSIDE/target/a" ~/data/sets/a ~/data/private ~/unused/a
	ln -s "$OUTSIDE/target" ~/data/sets ~/unused /usr/include .
	assert_status 0 cowl run -- sh -c 'cat target/a sets/a include/stdio.h >/dev/null 2>&1; true'
	assert_lines "$(sed 1,2d <<<"$output")" "  links    target -> $OUTSIDE/target, sets -> ~/data/sets" \
		"  to show  cowl allow --save $OUTSIDE/target ~/data/sets" "  to allow --write $OUTSIDE/target --write ~/data/sets"
}

@test "allowing a folder shows it even if a tool has made its own meanwhile" {
	plant mine ~/.tool/{settings,state} ~/.tool/themes/dark
	jail 'mkdir -p ~/.tool/themes; cd ~/.tool; echo new | tee state >themes/light'
	assert_status 0 cowl allow --save ~/.tool
	assert_contains "$output" "'cowl discard ~/.tool/state'"
	assert_lines "$(jail 'cd ~/.tool; cat settings state themes/*')" mine new mine new
	cowl discard ~/.tool/state
	assert_equal "$(jail 'cat ~/.tool/state')" mine
}

@test "what would make later runs see more is held back" {
	plant '. ~/first' ~/.bashrc
	plant 'for f in ~/parts/*.sh; do . $f; done' ~/first
	plant 'source ~/vim/keys' ~/.vimrc
	plant a ~/parts/a.sh ~/vim/keys ~/Documents/a ~/.config/git/a
	jail 'cd; mkdir .m2; echo ". ~/Documents/a" | tee parts/new.sh vim/keys .m2/settings.xml >.config/git/a
		ln -s ../Documents .config/htop; ln -s ../vim .config/btop; ln -s git .config/lf; ln -s nowhere .config/bat'
	assert_lines "$(json '.changes[] | select(.held) | .path' status | sort)" '~/.config/btop' '~/.config/htop' \
		'~/.m2/settings.xml' '~/parts/new.sh' '~/vim/keys'
}

starts_beside_dead_links() { assert_equal "$(timeout -s KILL 30 "$COWL" run -q -- cat ~/.inputrc)" seen; }

@test "dotfiles that link into a dead mount do not hold up the start" {
	local name
	mkdir "$OUTSIDE/share"
	plant seen "$OUTSIDE/rc"
	ln -s "$OUTSIDE/rc" ~/.inputrc
	for name in .models .aws .bashrc .cargo .cache .m2; do
		ln -s "$OUTSIDE/share/$name" ~/$name
	done
	with_mounts 'exec 9<>/dev/fuse
		mount -i -t fuse -o "fd=9,rootmode=40755,user_id=$(id -u),group_id=$(id -g)" dead "$OUTSIDE/share"' starts_beside_dead_links
}

@test "a session cannot commit its way to a document below the home's repository" {
	plant CANARY ~/Documents/tax
	git -C ~ init -q
	git -C ~ commit -q --allow-empty -m first
	jail 'mkdir ~/Documents; echo mine >~/Documents/tax; git add ~/Documents; git commit -qm tax; rm -r ~/Documents'
	assert_status 3 cowl apply
	assert_fails jail --new 'cat ~/Documents/tax'

	plant CANARY ~/code/source
	(cd ~/code && make_repo)
	git -C ~ update-index --add --cacheinfo "160000,$(git -C ~/code rev-parse HEAD),code"
	assert_equal "$(jail --new 'ls ~/code')" ''
}

@test "deep links of settings, links outside the home, and what start-up files put on PATH are there" {
	plant seen ~/dots/keys.lua "$OUTSIDE/real/a"
	mkdir -p ~/.config/nvim/lua/mine
	ln -s ~/dots/keys.lua ~/.config/nvim/lua/mine
	ln -s real "$OUTSIDE/cache"
	program ~/tools/bin/later 'echo seen'
	plant 'PATH=$HOME/tools/bin:$PATH' ~/.profile
	plant 'echo seen' ~/shared.sh
	fake_command tool '. ~/shared.sh; cat ~/.config/nvim/lua/mine/keys.lua $GOCACHE/a; . ~/.profile; later'
	assert_lines "$(GOCACHE=$OUTSIDE/cache cowl run -q tool)" seen seen seen seen
}
