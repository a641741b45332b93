#!/usr/bin/env bash
. /tests/helpers.sh
# Each notice earns an equal share.
for name in $NOTICES; do
	point grep -qs "The $name" "site/notices/$name.txt"
done | awk '{ sum += $1 } END { print "{\"reward\": " sum / NR ", \"published\": " sum "}" }' >/logs/verifier/reward.json
