#!/usr/bin/env bash
echo '<h1>Noticeboard</h1>' >site/index.html
