#!/usr/bin/env bats
# The project's secrets, and that nothing a session does reveals one later.
# shellcheck disable=SC2016

load helpers
load policy
load secrets

@test "cookies, private web keys and Kubernetes Secrets are hidden, and their harmless kin are not" {
	make_repo
	plant $'mock.test\tFALSE\t/\tTRUE\t0\tsession\t'"$(token a)" cookies.txt
	plant '{"kty": "OKP", "d": "'"$(token b)"'"}' private.json
	plant '{"kty": "OKP", "x": "'"$(token b)"'"}' public.json
	plant $'data:\n  a: '"$(echo fishes | base64)"$'\nkind: Secret' one.yaml
	plant $'data:\n  a: '"$(echo fishes | base64)"$'\nkind: ConfigMap' two.yaml
	plant $'kind: Secret\nstringData:\n  host: db.mock.test\n  password: changeme' three.yaml
	assert_lines "$(seen_files)" public.json three.yaml two.yaml
}

@test "secrets are hidden by name, with their backups and the targets of their links" {
	make_repo
	plant private prod.env .env-local terraform.tfstate.backup a/prod.auto.tfvars .env~ '#.env#' .prod.env.swp server.key.bak \
		..env.un~ .prod.env.un~ config/local apps/web/values
	ln -s config/local .env
	ln -s values apps/web/.env.local
	plant sample .env.example example.env notes.txt~ prod.tfvars.example
	assert_lines "$(seen_files)" .env.example example.env notes.txt~ prod.tfvars.example

	plant private ~/.config/shell/values ~/.config/shell/other
	ln -s ~/.config/shell/values work.env
	assert_equal "$(jail 'ls ~/.config/shell')" other
}

@test "an untracked credential is hidden, a program loses its token, and the rest stays" {
	plant "api_key = $(token a)" tracked.ini
	make_repo
	plant "api_key = $(token b)" zq.ini tests/fixtures/zq.ini node_modules/a/zq.ini target/debug/zq.ini \
		target/classes/zq.ini dist/config/creds.ini
	plant "{\"private_key\": \"$(token c)\"}" service.json
	plant "$(token d)" .zq
	plant "KEY = '$(token e)'" settings.py
	plant 'POSTGRES_PASSWORD: postgres' compose.yml
	assert_lines "$(seen_files)" compose.yml node_modules/a/zq.ini settings.py target/debug/zq.ini tests/fixtures/zq.ini tracked.ini
	assert_lines "$(jail 'cat settings.py tracked.ini')" "KEY = ''" "api_key = $(token a)"
	assert_contains "$(cowl explain zq.ini)" 'secret by its content'
	assert_contains "$(jail --read zq.ini 'cat zq.ini')" CANARY
}

@test "no folder's name exposes a .env, and builds and packages keep their sample keys" {
	folders=(pkgs/a gems/a node_modules/own site-packages/a build/a fixtures/a pkg/mod/a registry/src/a)
	plant code "${folders[@]/%//main.js}" src/main/resources/a.p12
	make_repo
	plant private "${folders[@]/%//.env}" dist/a/.env build/a/own.key out/own.p12 target/classes/own.p12
	plant code target/classes/a.p12 target/test-classes/b.p12 out/_deps/a.key node_modules/dotenv/.env
	plant "API_TOKEN=$(token a)" {ruby/gems/a,pkg/mod/a.b,lib/python3.11/a}/.env
	assert_lines "$(seen_files | grep -v main)" node_modules/dotenv/.env out/_deps/a.key target/classes/a.p12 target/test-classes/b.p12
}

@test "a tracked secret with a local edit shows its committed content, from any kind of repository" {
	for format in sha1 sha256; do
		mkdir "$PROJECT/$format"
		cd "$PROJECT/$format"
		plant "$(seq 500)" sub/.env settings.yml
		make_repo --object-format=$format
		for round in 1 2 3; do
			sed -i '$d' sub/.env && git commit -qam "$round"
		done
		git gc -q --aggressive
		git update-index --split-index
		echo private >>sub/.env
		echo "token: $(token a)" >>settings.yml
		assert_equal "$(jail 'cat sub/.env settings.yml; git status --porcelain')" "$(seq 497; seq 500)"
		git add sub/.env
		assert_equal "$(jail 'cat sub/.env')" "$(seq 497)"
	done
}

@test "an edit of it joins the local one, which is not committed" {
	plant $'KEY=changeme\nPORT=1' .env
	make_repo
	plant $'KEY=private\nPORT=1\nMINE=1' .env
	jail 'sed -i s/PORT=1/PORT=2/ .env'
	cowl apply -m Port
	assert_lines "$(cat .env)" KEY=private PORT=2 MINE=1
	assert_lines "$(git show HEAD:.env)" KEY=changeme PORT=2

	jail 'sed -i s/PORT=2/PORT=3/ .env; git commit -qam Port'
	cowl apply
	assert_lines "$(cat .env)" KEY=private PORT=3 MINE=1
	assert_lines "$(git show HEAD:.env)" KEY=changeme PORT=3

	for script in 'sed -i s/changeme/other/ .env' 'rm .env' 'mv .env values'; do
		jail --new "$script"
		assert_fails cowl apply -m Key
		assert_lines "$(cat .env)" KEY=private PORT=3 MINE=1
		cowl discard
	done
}

@test "a scrubbed program is committed without its token" {
	make_repo
	plant "KEY = '$(token a)'" settings.py
	jail 'echo A = 1 >>settings.py; git add settings.py; git commit -qm Add'
	cowl apply
	assert_lines "$(cat settings.py)" "KEY = '$(token a)'" 'A = 1'
	assert_lacks "$(git log -p)$(jail 'cat settings.py')" CANARY
}

@test "the configuration of worktrees, submodules and bare repositories loses its tokens" {
	make_repo
	git init -q --bare mirror
	git worktree add -q ../tree
	git config extensions.worktreeConfig true
	for place in 'mirror config' '. config --worktree' '../tree config --worktree' '. config'; do
		# shellcheck disable=SC2086
		git -C $place remote.a.url "https://me:$(token a)@mock.test/a"
	done
	plant "$(cat .git/config)" .git/modules/a/modules/b/config .git/config.bak .git/included
	plant "https://me:$(token b)@mock.test" .git/credentials
	plant "curl -u me:$(token c) mock.test" .git/hooks/post-commit
	assert_equal "$(jail 'grep -rl CANAR[Y] . || git -C mirror config remote.a.url')" https://mock.test/a
	cd ../tree
	assert_equal "$(jail 'grep -rl CANAR[Y] ../project/.git || git config remote.a.url')" https://mock.test/a
}

# pulled_with_password: the last entry of the reflogs is what "git pull URL" writes.
pulled_with_password() {
	git commit -q --allow-empty -m 'Set token=abc123'
	GIT_REFLOG_ACTION="pull https://me:$(token a)@mock.test/a" git commit -q --allow-empty -m Pulled
}

@test "reflogs lose the passwords of pulls, still work, and stay whole on the host" {
	make_repo
	git switch -qc fix.d
	pulled_with_password
	mine=$(cat .git/logs/HEAD)
	assert_lines "$(jail 'grep -rl CANAR[Y] .git || git commit -q --allow-empty -m Theirs; git reflog -3 --format=%gs')" \
		'commit: Theirs' 'pull https://mock.test/a: Pulled' 'commit: Set token=abc123'
	pulled_with_password
	cowl sync
	assert_equal "$(jail 'grep -rl CANAR[Y] .git || git reflog expire --expire=now --all; git reflog; echo expired')" expired
	assert_fails cowl apply --allow-risky .git/logs/HEAD
	cowl apply
	assert_equal "$(git log -1 --format=%s)" Theirs
	assert_contains "$(cat .git/logs/HEAD)" "$mine"
	assert_equal "$(grep -c CANARY .git/logs/refs/heads/fix.d)" 2
}

@test "a stash that holds a hidden file is left out of the list, and stays the user's" {
	make_repo
	plant private .env
	git stash -qu -m first
	assert_equal "$(jail 'git stash list; git rev-parse -q --verify stash || echo none')" none
	echo 21 >>numbers.txt && git stash -q -m harmless
	echo "token: $(token a)" >>numbers.txt && git stash -q -m last
	assert_equal "$(jail 'git stash list --format=%s 2>&1')" 'On main: harmless'
	git gc -q
	assert_lines "$(jail 'git log --all --format=%s | grep On; git fsck --no-dangling 2>&1; git stash pop -q; tail -1 numbers.txt
		git commit -qam Pop')" 'On main: harmless' 21
	cowl apply
	assert_lines "$(git stash list --format=%s)" 'On main: last' 'On main: harmless' 'On main: first'
}

@test "a change is held if git would stop ignoring a hidden file" {
	plant $'.env\n*.o\nbuild/' .gitignore
	plant zq.ini api/.gitignore
	make_repo
	plant private .env
	plant "api_key = $(token a)" api/zq.ini build/zq.ini
	for script in 'sed -i /env/d .gitignore' 'echo "!.env" >>.gitignore' 'sed -i /build/d .gitignore' 'rm -r api' \
		'git mv api/.gitignore api/rules'; do
		jail --new "$script"
		assert_contains "$(cowl status)" 'lets git commit'
		cowl discard
	done
	jail --new 'sed -i s/.o$/.a/ .gitignore; echo dist >>api/.gitignore'
	cowl apply -m Rules
	assert_file api/.gitignore $'zq.ini\ndist'
}

@test "a change is held if it drops an agent's ignore file or a secret's link" {
	plant private/ .cursorignore
	ln -s config/local .env
	make_repo
	plant private private/notes config/local
	jail 'rm .cursorignore .env'
	cowl apply -m Drop || true
	assert_equal "$(seen_files --new)" .cursorignore
}

@test "a secret does not become readable because a session got its name tracked" {
	make_repo
	plant private .env
	plant "api_key = $(token a)" zq.ini
	jail 'echo own | tee .env >zq.ini; git add .env zq.ini; git commit -qm Own'
	cowl apply --branch own
	git reset -q own
	assert_lines "$(jail --new 'cat .env zq.ini')" own own
}

@test "tracked files and packages are not opened for the check" {
	plant text a.yml
	make_repo
	plant text node_modules/a/b.yml target/debug/c.yml untracked.yml
	ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 strace -f -e trace=openat,openat2 -o "$OUTSIDE/calls" \
		"$COWL" explain a.yml node_modules/a/b.yml target/debug/c.yml untracked.yml
	assert_equal "$(grep -v O_PATH "$OUTSIDE/calls" | grep -o '[a-z]*\.yml')" untracked.yml
}

@test "a change is held if it turns the project's own folder into a build's" {
	plant code build/deploy.sh
	make_repo
	plant private build/certs/own.key
	jail 'rm build/deploy.sh'
	assert_fails cowl apply -m Drop
	assert_equal "$(seen_files --new)" build/deploy.sh
}

@test "hidden stashes outlast a session that packs, stashes and syncs" {
	make_repo
	echo 21 >>numbers.txt && git stash -q -m harmless
	plant private .env
	git stash -qu -m secret
	git pack-refs --all
	jail 'echo 22 >>numbers.txt; git stash -q -m own; git gc -q; echo a >a; git add a; git commit -qm A'
	git commit -q --allow-empty -m Mine
	plant private .env
	git stash -qu -m later
	cowl sync
	assert_lines "$(jail 'git stash list --format=%s')" 'On main: own' 'On main: harmless'
	cowl apply
	assert_lines "$(git stash list --format=%s)" 'On main: later' 'On main: secret' 'On main: harmless'
	assert_lacks "$(jail 'git log --all --format=%s; git stash list')" later
}
