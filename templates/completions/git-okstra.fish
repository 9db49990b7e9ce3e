# fish's completion for git uses that of git-okstra after `git okstra`.
function __git_okstra_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l typed (commandline -ct)
    set -l found (git-okstra completions fish -- $words "$typed" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$typed"
    end
end
complete -c git-okstra -f -a '(__git_okstra_complete)'
