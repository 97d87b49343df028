# shellcheck shell=bash
# Runs the manual's examples as they stand there, after `load helpers`. The word after a block's ``` gives its kind:
#
#   sh           Each line is a command, which must succeed.
#   console      So is each line that starts with "$ ". The lines under it must be among its output, in order.
#   output       More lines that the command before must have printed.
#   json, jsonc  Settings, which a test gets from `settings`.
#   text         No example, but a diagram or a format.
#
# In output, "..." stands for anything, amber-fox for any session, and a run of spaces for any other. example.org is
# the mock server. A test calls `examples PAGE 'HEADING'`, sets the scene, and calls `follow`. manual.bats checks that
# each section with an example is named in that way.

load policy

TOP=$BATS_TEST_DIRNAME/..

# code_lines PAGE: the kind, the heading and the text of each line in a block, with tabs between them.
code_lines() {
	awk 'kind && /\\$/ { sub(/\\$/, ""); start = start $0; next }
		{ $0 = start $0; start = "" }
		/^```/ { kind = kind ? "" : length > 3 ? substr($0, 4) : "unnamed"; next }
		kind { print kind "\t" heading "\t" $0; next }
		/^#/ { heading = $0; sub(/^#+ /, "", heading) }
		/^    / && last == "" { print "indented\t" heading "\t" $0 }
		{ last = $0 }' "$TOP/$1"
}

# settings PAGE HEADING
settings() { code_lines "$1" | awk -F '\t' -v heading="$2" '$1 ~ /^json/ && $2 == heading { print $3 }' | grep ''; }

# examples PAGE [HEADING]: those of the section, or of the whole page, become the ones to follow.
examples() {
	all_followed
	mapfile -t waiting < <(code_lines "$1" | awk -F '\t' -v heading="${2-}" 'heading && $2 != heading { next }
		$1 == "sh" { print "$ " $3 } $1 == "console" || $1 == "output" { print $3 }' | sed 's/example\.org/mock.test/g')
	((${#waiting[@]} > 0)) || fail "$1 has no example under '${2-}'"
}

all_followed() { [[ -z ${waiting[0]-} ]] || fail "an example was not followed: ${waiting[0]}"; }

# next_command: leaves it in $command, for a test that has to start it in its own way.
next_command() {
	[[ ${waiting[0]-} == '$ '* ]] || fail "no command is next, but: ${waiting[0]-}" || return
	command=${waiting[0]#'$ '}
	waiting=("${waiting[@]:1}")
}

# expect_output TEXT: it has the lines that stand before the next command.
expect_output() {
	local pattern line printed
	mapfile -t printed < <(tr -s ' ' <<<"$1")
	while ((${#waiting[@]} > 0)) && [[ ${waiting[0]} != '$ '* ]]; do
		pattern=$(tr -s ' ' <<<"${waiting[0]}" | sed 's/[][*?\\]/\\&/g; s/\.\.\./*/g; s/amber-fox/*/g')
		# shellcheck disable=SC2053
		until [[ ${line-$'\n'} == $pattern ]]; do
			((${#printed[@]} > 0)) || fail "missing: ${waiting[0]}" "     in: $1" || return
			line=${printed[0]} printed=("${printed[@]:1}")
		done
		unset line
		waiting=("${waiting[@]:1}")
	done
}

# follow [COUNT]: runs that many commands, by default all. Leaves what they printed in $output.
follow() {
	local left=${1:--1}
	output=
	while ((left-- != 0 && ${#waiting[@]} > 0)); do
		next_command
		eval "$command" >"$OUTSIDE/printed" 2>&1 </dev/null || fail "failed: $command" "$(cat "$OUTSIDE/printed")"
		expect_output "$(cat "$OUTSIDE/printed")"
		output+=$(cat "$OUTSIDE/printed")$'\n'
	done
}

# follow_in_background: starts the next command, which prints to $OUTSIDE/background, and leaves its pid in $!.
follow_in_background() {
	next_command
	PATH=${COWL%/*}:$PATH background bash -c "exec $command" >"$OUTSIDE/background" 2>&1
}

# fake_claude SCRIPT: stands in for the agent. In the script, `prompt TEXT` begins a turn, and `call TOOL COMMAND` runs
# a shell command as a tool call. Both go through `cowl hook`, as Claude Code's do.
fake_claude() {
	# shellcheck disable=SC2016
	fake_command claude 'event() { jq -n "\$ARGS.named" --arg cwd "$PWD" --arg hook_event_name "$@" | cowl hook; }
		prompt() { event UserPromptSubmit --arg prompt "$1"; }
		call() {
			input=$(jq -n --arg command "$2" --arg tool "$1" "if \$tool == \"Bash\" then {\$command} else {} end")
			event PreToolUse --arg tool_name "$1" --argjson tool_input "$input"
			sh -ec "$2"
			event PostToolUse --arg tool_name "$1" --argjson tool_input "$input"
		}
		'"$1"$'\nevent Stop'
}

# end_examples: a test that leaves one out fails.
end_examples() {
	clean_up
	[[ -z ${BATS_TEST_COMPLETED-} ]] || all_followed
}

teardown() { end_examples; }
