#!/bin/sh
# git-okstra: begin
# Git is sent here once a folder appears which shows that another tool may have taken the hooks
# over. This puts the gates back, and then runs the hook that git should have run.
name=@NAME@
binary=@BINARY@

[ -x "$binary" ] || binary=git-okstra
if ! "$binary" hooks install >/dev/null </dev/null; then
    echo "okstra: $name could not put the gates back" >&2
    echo "hint: with git-okstra installed, run: git okstra hooks install" >&2
    rm -f "${0%/*}/signs.config"
    [ "$name" != pre-push ] || exit 1
fi
hook=$(git rev-parse --git-path "hooks/$name")
case $hook in */okstra-standby/*) exit 1 ;; esac
[ ! -f "$hook" ] || [ ! -x "$hook" ] || exec "$hook" "$@"
# git-okstra: end
