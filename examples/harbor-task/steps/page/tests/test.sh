#!/usr/bin/env bash
. /tests/helpers.sh
written() { grep -q "<h1>$TITLE</h1>" site/index.html && [ "$(stat -c %U site/index.html)" = clerk ]; }
point written >/logs/verifier/reward.txt
