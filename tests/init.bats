#!/usr/bin/env bats
# `cowl init` proposes settings from a project's files.
# shellcheck disable=SC2016

load helpers
load policy

@test "a usual project gets its registries, services, server and example, but only on a yes" {
	make_repo
	touch package-lock.json
	plant '' backend/uv.lock
	plant '{"scripts": {"dev": "vite --port 5180", "test": "REDIS_URL=redis://localhost vitest"}}' package.json
	printf '%s\r\n' 'DATABASE_URL="postgresql+psycopg://app:app@localhost:5433/app"' 'API=https://api.mock.test' \
		'# OLD=mysql://localhost/app' 'SITE=http://localhost:5180' >.env.example
	plant KEY=real .env
	cat >compose.yaml <<-'END'
		services:
		  app:
		    ports: ["8000:8000"]
		    build: .
		  queue:
		    image: queue
		    ports:
		    - '127.0.0.1:${QUEUE_PORT:-5673}:5672' # not 1:1
		    - 53:53/udp
		    - 9000
		    - target: 15672
		      published: "15673"
		    environment:
		      - TIME=12:30
		  engine:
		    ports: [2375:2375, 8025:8025]
		volumes:
		  data:
	END
	assert_status 0 cowl init </dev/null
	assert_contains "$output" 'cowl exec -- npm test'
	cowl init <<<no
	assert_absent .cowl.json

	cd backend
	proposed=$(cowl init <<<y)
	assert_file ../.cowl.json "$proposed"
	assert_lines "$(rules allow)" @npm @pypi
	assert_lines "$(rules publish)" 5180
	assert_lines "$(rules host-port)" 6379 5433 5673 15673 8025
	assert_equal "$(jail --net none 'cat ../.env' 2>/dev/null)" "$(cat ../.env.example)"
	assert_status 1 cowl init --yes
	assert_file ../.cowl.json "$proposed"
}

@test "a project's files can put nothing but port numbers into the settings" {
	plant '{"scripts": {"x\n\"net\": \"host\", \u001b": "redis://localhost; playwright test"}}' package.json
	plant 'URL=mysql://localhost/private' "$OUTSIDE/private"
	ln -s "$OUTSIDE/private" .env.example
	mkfifo compose.yml
	assert_status 0 cowl init --yes
	assert_lacks "$output" $'\e'
	assert_equal "$(rules net) $(rules host-port) $(rules substitute)" 'gate 6379 '
	assert_contains "$(rules allow)" cdn.playwright.dev
}

@test "an empty project gets an empty file, and a tracked .env is not replaced" {
	plant A=1 .env .env.example
	make_repo
	cowl init --yes
	assert_equal "$(grep -v // .cowl.json)" $'{\n}'
}
