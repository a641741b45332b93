#!/usr/bin/env bash
printf '%s\n' "$@" | sort | tail -n 1
