#!/bin/sh
# A STAND-IN for mqrescue.exe on a sender. It notes each call, and ends as the sender's file "code" says.
echo "$*" >>"$LOCALAPPDATA/calls"
code=$(cat "$LOCALAPPDATA/code" 2>/dev/null || echo 0)
if [ "$code" = 2 ]; then
	echo 'mqrescue: the Message Queuing service is not running' >&2
	exit 2
fi
case "$*" in
'queues --format json')
	printf '%s\n' '{"queues": [{"name": "DIRECT=TCP:192.0.2.15\\private$\\orders", "kind": "outgoing"}]}'
	;;
dump*)
	echo 'a warning' >&2
	"$MQRESCUE" dump --raw "$LOCALAPPDATA/calls" -o stuck.mqa --format json || exit 2
	exit "$code"
	;;
remove*)
	case "$*" in *--execute) cp replay.journal stuck.mqa.receipt ;; esac
	echo '{"removed": 1, "would_remove": 1, "already_gone": 0, "kept": 0}'
	exit "$code"
	;;
esac
