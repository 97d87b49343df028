#!/usr/bin/env bats
# shellcheck disable=SC2016
# The page of review --html, as a browser sees it.

load helpers

@test "in Chromium the page has all its parts, and nothing from the jail became markup" {
	make_repo
	echo KEY=1 >.env
	cat >~/.shrc <<-'END'
		markup='"></code></td><img src=x onerror=document.title=1><script>document.body.remove()</script>'
		printf '%s\n\342\200\256\n' "$markup" >'<iframe src=x>'
		ln -s "$markup" link
		git add . && git commit -qm "$markup"
		sh -c 'sed -i "s/^17$/17 b/" numbers.txt; touch .envrc; cat .env' "$markup"
	END
	jail 'sh ~/.shrc || true'
	cowl review --html "$OUTSIDE/page.html"
	chromium --headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update \
		--user-data-dir="$OUTSIDE/profile" --dump-dom "file://$OUTSIDE/page.html" \
		>"$OUTSIDE/dom" 2>"$OUTSIDE/errors" 3>&- || fail "$(cat "$OUTSIDE/errors")"

	dom=$(cat "$OUTSIDE/dom")
	for part in summary risks diffs timeline; do
		assert_contains "$dom" "<h2 id=\"$part\">"
	done
	assert_contains "$dom" 'runs when you enter its folder (held back)'
	assert_contains "$dom" '+17<mark> b</mark>'
	assert_contains "$dom" '&lt;script&gt;document.body.remove()&lt;/script&gt;'
	assert_contains "$dom" '&lt;iframe src=x&gt;'
	assert_contains "$dom" '+\u202e'
	assert_contains "$dom" '<th>Denied</th><td><code>.env</code>'
	assert_equal "$(grep -oE '<[a-z0-9]+' <<<"$dom" | sort -u | tr -d '<' | xargs)" \
		'a b body code details em h1 h2 h3 head html li mark meta nav p span style summary table tbody td th title tr ul'
	assert_equal "$(grep -cE 'href="[^#]|url\(|@import' <<<"$dom")" 0
}

@test "a huge diff is cut short, and the page says so" {
	jail 'seq 6000 >long'
	assert_contains "$(cowl review --html -)" '1,000 more lines left out'
	assert_status 1 cowl review --html "$OUTSIDE/missing/page.html"
	assert_contains "$output" 'cannot write the page'
}
