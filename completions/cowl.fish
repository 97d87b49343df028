# Completion of cowl for fish.

function __cowl_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l answer ('@pkglibexecdir@/cowl-complete' $words "$current")
    switch $answer[1]
        case files
            __fish_complete_path "$current"
        case folders
            __fish_complete_directories "$current"
        case 'command *'
            set -e words[1..(string split ' ' $answer[1])[2]]
            complete -C (string join ' ' -- (string escape -- $words) "$current")
        case '*'
            string join \n -- $answer[2..]
    end
end

complete -c cowl -f -a '(__cowl_complete)'
