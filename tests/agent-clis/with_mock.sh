#!/bin/sh
# Runs a command beside mock_model.py, which listens on port 8099. It must be started in a
# network namespace of its own, as tests/cli/agent/real_clis does.
#
#   with_mock.sh LOG MOCK_OPTION VALUE COMMAND...
set -eu
log=$1 option=$2 value=$3
shift 3

ip link set lo up
ready=$(mktemp)
python3 "$(dirname "$0")/mock_model.py" --port 8099 --log "$log" "$option" "$value" \
  </dev/null >"$ready" 2>"$log.stderr" &
mock=$!
trap 'kill "$mock"' EXIT
while [ ! -s "$ready" ]; do
  kill -0 "$mock"
  sleep 0.02
done
"$@"
