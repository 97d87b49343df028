#!/usr/bin/env bats
# Pasted paths and the clipboard's image, as a user in tmux has them.

load helpers
load jail
load terminal

# start [RUN_OPTION...]: a jail that takes bracketed pastes and ignores them, until Ctrl-C.
start() {
	enter "clear; cowl run -q $* -- sh -c 'stty -icanon -iexten -echo; printf \"\\033[?2004hup-\$((1+1))\\n\"; cat -v'"
	see '^up-2$'
}
stop() { press C-c && at_prompt 130; }
# arrive: what was sent so far has been acted on.
arrive() { press -l " mark-$((++marks)) " && see "mark-$marks"; }
paste() { terminal set-buffer -- "$1" && terminal paste-buffer -p && arrive; }
send() { terminal set-buffer -- "$(printf '%b' "$1")" && terminal paste-buffer && eventually on_screen "$2"; }
put() { mkdir -p "$(dirname "$1")" && printf '%s\n' "${2-content}" >"$1"; }
readable() { assert_equal "$(cowl exec cat "$1")" "${2-content}"; }
absent() { assert_fails cowl exec test -e "$1"; }

# clipboard TYPE CONTENT: the host's, behind an xclip that like the real one answers any request.
clipboard() {
	mkdir -p "$OUTSIDE/bin"
	printf '#!/bin/sh\ncase $* in *TARGETS*) printf "TARGETS\\n%s\\n" ;; *) echo %s ;; esac\n' "$1" "$2" \
		>"$OUTSIDE/bin/xclip"
	chmod +x "$OUTSIDE/bin/xclip"
	enter "export DISPLAY=:99 PATH=$OUTSIDE/bin:\$PATH"
}
image() { cowl exec xclip -selection clipboard -t image/png -o; }

@test "a pasted file is readable for that run, and nothing beside it" {
	local shot="$HOME/Pictures/it's [a] *.png"
	put "$shot"
	put ~/Pictures/other.png
	put "$OUTSIDE/a b.txt"
	start
	absent "$shot"
	paste "${shot@Q} file://$OUTSIDE/a%20b.txt"
	readable "$shot"
	readable "$OUTSIDE/a b.txt"
	assert_equal "$(cowl exec ls ~/Pictures)" "${shot##*/}"
	assert_fails cowl exec rm "$shot"
	assert_contains "$(cowl log)" pasted

	put "$OUTSIDE/a b.txt" newer
	send "$OUTSIDE/a\\\\ b.txt" 'a\\ b.txt'
	readable "$OUTSIDE/a b.txt" newer
	stop
	absent "$shot"
	absent "$OUTSIDE/a b.txt"
	assert_equal "$(changes home)" ''
}

@test "a paste follows the user's links, and works through cowl attach" {
	put "$OUTSIDE/photos/a.png"
	put ~/Documents/b.png
	ln -s "$OUTSIDE/photos" ~/Photos
	ln -s Documents/b.png ~/latest
	start --detach '-- sh -c "echo up-\$((1+1)); cat"; cowl attach #'
	paste "$HOME/Photos/a.png ~/latest"
	readable ~/Photos/a.png
	readable ~/latest
	cowl stop
}

@test "a paste opens no secret, folder or hidden file, nor what a link in the project leads to" {
	local kept=(~/.ssh/id_ed25519 ~/Downloads/.env ~/Downloads/notes.py ~/Documents/hidden ~/Documents/tax "$OUTSIDE/server.key")
	for path in "${kept[@]}"; do
		put "$path"
	done
	put ~/Downloads/notes.py "$(printf "token = '%s_%s'" ghp Zq7Xw2Lk9Rt4Vb6Nm1Hs8Jd3Fg5Pc0Ya2Ue7)"
	ln -s ~/Documents/tax shot.png
	start "--hide ~/Documents/hidden"
	paste "${kept[*]/*tax/$PROJECT/shot.png} $HOME/Documents"
	for path in "${kept[@]}" ~/Documents; do
		absent "$path"
	done
	stop
	see "pasted '~/.ssh/id_ed25519' was kept from the jail: secret"
	see 'through a link in the project'
}

@test "neither the jail's output, the terminal's answers nor a pasted log opens a file" {
	put ~/Documents/tax
	start --terminal desktop
	cowl exec printf '\033[200~%s\033[201~\n' ~/Documents/tax
	send "\\e]l$HOME/Documents/tax\\e\\\\" ']l/'
	paste "an error"$'\n'"$HOME/Documents/tax"
	absent ~/Documents/tax
	stop

	printf '\033]52;c;%s\aup-2\n' "$(printf '%s\1%s' ~/Docu ments/tax | base64 -w0)" >copy
	start --terminal desktop '-- cat copy - #'
	paste ~/Documents/tax
	absent ~/Documents/tax
	stop
	see 'the command may have copied it'
}

@test "a paste opens nothing while the command's output goes round the escape filter" {
	put ~/Documents/tax
	start '-- sh -c "stty -icanon -echo; echo up-\$((1+1)); cat -v" | cat #'
	paste ~/Documents/tax
	absent ~/Documents/tax
	cowl stop
}

@test "the clipboard's image reaches the jail only just after the paste key, and its text never" {
	clipboard image/png picture
	start
	assert_fails image
	cowl exec printf '\026\033[118;5u'
	send '\e]l\x16\e\x5c' ']l\^V'
	assert_fails image
	press C-v
	arrive
	assert_equal "$(cowl exec sh -c 'xclip -selection clipboard -t TARGETS -o; wl-paste --type image/png')" \
		$'image/png\npicture'
	eventually eval '! image 2>/dev/null'
	stop

	clipboard UTF8_STRING password
	start
	press C-v
	arrive
	assert_fails image
	assert_fails cowl exec wl-paste
}

@test "Codex gets the image as a pasted path" {
	clipboard image/png picture
	start --profile codex
	send '\e[118;5u' '200~/run/pasted-[0-9]+.png\^\[\[201~'
	readable "$(terminal capture-pane -p | grep -o '/run/pasted-[0-9]*.png')" picture
}
