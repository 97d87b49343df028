# Random commands, taken back in every way. COWL_SEEDS='1 2 3' chooses other sequences.

load helpers

random_path() {
	local names=(a b c d/a d/b d/e d/e/a f f/a)
	path=${names[RANDOM % ${#names[@]}]}
}

# Leaves a command in $command. Many fail, which is as good.
random_command() {
	local path first
	random_path
	first=$path
	random_path
	local choices=("echo $RANDOM >$path" "echo $RANDOM >>$path" "seq 30000 >$path" "rm -r $path" "mkdir -p $path"
		"mv -T $first $path" "mv -T $first $path" "chmod 7$((RANDOM % 8))0 $path" "ln -s nowhere/$RANDOM $path"
		"cp -rT $first $path" "truncate -s $((RANDOM * 4)) $path")
	command="${command:+$command; }${choices[RANDOM % ${#choices[@]}]}"
}

last_command() { cowl log --commands --json | jq -s --arg mark "$1" 'map(select(.command[-1] == $mark))[0].id // empty'; }

check_seed() {
	local step id command trees=()
	RANDOM=$1
	mkdir -p d/e
	seq 40000 | tee a d/a d/b >d/e/a
	jail_open -s first
	for step in {0..7}; do
		trees+=("$(in_jail "$LIST_TREE")")
		cowl checkpoint "step$step" 2>/dev/null
		command=
		random_command
		random_command
		random_command
		echo "seed $1, step $step: $command"
		in_jail "sh -c '$command; true' mark$step" >/dev/null
		id=$(last_command "mark$step")
		if [[ -n $id ]] && ((RANDOM % 4 == 0)); then
			cowl revert "$id"
			assert_equal "$(in_jail "$LIST_TREE")" "${trees[step]}"
		fi
	done
	for step in $((RANDOM % 8)) $((RANDOM % 8)); do
		cowl rollback "step$step" .
		assert_equal "$(in_jail "$LIST_TREE")" "${trees[step]}"
	done
	jail_wait

	cowl export -o - | cowl import -s second -
	jail_open
	for step in $((RANDOM % 8)) $((RANDOM % 8)) 7; do
		cowl rollback "step$step"
		assert_equal "$(in_jail "$LIST_TREE")" "${trees[step]}"
	done
	jail_wait
}

@test "revert, rollback by path and an imported history all give the trees that were" {
	for seed in ${COWL_SEEDS:-10}; do
		mkdir "$HOME/seed$seed"
		cd "$HOME/seed$seed"
		check_seed "$seed"
	done
}

# A turn's change is found from the paths in its journal entries, and --from and --to compare whole trees.
check_turns() {
	local step command trees=() figures=()
	RANDOM=$1
	mkdir -p d/e
	seq 400 | tee a d/a d/b >d/e/a
	jail_open
	for step in {1..10}; do
		trees+=("$(in_jail "$LIST_TREE")")
		command=
		random_command
		random_command
		random_command
		((RANDOM % 8)) || command+='; ln a b'
		echo "seed $1, turn $step: $command"
		in_jail "cowl turn begin; $command; cowl turn end" >/dev/null
	done
	while read -r step from to; do
		assert_equal "$(cowl diff --binary --turn "$step")" "$(cowl diff --binary --from "$from" --to "$to")"
		figures+=("$(json '.changes | [length, (map(.added) | add // 0), (map(.removed) | add // 0)]' diff --turn "$step")")
	done < <(json '.turns[] | "\(.number) \(.from) \(.to)"' turns)
	assert_lines "$(json '.turns[] | [.files, .added, .removed]' turns)" "${figures[@]}"
	for step in 10 9 8; do
		cowl revert "turn-$step"
		assert_equal "$(in_jail "$LIST_TREE")" "${trees[step - 1]}"
	done
	jail_wait
}

@test "a turn's diff, its figures and its revert agree with the trees at its ends" {
	for seed in ${COWL_SEEDS:-10}; do
		mkdir "$HOME/seed$seed"
		cd "$HOME/seed$seed"
		check_turns "$seed"
	done
}
