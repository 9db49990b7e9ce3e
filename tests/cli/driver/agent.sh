#!/bin/sh
# The driver's executor and verifier. The file `manner` beside this one says how the executor works.
set -eu
# shellcheck source=/dev/null
. "${0%/*}/edits.sh"
cat >/dev/null

shown() { grep -q "$1" "$OKSTRA_INPUT"; }

# The verifier knows only its prompt. It fails a diff that drops a line which must stay.
verify() {
  findings=
  diff=$(grep -oE '"diff": *"([^"\\]|\\.)*"' "$OKSTRA_INPUT" || true)
  in_diff() { printf '%s\n' "$diff" | grep -o "$1"; }
  for line in $(in_diff '\\n-kept:[a-z0-9:/.-]*' | cut -c4- | sort -u); do
    ! in_diff "\\\\n+$line\\\\n" >/dev/null || continue
    evidence="{\"path\":\"${line##*:}\",\"line\":1,\"quote\":\"$line\"}"
    findings="$findings${findings:+,}{\"claim\":\"It drops $line\",\"evidence\":[$evidence]}"
  done
  if [ -n "$findings" ]; then verdict=fail; else verdict=pass; fi
  echo "{\"verdict\":\"$verdict\",\"findings\":[$findings]}"
}

resolve() {
  case $manner in
  idle) return ;;
  ours | breaks) keep_ours shared.txt ;;
  theirs) keep_theirs shared.txt ;;
  esac
  keep_both
  if conflicts | grep -q '^src/\|^uses/'; then mend; fi
  [ "$manner" != strays ] || echo stray >stray.txt
}

implement() {
  [ "$manner" != idle ] || return 0
  task=${OKSTRA_TASK##*[/:]}
  part "$task" "$OKSTRA_STAGE"
  if shown '"uses/"'; then
    keep "kept:$task-$OKSTRA_STAGE:shared.txt"
    use_api "uses/$task"
  fi
  mend
  grep -o 'It drops kept:[a-z0-9:/.-]*' "$OKSTRA_INPUT" | while read -r _ _ line; do keep "$line"; done
  case $manner in
  breaks) break_code ;;
  breaks-once) shown '"failures"' || break_code ;;
  leans) lean_on_ignored ;;
  strays) echo stray | tee stray.txt src/lib.sh.orig >stray.local ;;
  esac
}

if [ "$OKSTRA_ROLE" = executor ]; then
  read -r manner <"${0%/*}/manner"
  if shown '"conflicts"'; then resolve; else implement; fi
  echo '{"summary":"Done."}'
else
  verify
fi
