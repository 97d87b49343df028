#!/usr/bin/env bats
# The recipes that need PostgreSQL, Docker Compose or Playwright, with those programs. scripts/clients runs it.
# shellcheck disable=SC2016

load ../helpers
load ../policy
load ../recipes

# start_database PORT: a PostgreSQL on the host's localhost, whose database "shop" has a row.
start_database() {
	PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1):$PATH
	initdb --no-sync -U dev -A scram-sha-256 --pwfile <(echo dev) "$OUTSIDE/database" >/dev/null
	background postgres -D "$OUTSIDE/database" -p "$1" -k '' -F 2>/dev/null
	eventually pg_isready -q -h localhost -p "$1"
	psql -q "postgres://dev:dev@localhost:$1/postgres" -c 'CREATE DATABASE shop' -c '\c shop' \
		-c "CREATE TABLE stock AS SELECT 'apples' AS name"
}

@test "a dev server with your database" {
	start_database 5432
	plant '{"scripts": {"dev": "node server.js"}}' package.json
	plant 'require("http").createServer((request, answer) => answer.end(require("child_process").execFileSync("psql",
		[process.env.DATABASE_URL, "-Atc", "SELECT name FROM stock"]))).listen(3000)' server.js
	make_repo
	assert_status 0 recipe 'A dev server with your database'
	assert_contains "$output" http://localhost:3000
	assert_equal "$(eventually curl -sf localhost:3000)" apples
	cowl stop

	jail_open
	assert_fails in_jail 'psql postgres://dev:dev@localhost/shop -c ""'
	recipe_block 2 'A dev server with your database'
	in_jail 'DATABASE_URL=postgres://dev:dev@localhost/shop npm run dev >/dev/null &'
	assert_equal "$(eventually curl -sf localhost:3000)" apples
}

# No engine is needed: Compose itself reads the file, and the service is a plain PostgreSQL on the port that it names.
@test "services from Docker Compose" {
	export DOCKER_HOST=unix://$HOME/.docker/run/docker.sock
	mkdir -p ~/.docker/run
	python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).bind(sys.argv[1])' ~/.docker/run/docker.sock
	cat >compose.yaml <<-'END'
		services:
		  db:
		    image: postgres:15
		    ports:
		      - "127.0.0.1:${DB_PORT:-5433}:5432"
	END
	plant DATABASE_URL=postgres://dev:dev@localhost:5433/shop .env.example
	plant '{"scripts": {"test": ". ./.env && psql $DATABASE_URL -Atc \"SELECT name FROM stock\""}}' package.json
	make_repo
	start_database "$("$COWL_CLIENTS/compose/bin/docker-compose" config --format json | jq -r '.services.db.ports[].published')"
	fake_command docker 'test "$*" = "compose up --detach --wait"'
	assert_status 0 recipe 'Services from Docker Compose' <<<y
	assert_contains "$output" $'\napples'
	jail 'test ! -e ~/.docker/run/docker.sock; test -z "${DOCKER_HOST-}"'
	assert_equal "$(changes)" ''
}

@test "a headless browser test" {
	cp -r "$COWL_CLIENTS/playwright/node_modules" .
	plant $'node_modules\ntest-results' .gitignore
	plant '<button onclick="this.textContent = `sold`">buy</button>' index.html
	plant 'module.exports = {
		webServer: { command: "python3 -m http.server 3000", port: 3000 },
		use: { screenshot: "on", launchOptions: { executablePath: "/usr/bin/chromium", chromiumSandbox: true } } }' \
		playwright.config.js
	plant 'const { test, expect } = require("@playwright/test");
		test("buys", async ({ page }) => {
			await page.goto("/"); await page.click("button"); await expect(page.locator("button")).toHaveText("sold") })' \
		shop.spec.js
	make_repo
	assert_status 0 recipe 'A headless browser test'
	assert_contains "$output" '1 passed'
	assert_equal "$(find test-results -name '*.png' | wc -l)" 1
	assert_status 0 recipe_block 2 'A headless browser test'
	assert_contains "$output" '1 passed'
}
