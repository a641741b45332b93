#!/usr/bin/env bash
case $1 in
  get) sed -n "s/^$2=//p" settings ;;
  *) exit 2 ;;
esac
