# Succeeds if a session that was idle for $1 seconds has expired.
. ./settings.sh

is_expired() {
    [ "$1" -ge $((SESSION_MINUTES * 10)) ]
}
