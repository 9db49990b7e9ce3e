#!/bin/sh
# The least that a diamond of four stages takes with plain git: `sh diamond.sh SECONDS`, in a
# repository. It has no sandbox, scope or scan, and its verifiers are `true`. `sh diamond.sh prepare`
# makes every checkout but the first beforehand, since an executor's time could hide that.
set -eu

if [ "$1" = prepare ]; then
  for name in right task left.room right.room left.ann left.bob right.ann right.bob; do
    git worktree add -q --detach "../$name"
  done
  exit
fi
seconds=$1

# On disk before the next step.
record() {
  git -c core.fsync=all notes --ref "$1" append -m "$2" HEAD
}

show() {
  git -C "../$1" checkout -q --detach "$2"
}

verify() {
  for verifier in ann bob; do
    { show "$1.$verifier" "$2" && env true; } &
  done
}

# stage NUMBER WORKTREE
stage() {
  record "$2" "$1 started"
  (cd "../$2" && sleep "$seconds" && mkdir -p parts && echo part >"parts/$1.txt" && git add -A && git commit -qm "$1")
  commit=$(git -C "../$2" rev-parse HEAD)
  show "$2.room" "$commit"
  sh -c "test -s ../$2.room/parts/$1.txt"
  verify "$2" "$commit"
  # The experiment: without the change, the check must fail.
  show "$2.room" "$commit~"
  sh -c "! test -s ../$2.room/parts/$1.txt"
  wait
  record "$2" "$1 finished"
}

git worktree add -q --detach ../left
stage 1 left
show right "$commit"
(stage 2 left) &
(stage 3 right)
wait
git -C ../left merge -q --no-edit "$(git -C ../right rev-parse HEAD)"
stage 4 left
show task "$commit"
record task started
verify left "$commit"
wait
record task finished
