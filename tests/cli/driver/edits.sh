#!/bin/sh
# The edits that people and scripted executors make to the driver's project, as functions.
# A line that must stay has the form `kept:NAME:FILE`, so that it says where it belongs.

keep() {
  file=${1##*:}
  case $file in */*) mkdir -p "${file%/*}" ;; esac
  grep -qsxF "$1" "$file" || echo "$1" >>"$file"
}

# The work of a stage: part TASK STAGE.
part() { keep "kept:part:parts/$1-$2"; }

# Each file in `uses` must state the length of `api.txt`. So when the target adds to `api.txt`,
# a task can merge cleanly and yet fail the test.
use_api() { mkdir -p uses && wc -l <api.txt >"$1"; }

# shellcheck disable=SC2016 # This is the source's text.
mend() {
  mkdir -p src
  echo 'add() { echo $(($1 + $2)); }' >src/lib.sh
  for use in uses/*; do [ ! -f "$use" ] || use_api "$use"; done
}

break_code() { echo 'add() { echo 5; }' >src/lib.sh; }

# The code works, but only beside a file that git ignores.
lean_on_ignored() {
  mend
  mv src/lib.sh lib.local
  echo '. ./lib.local' >src/lib.sh
}

conflicts() { git diff --name-only --diff-filter=U; }

rewrite() {
  text=$(sed "$1" "$2")
  echo "$text" >"$2"
}

keep_ours() { rewrite '/^=======/,/^>>>>>>>/d; /^<<<<<<</d' "$1"; }
keep_theirs() { rewrite '/^<<<<<<</,/^=======/d; /^>>>>>>>/d' "$1"; }

keep_both() {
  for conflict in $(conflicts); do
    [ ! -f "$conflict" ] || rewrite '/^<<<<<<</d; /^=======/d; /^>>>>>>>/d' "$conflict"
  done
}

# Commits all that is there, and so ends a merge or a step of a rebase.
commit_all() {
  git add -A
  if [ -d "$(git rev-parse --git-path rebase-merge)" ]; then
    GIT_EDITOR=true git rebase --continue
  elif ! git diff --cached --quiet || git rev-parse -q --verify MERGE_HEAD >/dev/null; then
    git commit -qm 'Work by hand' "$@"
  fi
}
