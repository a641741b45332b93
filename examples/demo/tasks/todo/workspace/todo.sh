#!/usr/bin/env bash
touch todo.txt
case $1 in
  add) echo "$2" >> todo.txt ;;
  *) echo "unknown command: $1" >&2; exit 2 ;;
esac
