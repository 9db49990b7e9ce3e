#compdef git-okstra
#description take a request through analysis, a plan, implementation and verification

# zsh's completion for git calls a function of this name after `git okstra`.
_git-okstra() {
    local -a found
    found=(${(f)"$(git-okstra completions zsh -- "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
    if (( $#found )); then
        _describe okstra found
    else
        _files
    fi
}

if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
    _git-okstra "$@"
else
    compdef _git-okstra git-okstra
fi
