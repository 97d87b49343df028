# shellcheck shell=bash
# What the tests, the benchmark and the suites need from npm, downloaded once so that they can run with no network.

# install_browser_tools: sets COWL_BROWSER_TOOLS to a folder with Playwright and axe, for tests/review-page.bats.
install_browser_tools() {
	COWL_BROWSER_TOOLS=${COWL_BROWSER_TOOLS:-$(cache_folder browser)}
	export COWL_BROWSER_TOOLS
	[[ ! -e $COWL_BROWSER_TOOLS/node_modules/.package-lock.json ]] || return 0
	say 'installing Playwright and axe'
	quietly npm install --ignore-scripts --no-audit --no-fund --prefix "$COWL_BROWSER_TOOLS" axe-core@4.14.1 \
		playwright-core@1.66.1
	chmod -R a+rX "$COWL_BROWSER_TOOLS"
}

# fetch_npm_project FOLDER: leaves project/ with its lock files, npm's cache and pnpm's store, pnpm itself, and an
# npmrc that keeps both offline. It downloads as the caller, whose npm configuration names the registry.
fetch_npm_project() {
	local folder=$1 quiet=(--ignore-scripts --no-audit --no-fund)
	[[ ! -e $folder/npmrc ]] || return 0
	say 'downloading an npm project'
	rm -rf "${folder:?}"/*
	mkdir -p "$folder/project"
	cat >"$folder/project/package.json" <<-'END'
		{"name": "sample", "version": "1.0.0", "private": true,
		 "dependencies": {"eslint": "8.57.0", "express": "4.19.2", "jest": "29.7.0", "lodash": "4.17.21",
		                  "typescript": "5.4.5", "webpack": "5.91.0"}}
	END
	# With addresses in it, as most lock files have, `npm ci` needs only the cached archives.
	quietly env -C "$folder/project" npm install "${quiet[@]}" --cache "$folder/cache" \
		--omit-lockfile-registry-resolved=false
	rm -rf "$folder/project/node_modules"
	quietly npm install "${quiet[@]}" --prefix "$folder/pnpm" --cache "$folder/cache" pnpm@9.15.9
	quietly env -C "$folder/project" "$folder/pnpm/node_modules/.bin/pnpm" install --ignore-scripts \
		--store-dir "$folder/store" --cache-dir "$folder/pnpm/cache"
	rm -rf "$folder/project/node_modules"
	printf '%s\n' "registry=$(npm config get registry)" offline=true audit=false fund=false ignore-scripts=true \
		update-notifier=false >"$folder/npmrc"
	chmod -R a+rX "$folder"
}
