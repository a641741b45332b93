#!/usr/bin/env bash
mkdir site/notices
cp inbox/*.txt site/notices
