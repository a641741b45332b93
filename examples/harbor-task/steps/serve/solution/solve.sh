#!/usr/bin/env bash
httpd -p "127.0.0.1:$PORT" -h site
