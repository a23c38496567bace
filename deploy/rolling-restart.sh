#!/usr/bin/env bash
# Restarts Pinot servers one at a time, each only once the daemon says that it can stop.
#
#   rolling-restart.sh 'kubectl delete pod --wait' pinot-server-0 pinot-server-1 pinot-server-2
#
# The first argument is a shell command. It is given a server's name, and must not return before that server has
# stopped: until ZooKeeper shows that, the daemon would still count on it for the next one.
#
# Run one of these at a time. can-stop takes no lock, so two callers at once can both hear yes.
#
#   BROKER          the broker command (default: broker)
#   CAN_STOP_FLAGS  flags for can-stop, such as --url http://router:8099 (default: none)
#   TIMEOUT         how long to wait for each yes (default: 30m)
set -euo pipefail

if (($# < 2)); then
	echo "usage: ${0##*/} RESTART_COMMAND SERVER..." >&2
	exit 2
fi
restart=$1
shift
read -ra flags <<<"${CAN_STOP_FLAGS:-}"

while (($#)); do
	if ! "${BROKER:-broker}" can-stop --wait --timeout "${TIMEOUT:-30m}" ${flags[@]+"${flags[@]}"} -- "$1"; then
		echo "Stopped before $1. Not restarted: $*" >&2
		exit 1
	fi
	echo "Restarting $1"
	if ! bash -c "$restart \"\$1\"" restart "$1"; then
		echo "The restart of $1 failed. Not restarted: ${*:2}" >&2
		exit 1
	fi
	shift
done
echo "All were restarted. The last may still be loading its segments."
