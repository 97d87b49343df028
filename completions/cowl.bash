# shellcheck shell=bash
# Completion of cowl for bash.

_cowl() {
	local current=${COMP_WORDS[COMP_CWORD]} word words=() answer
	# bash splits --option=value in three.
	for word in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
		[[ $word == = ]] || words+=("$word")
	done
	[[ $current != = ]] || current=
	mapfile -t answer < <('@pkglibexecdir@/cowl-complete' "${words[@]}" "$current")

	COMPREPLY=()
	case ${answer[0]-} in
	files) compopt -o default ;;
	folders) compopt -o dirnames ;;
	command*)
		if declare -F _command_offset >/dev/null && ((${#words[@]} == COMP_CWORD)); then
			_command_offset "${answer[0]#command }"
		elif ((${answer[0]#command } == ${#words[@]})); then
			mapfile -t COMPREPLY < <(compgen -c -- "$current")
		else
			compopt -o default
		fi
		;;
	*)
		# Not compgen -W, which would expand a checkpoint's name, and those come from the jail.
		for word in "${answer[@]:1}"; do
			word=${word%%$'\t'*}
			[[ $word != "$current"* ]] || COMPREPLY+=("$(printf %q "$word")")
		done
		;;
	esac
}

complete -F _cowl cowl
