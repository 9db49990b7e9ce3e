# shellcheck shell=bash
# git's own completion calls a function of this name after `git okstra`.
_git_okstra() {
    local start=1 word typed=${COMP_WORDS[COMP_CWORD]}
    if [[ ${COMP_WORDS[0]} != *git-okstra ]]; then
        start=$((${__git_cmd_idx:-1} + 1))
    fi
    [[ $typed == = ]] && typed=
    COMPREPLY=()
    while IFS= read -r word; do
        COMPREPLY+=("$word ")
    done < <(git-okstra completions bash -- "${COMP_WORDS[@]:start:COMP_CWORD-start}" "$typed" 2>/dev/null)
}
complete -o default -o nospace -F _git_okstra git-okstra
