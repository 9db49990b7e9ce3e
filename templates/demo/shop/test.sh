. ./session.sh

if is_expired 60; then echo "expired after a minute"; exit 1; fi
is_expired 3600 || { echo "still open after an hour"; exit 1; }
