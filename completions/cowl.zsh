#compdef cowl

local -a answer
local -a before=("${(@Q)words[1,CURRENT-1]}")
if compset -P '--*='; then
	before+=("${IPREFIX%=}")
fi
answer=("${(@f)$('@pkglibexecdir@/cowl-complete' "${before[@]}" "$PREFIX")}")

case $answer[1] in
files) _files ;;
folders) _files -/ ;;
command*)
	shift ${answer[1]#command } words
	((CURRENT -= ${answer[1]#command }))
	_normal
	;;
*)
	shift answer
	answer=("${(@)${(@)answer//:/\\:}/$'\t'/:}")
	_describe cowl answer
	;;
esac
