function __git_okstra_complete
    set -l words (commandline -opc)
    set -l start 1
    if not string match -q -- '*git-okstra' $words[1]
        set start (contains -i -- okstra $words)
    end
    set -e words[1..$start]
    set -l typed (commandline -ct)
    set -l found (git-okstra completions fish -- $words "$typed" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$typed"
    end
end

complete -c git-okstra -f -a '(__git_okstra_complete)'
# fish 3.6 does not pass `git okstra` on to the completion of git-okstra.
complete -c git -f -n '__fish_git_using_command okstra' -a '(__git_okstra_complete)'
