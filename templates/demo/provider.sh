#!/bin/sh
# The demo's stand-in for an agent CLI: `sh provider.sh NAME`. No model is behind it. It is an
# ordinary custom provider: a prompt on stdin, its role in the environment, JSON on stdout.
set -eu
name=$1
prompt=$(cat)

bug='{"path":"session.sh","line":5,"quote":"SESSION_MINUTES * 10"}'
five='{"path":"settings.sh","line":2,"quote":"LOCKOUT_MINUTES=5"}'
thirty='{"path":"settings.sh","line":1,"quote":"SESSION_MINUTES=30"}'
gap='{"path":"test.sh","line":3,"quote":"if is_expired 60; then"}'
accounting='[{"requirement":"EB-001","status":"addressed","detail":"is_expired in session.sh"}]'

# Calls `$1 ID LINE` for each line of the prompt that has an id of the form $2, and lists the results.
for_each() {
    printf '[%s]' "$(printf '%s\n' "$prompt" | sed -n "s/^.{\"[a-z]*\":\"\($2\)\".*/\1 &/p" | while read -r id line; do
        entry=$("$1" "$id" "$line")
        printf '%s' "${entry:+,$entry}"
    done | sed 's/^,//')"
}

vote() {
    case $2 in
    *'set to 5 minutes'*)
        printf '{"finding":"%s","vote":"disagree","reason":"That 5 is the lockout. Sessions are set to 30.","evidence":[%s]}' "$1" "$thirty"
        ;;
    *) printf '{"finding":"%s","vote":"agree","reason":"The code shows it."}' "$1" ;;
    esac
}

appraise() {
    case $2 in
    *'Convert minutes'*) fit=5 against='Sessions will stay open six times as long as today.' ;;
    *) fit=3 against='It renames a setting that deployments already use.' ;;
    esac
    printf '{"candidate":"%s","against":"%s","scores":{"requirementFit":5,"architectureFit":4,"changeLocality":%s,' "$1" "$against" "$fit"
    printf '"implementationComplexity":%s,"correctnessRisk":4,"reversibility":%s,"verificationCost":5,"rolloutCost":%s}}' "$fit" "$fit" "$fit"
}

counter() {
    case $2 in *'"against"'*) ;; *) return ;; esac
    printf '{"label":"%s","accounting":%s,' "$1" "$accounting"
    printf '"counterEvidence":"%s"}' "$(printf '%s\n' "$2" | sed 's/.*"against":"\([^"]*\)".*/\1/')"
}

accept() { printf '{"item":"%s","vote":"accept"}' "$1"; }

candidate() {
    printf '"candidates":[{"title":"%s","mechanism":"%s","boundary":"%s","evidence":[%s]}]' "$1" "$2" "$3" "$bug"
}

finding() { printf '{"claim":"%s","evidence":[%s]}' "$1" "$2"; }

# The label of the finding that has these words.
label() { printf '%s\n' "$prompt" | sed -n "s/^.{\"label\":\"\([^\"]*\)\".*$1.*/\1/p"; }

case $OKSTRA_PHASE.$OKSTRA_ROLE.$name in
*.analyser.scripted-a)
    printf '{"findings":[%s,' "$(finding 'Minutes become seconds by a factor of 10, not 60' "$bug")"
    printf '%s],' "$(finding 'The limit of 30 minutes comes to 300 seconds' "$thirty,$bug")"
    candidate 'Convert minutes to seconds correctly' 'Multiply the minutes by 60 where the limit is compared.' 'Only the expiry test changes.'
    echo '}'
    ;;
*.analyser.*)
    printf '{"findings":[%s,' "$(finding 'Sessions are set to 5 minutes in settings.sh' "$five")"
    printf '%s],' "$(finding 'The tests try only 1 and 60 minutes, so they miss this' "$gap")"
    candidate 'Keep the limit in seconds' 'Store the limit in seconds, so that nothing is converted.' 'The setting and its reader change.'
    echo '}'
    ;;
*.examiner.*) printf '{"votes":%s,"appraisals":%s}' "$(for_each vote 'K-[0-9a-f]*')" "$(for_each appraise 'K-[0-9a-f]*')" ;;
*discovery.writer.*)
    printf '{"summary":"A bug: an idle session must last 30 minutes.","report":{"category":"bugfix","nextPhase":"error-analysis",'
    printf '"requirements":[{"id":"EB-001","text":"An idle session expires after 30 minutes","quote":"not 30"}],"accounting":%s,' "$accounting"
    printf '"errorAnalysis":{"summary":"session.sh turns minutes into seconds with a factor of 10.","symptom":"Sessions expire after 5 minutes",'
    printf '"causes":[{"id":"RC-1","findings":["%s"],"confidence":"high",' "$(label 'a factor of 10')"
    printf '"checkedAgainst":"settings.sh, which says 30 minutes","howToDisprove":"is_expired 300 would fail"},'
    printf '{"id":"RC-2","findings":["%s"],"confidence":"high","downstreamOf":["RC-1"],' "$(label 'comes to 300')"
    printf '"checkedAgainst":"Nothing else sets the limit","howToDisprove":"is_expired 299 would succeed"}],"accounting":%s},' "$accounting"
    printf '"comparison":{"summary":"Mend the conversion, or do away with it.","directions":%s}}}' "$(for_each counter 'K-[0-9a-f]*')"
    ;;
*.writer.*)
    printf '{"summary":"One stage: a test that fails, then the fix.","report":{"plan":{"summary":"Expire sessions after 30 minutes",'
    printf '"approach":"Correct the factor in is_expired.","rollback":"Revert the commit.","variationPoints":["None: the limit is a setting already."],'
    printf '"testSeams":["test.sh calls is_expired with an idle time."],'
    printf '"stages":[{"title":"Convert session minutes to seconds correctly","covers":["EB-001"],"files":["session.sh","test.sh"],'
    printf '"steps":[{"action":"Test both sides of the 30-minute limit"},{"action":"Multiply by 60"}],'
    printf '"regression":{"command":"sh test.sh","files":["test.sh"]},"exitContract":"A session lasts exactly 30 minutes."}]}}}'
    ;;
*.plan-reviewer.*) printf '{"votes":%s}' "$(for_each accept 'P-[A-Za-z0-9.-]*')" ;;
*.executor.*)
    mended=$(sed 's/\* 10/* 60/' session.sh)
    printf '%s\n' "$mended" >session.sh
    echo 'if is_expired 1799; then echo "expired before 30 minutes"; exit 1; fi' >>test.sh
    echo 'is_expired 1800 || { echo "still open after 30 minutes"; exit 1; }' >>test.sh
    echo '{"summary":"A minute has 60 seconds. The tests now try both sides of the limit."}'
    ;;
*.verifier.*)
    echo '{"verdict":"pass","requirements":[{"requirement":"EB-001","evidence":[{"path":"session.sh","line":5,"quote":"SESSION_MINUTES * 60"}]}]}'
    ;;
esac
