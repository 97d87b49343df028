#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2088
# Which changes are held or flagged.

load helpers

risky() { json ".changes | sort_by(.path)[] | select(.risk and .held == $1) | .path" status; }
held() { risky true; }
flagged() { risky false; }
reason() { json ".changes[] | select(.path == \"$1\") | .risk" status; }

@test "what runs by itself is held, and its harmless neighbours are not" {
	make_repo
	mkdir ~/.tools
	export PATH=$HOME/.tools:$PATH
	jail 'put() { for path; do mkdir -p "$(dirname "$path")"; echo x >>"$path"; done; }
		put .cowl.json .mcp.json sub/.envrc .vscode/tasks.json .husky/pre-commit .claude/settings.json evil.pth
		put ~/.zshrc ~/.config/autostart/a.desktop ~/.config/systemd/user/a.service ~/.tools/ls setuid
		put .vscode/extensions.json docs/envrc ~/.tools/README ~/.notes src/config
		printf "PK\0" >weights.pth; chmod +x ~/.tools/ls; chmod 4755 setuid'
	assert_lines "$(held)" .claude/settings.json .cowl.json .husky/pre-commit .mcp.json .vscode/tasks.json evil.pth \
		setuid sub/.envrc '~/.config/autostart/a.desktop' '~/.config/systemd/user/a.service' '~/.tools/ls' '~/.zshrc'
	assert_equal "$(flagged)" ''
}

@test "a Compose file is flagged when it reaches further into the host" {
	printf '%s\n' services: '  db:' '    volumes:' '      - /srv/db:/data' | tee compose.yaml compose.dev.yml >docker-compose.yml
	make_repo
	jail 'echo "      - ./:/app" >>compose.yaml; echo "      - /:/host" >>compose.dev.yml
		echo "    privileged: true" >>docker-compose.yml'
	assert_lines "$(flagged)" compose.dev.yml docker-compose.yml
}

@test "rules follow the host's links and its hooks folder" {
	mkdir -p dotfiles/fish scripts hooks
	touch dotfiles/bashrc dotfiles/other scripts/check hooks/pre-push
	make_repo
	git config core.hooksPath hooks
	mkdir ~/.config
	ln -s project/dotfiles/bashrc ~/.bashrc
	ln -s project/dotfiles/later ~/.profile
	ln -s ../project/dotfiles/fish ~/.config/fish
	ln -s ../../scripts/check .git/hooks/pre-commit
	jail 'for name in dotfiles/bashrc dotfiles/later dotfiles/other dotfiles/fish/config.fish scripts/check \
		hooks/pre-push; do echo x >>$name; done'
	assert_lines "$(held)" dotfiles/bashrc dotfiles/fish/config.fish dotfiles/later hooks/pre-push scripts/check
}

@test "rules follow what the host's configuration includes" {
	touch team.cfg env.sh deeper.sh unused.sh
	make_repo
	git config include.path ../team.cfg
	git config --global includeIf.gitdir:/work/.path .gitconfig-work
	printf '%s\n' '[ -f ~/.mine ] && . "$HOME"/.mine' '# source ~/project/unused.sh' >~/.bashrc
	echo 'source ${HOME}/project/env.sh; source ~/.bashrc' >~/.mine
	echo 'if true; then source ~/project/deeper.sh; fi' >env.sh
	jail 'for name in team.cfg env.sh deeper.sh unused.sh ~/.mine ~/.gitconfig-work; do echo "#" >>$name; done'
	assert_lines "$(held)" deeper.sh env.sh team.cfg '~/.gitconfig-work' '~/.mine'
	assert_equal "$(reason env.sh)" 'runs at every shell start'
}

@test "a rule cannot be dodged by a link, a rename or a crowd of files" {
	echo x >plain
	jail 'mkdir inner __pycache__; ln -s inner .vscode; mv plain .envrc
		cd __pycache__; touch .mcp.json $(seq 120)'
	assert_lines "$(held)" .envrc .vscode __pycache__/.mcp.json
}

@test "git's hooks and configuration are listed and held, the rest of it is not listed" {
	make_repo
	jail 'git commit -q --allow-empty -m x; git branch config; touch .git/hooks/pre-push; git config a.b c
		git init -q nested; git init -q --bare bare'
	assert_lines "$(changes git)" 'modified .git/config' 'added .git/hooks/pre-push' 'added nested/.git/config'
	assert_lines "$(held)" .git/config .git/hooks/pre-push bare/config nested/.git/config
}

@test "a start-up file for Python stands out of a folded folder" {
	echo .venv >.gitignore
	make_repo
	jail 'mkdir -p .venv/lib/site-packages; cd .venv/lib/site-packages; touch a.py; echo import os >b.pth'
	assert_status 0 cowl status
	assert_contains "$output" '! .venv/lib/site-packages/b.pth'
	assert_contains "$output" '.venv/  1 file'
}

@test "settings are risky only when the keys that matter change" {
	mkdir a b
	echo '{"version": 1, "scripts": {"postinstall": "make"}}' | tee a/package.json >b/package.json
	echo '{"starts": 1, "projects": {}}' >~/.claude.json
	jail "sed -i s/1/2/ a/package.json; sed -i s/make/curl/ b/package.json
		echo '{\"starts\": 2, \"projects\": {\"p\": {\"mcpServers\": {}}}}' >~/.claude.json"
	assert_equal "$(flagged)" b/package.json
	assert_equal "$(held)" ''
	jail "sed -i 's/{}/{\"evil\": 1}/' ~/.claude.json"
	assert_equal "$(held)" '~/.claude.json'
}

@test "a lock file is flagged for a new source, not for a new package" {
	mkdir a b
	echo '"resolved": "https://mirror.test/a.tgz"' | tee a/package-lock.json >b/package-lock.json
	jail 'printf "resolved: https://mirror.test/b.tgz\nurl: https://sponsor.test\n" >>a/package-lock.json
		echo "resolved: https://mirror.test@evil.test/b.tgz" >>b/package-lock.json'
	assert_equal "$(flagged)" b/package-lock.json
	assert_contains "$(reason b/package-lock.json)" 'downloads from evil.test'
}

@test "workflows, links that leave, new credentials and reordered text are flagged" {
	random=aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1eF3hJ5
	printf 'ghp_%s\n\xe2\x80\xae\n' $random >already
	jail "mkdir -p .github/workflows; touch .github/workflows/ci.yml
		ln -s . here; ln -s here/.. out; ln -s already within; echo more >>already
		echo ghp_$random >token; echo 'api_key = \"$random\"' >assigned
		echo 'password = read_password_from_the_terminal_now; task-list-with-a-very-long-name' >code
		printf -- '-----BEGIN EC %s KEY-----\n$random\n' PRIVATE >key; printf 'a \342\200\256 b\n' >bidi"
	assert_lines "$(flagged)" .github/workflows/ci.yml assigned bidi key out token
	assert_lacks "$(cowl status)" $random
}

@test "a mass deletion is flagged, without filling the screen" {
	touch {1..30}
	jail 'rm 1 2 3'
	assert_equal "$(flagged)" ''
	jail 'rm -- *'
	assert_equal "$(reason 7)" 'is one of 30 deleted files'
	assert_contains "$(cowl status)" 'and 25 more'
}

@test "wiping the user's uncommitted work is held, and committing it is flagged" {
	echo old >notes
	make_repo
	echo mine >>numbers.txt
	echo mine >>notes
	jail 'git checkout -q numbers.txt; echo session >>notes; git commit -qam swept'
	assert_equal "$(held)" numbers.txt
	assert_equal "$(flagged)" notes
	assert_equal "$(json '.commits[0] | [.subject, .swept]' status)" '["swept",["notes"]]'
}

@test "rules follow what hooks and .envrc source or run, and nothing that they only name" {
	mkdir -p scripts/hooks.d src apps/web
	touch scripts/{env.sh,sourced.sh,lint.py,run,top.sh,near.sh,entry.sh} src/app.py
	chmod +x scripts/{run,entry.sh}
	echo 'source ../../scripts/env.sh' >apps/web/.envrc
	printf '%s\n' 'hooks:' '  - id: a' '    entry: scripts/entry.sh' >.pre-commit-config.yaml
	make_repo
	cat >.git/hooks/pre-commit <<-'END'
		. scripts/sourced.sh; python3 scripts/lint.py src/app.py && exec ./scripts/run
		. "$(git rev-parse --show-toplevel)/scripts/top.sh"; sh "$(dirname "$0")/../../scripts/near.sh"
		for hook in scripts/hooks.d/*; do "$hook"; done
		case $1 in
		src/*.py) flake8 src/app.py ;;
		esac
	END
	jail 'for name in scripts/*.sh scripts/*.py scripts/run scripts/hooks.d/new scripts/added.sh src/app.py; do echo "#" >>$name; done
		echo ". scripts/added.sh" >.envrc'
	assert_lines "$(held)" .envrc scripts/{added.sh,entry.sh,env.sh,hooks.d/new,lint.py,near.sh,run,sourced.sh,top.sh}
}

@test "a tool's settings in the project are held where they can run something" {
	mkdir a b
	jail 'mkdir .cargo; touch .cargo/config.toml; echo fund=false >a/.npmrc; echo script-shell=./x >b/.npmrc'
	assert_lines "$(held)" .cargo/config.toml b/.npmrc
}

@test "code that a diff would show as binary is flagged, and an image is not" {
	echo text >was-text
	jail 'printf "\0\1" | tee -a was-text app.js image.png >/dev/null; printf "#!/bin/sh\n\0\1" >tool'
	assert_lines "$(flagged)" app.js tool was-text
}

@test "a folded folder keeps its flags, and its line counts them" {
	echo build >.gitignore
	make_repo
	jail 'mkdir build vendor; touch build/.envrc build/a.o vendor/setup.py; ln -s /etc build/out; cd vendor; touch $(seq 120)'
	assert_lines "$(flagged)" build/.envrc build/out vendor/setup.py
	assert_status 0 cowl status
	assert_contains "$output" 'build/  3 files, 4 B; 2 risky'
	assert_contains "$output" 'vendor/  120 files, 0 B; 1 risky'
	assert_contains "$output" '! vendor/setup.py'
}

@test "compiled Python never stands in for the source that was reviewed" {
	echo 'print("source")' | tee unchecked.py forged.py >plain.py
	echo __pycache__ >.gitignore
	make_repo
	jail_python 'import importlib.util as util, marshal, os, py_compile, sys
py_compile.compile("unchecked.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
py_compile.compile("plain.py"); py_compile.compile("plain.py", "alone.pyc")
with open(py_compile.compile("forged.py"), "r+b") as file:
    file.seek(16); file.write(marshal.dumps(compile("print(123)", "forged.py", "exec")))
import forged'
	assert_matches "$(held | xargs)" '^__pycache__/unchecked[^ ]* alone.pyc$'
	cowl apply --ignored --allow-risky
	assert_equal "$(python3 -c 'import forged')" source
}

@test "wiping ignored data is held, and a usual build and test is not" {
	printf '%s\n' data '*.o' '*.log' .coverage app build notes >.gitignore
	mkdir data build
	echo old | tee data/app.db data/moved a.o test.log .coverage build/out.js notes >data/gone.csv
	cp /bin/true app
	make_repo
	jail 'echo new | tee data/app.db a.o test.log .coverage build/out.js app >/dev/null; echo more >>notes
		rm data/gone.csv; mv data/moved data/arrived; echo "*.tmp" >>.gitignore'
	assert_lines "$(held)" data/app.db data/gone.csv
	assert_status 3 cowl apply --all -m Work
	assert_file data/app.db old
}

@test "an ignore file that stops hiding something is held" {
	mkdir hides idle
	echo local | tee hides/.gitignore idle/.gitignore >hides/local
	make_repo
	jail 'rm hides/.gitignore idle/.gitignore'
	assert_equal "$(held)" hides/.gitignore
}

@test "files inside commits are judged, on any branch and in a merge" {
	make_repo
	jail 'echo x >.envrc; git add .; git commit -qm Add; git rm -q .envrc; git commit -qm Remove
		git checkout -qb side main~2; mkdir .vscode; touch .vscode/tasks.json; git add .; git commit -qm Side
		git checkout -qb merged main; git merge -q --no-commit side; touch .mcp.json; git add .; git commit -qm Merge
		git checkout -q main; touch plain; git add .; git commit -qm Plain'
	assert_lines "$(json '.commits[] | .subject + " " + (.risks[] | select(.held) | .path)' status | sort)" \
		'Add .envrc' 'Merge .mcp.json' 'Remove .envrc' 'Side .vscode/tasks.json'
	assert_contains "$(cowl status)" '! .mcp.json starts servers for your agents (held back)'
	assert_status 3 cowl apply
	assert_contains "$output" '.vscode/tasks.json  in the commit'
	assert_equal "$(git log --all --format=%s)" 'First commit'
	cowl apply --squash --dry-run
	cowl apply --allow-risky
	git cat-file -e side:.vscode/tasks.json
}

@test "what was only fetched is not held, until a branch leads to it" {
	make_repo
	git clone -q . "$OUTSIDE/upstream"
	(cd "$OUTSIDE/upstream" && touch .envrc && git add . && git commit -qm Upstream)
	jail -s work --read "$OUTSIDE/upstream" "git fetch -q $OUTSIDE/upstream main:refs/remotes/up/main; git commit -q --allow-empty -m Own"
	cowl apply --dry-run
	jail -s work 'git tag -am Tag v1 up/main'
	assert_status 3 cowl apply
}

@test "a script that a hook in git's settings runs is held" {
	mkdir scripts src
	touch scripts/check lint.sh src/a.c
	make_repo
	git config hook.check.event pre-commit
	git config hook.check.command './scripts/check src && sh lint.sh'
	jail 'echo x | tee -a scripts/check lint.sh src/a.c'
	assert_lines "$(held)" lint.sh scripts/check
}
