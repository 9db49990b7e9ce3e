#!/bin/sh
# A scripted provider: `sh scripted.sh NAME`, or sourced with NAME and its own path as arguments.
# By default it answers every role well, for the bug in `greet.sh`.
# A test overrides that with a file beside this one, named NAME.ROLE.PHASE,
# NAME.ROLE, all.ROLE.PHASE or all.ROLE, which is sourced and may use what is defined here.
# shellcheck disable=SC2317,SC2329,SC2034,SC2119,SC2120,SC2013 # Overrides call these functions and read these variables.
set -eu
NAME=$1
HERE=${2:-$0}
HERE=${HERE%/*}
KEY=$NAME.$OKSTRA_ROLE.$OKSTRA_PHASE${OKSTRA_STAGE:+.$OKSTRA_STAGE}
echo "$KEY" >>"$HERE/calls"
# This is the Nth such call.
N=0
while read -r call; do [ "$call" != "$KEY" ] || N=$((N + 1)); done <"$HERE/calls"
PROMPT=$HERE/prompts/$KEY.$N
cat >"$PROMPT"

CITATION='{"path":"greet.sh","line":2,"quote":"# Greets the name that it is given."}'
INVENTED='{"path":"greet.sh","line":1,"quote":"this line is nowhere"}'

# The values of the prompt's data that match a pattern.
found() {
  seen=
  for value in $(grep -o "\"$1\"" "$OKSTRA_INPUT"); do
    case $seen in *"$value"*) continue ;; esac
    seen=$seen$value
    value=${value#?}
    echo "${value%?}"
  done
}
# A JSON list with one copy of a template for each line of stdin, which replaces its @.
each() {
  printf '['
  comma=
  while read -r value; do
    printf '%s%s%s%s' "$comma" "${1%%@*}" "$value" "${1#*@}"
    comma=,
  done
  printf ']'
}
labels() { found 'K-[0-9a-f]*'; }
# The labels of the findings whose entry has these words.
label_of() { grep -F "$1" "$PROMPT" | grep -o '"label":"K-[0-9a-f]*' | cut -c10-; }
requirements() {
  found '[EP][BO]-[0-9][0-9]*'
  [ -n "$seen" ] || echo EB-001
}
accounting() { requirements | each '{"requirement":"@","status":"addressed","detail":"in greet.sh"}'; }
finding() { printf '{"claim":"%s","evidence":[%s]}' "$1" "${2:-$CITATION}"; }
candidate() {
  printf '{"title":"%s","mechanism":"%s","boundary":"greet.sh","accounting":%s,"evidence":[%s]%s}' \
    "$1" "By $1" "$(accounting)" "$CITATION" "${2:-}"
}
# Every criterion at one score.
scores() {
  printf '{"requirementFit":%s,"architectureFit":%s,"changeLocality":%s,"implementationComplexity":%s,' "$1" "$1" "$1" "$1"
  printf '"correctnessRisk":%s,"reversibility":%s,"verificationCost":%s,"rolloutCost":%s}' "$1" "$1" "$1" "$1"
}
# One stance on every finding.
votes() { labels | each "{\"finding\":\"@\",\"vote\":\"$1\",\"reason\":\"$NAME looked\",\"evidence\":[$CITATION]}"; }
# votes_but WORDS STANCE [FIELDS]: that stance on the findings with these words, and `agree` on the rest.
votes_but() {
  chosen=$(label_of "$1" | head -n 1)
  votes agree | sed "s/\"${chosen:-none}\",\"vote\":\"agree\"/\"$chosen\",\"vote\":\"$2\"${3:-}/"
}
# An answer that reports its cost, as Claude Code does: costing DOLLARS ANSWER.
costing() { printf '{"type":"result","total_cost_usd":%s,"structured_output":%s}\n' "$1" "$2"; }
appraisals() { labels | each "{\"candidate\":\"@\",\"scores\":$(scores 4),\"against\":\"It is a change.\"}"; }
item_votes() { found 'P-[A-Z][a-z]*-[A-Z0-9.-]*' | each "{\"item\":\"@\",\"vote\":\"$1\",\"reason\":\"$NAME looked\"}"; }
question() {
  printf '{"kind":"decision","blocks":"%s","text":"%s","recommended":"Refuse it.","reason":"It is safer.","alternatives":["Allow it."]%s}' \
    "$1" "$2" "${3:-}"
}
plan() {
  printf '{"summary":"Reject empty names","approach":"Guard the entry.","rollback":"Revert the commit.","testSeams":["test.sh runs the script."],"variationPoints":["None: one rule."],'
  printf '"stages":[{"title":"Validate the name","covers":%s,"files":["greet.sh"],"exitContract":"An empty name fails.",' "$(requirements | each '"@"')"
  printf '"steps":[{"action":"%s"}],"checks":["sh test.sh"]}]}' "${1:-Refuse an empty name}"
}
# An examiner's answer: ballots VOTES.
ballots() { printf '{"votes":%s,"appraisals":%s}\n' "$1" "$(appraisals)"; }
# Discovery's own report, without the parts of later phases.
discovery() {
  printf '{"category":"bugfix","requirements":[{"id":"EB-001","text":"An empty name is refused","quote":"empty name"}],'
  printf '"accounting":%s,"nextPhase":"error-analysis"}' "$(accounting)"
}
# Fields of an error analysis, whose one cause is the first finding.
diagnosis() {
  printf '"symptom":"empty name","accounting":%s,"causes":[{"id":"RC-1","findings":%s,' "$(accounting)" "$(label_of '"class":' | head -n 1 | each '"@"')"
  printf '"claim":"Nothing checks the name","evidence":[%s],"checkedAgainst":"The callers","confidence":"high","howToDisprove":"Run it"}]' "$CITATION"
}
directions() {
  printf '"directions":%s' "$(label_of '"score":' | each "{\"label\":\"@\",\"counterEvidence\":\"It is a change.\",\"accounting\":$(accounting)}")"
}
# The phase's report, as a writer gives it.
report() {
  case $OKSTRA_PHASE in
  requirements-discovery)
    discovery | sed 's/}$//' | tr -d '\n'
    printf ',"errorAnalysis":{"summary":"It is unchecked.",%s},"comparison":{"summary":"Guard it.",%s}}' "$(diagnosis)" "$(directions)"
    ;;
  error-analysis)
    printf '{%s,"nextPhase":"implementation-option-selection","comparison":{"summary":"Guard it.",%s}}' "$(diagnosis)" "$(directions)"
    ;;
  implementation-option-selection) printf '{%s}' "$(directions)" ;;
  *) printf '{"plan":%s}' "$(plan)" ;;
  esac
}
# A writer's answer: written [REPORT [QUESTIONS]].
written() {
  printf '{"summary":"Written by %s.","report":%s,"questions":[%s],"dissent":%s}' "$NAME" "${1:-$(report)}" "${2:-}" \
    "$(label_of '"class":"contested"' | each '{"finding":"@","consequence":"Little."}')"
}
fix() {
  # shellcheck disable=SC2016 # This is the script's text.
  printf '#!/bin/sh\n# Greets the name that it is given.\n[ -n "$1" ] || exit 1\necho "Hello, $1"\n' >greet.sh
}
finished() { echo '{"summary":"Refuse an empty name."}'; }
pass() { echo '{"verdict":"pass"}'; }

answer() {
  case $OKSTRA_ROLE.$OKSTRA_PHASE in
  verifier.* | critic.final*) pass ;;
  analyser.* | critic.*)
    [ "$OKSTRA_ROLE" = critic ] && title="what everyone missed" || title="a guard from $NAME"
    echo "{\"findings\":[$(finding "$NAME as $OKSTRA_ROLE saw that nothing checks the name")],\"candidates\":[$(candidate "$title")]}"
    ;;
  examiner.*) ballots "$(votes agree)" ;;
  writer.*) written ;;
  plan-reviewer.*) echo "{\"votes\":$(item_votes accept)}" ;;
  executor.*) fix && finished ;;
  esac
}

for override in "$NAME.$OKSTRA_ROLE.$OKSTRA_PHASE" "$NAME.$OKSTRA_ROLE" "all.$OKSTRA_ROLE.$OKSTRA_PHASE" "all.$OKSTRA_ROLE"; do
  if [ -f "$HERE/$override" ]; then
    # shellcheck source=/dev/null
    . "$HERE/$override"
    exit
  fi
done
answer
