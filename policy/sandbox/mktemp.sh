#!/bin/sh
# Stands in for mktemp on macOS, which without a template uses the system's temporary folder whatever TMPDIR says.
options='' prefix=tmp
while getopts :dqut: option; do
  case $option in
  t) prefix=$OPTARG ;;
  [dqu]) options="$options -$option" ;;
  *) exec /usr/bin/mktemp "$@" ;;
  esac
done
[ "$OPTIND" -gt $# ] || exec /usr/bin/mktemp "$@" # It has a template of its own.
# shellcheck disable=SC2086 # The options are words.
exec /usr/bin/mktemp $options "$TMPDIR/$prefix.XXXXXXXXXX"
