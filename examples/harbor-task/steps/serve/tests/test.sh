#!/usr/bin/env bash
. /tests/helpers.sh
# Only a server that the agent left running can answer.
printf 'GET /index.html HTTP/1.0\r\n\r\n' | nc -w 5 127.0.0.1 "$PORT" | point grep -q "$TITLE" >/logs/verifier/reward.txt
