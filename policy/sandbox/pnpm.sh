#!/bin/sh
# Stands in for pnpm in the fence. pnpm writes the path of its store into node_modules, and refuses to go on with
# another. Commands cannot write the person's store, so the path is that of their own only while pnpm runs.
PATH=$(printf '%s\n' "$PATH" | sed "s|${0%/*}:||")
own=$XDG_DATA_HOME/pnpm/store
export npm_config_store_dir="$own" pnpm_config_store_dir="$own"

# find_record prints the path of the nearest file in which pnpm has written it.
find_record() {
  folder=$PWD
  while [ -n "$folder" ] && [ ! -f "$folder/node_modules/.modules.yaml" ]; do folder=${folder%/*}; done
  [ -n "$folder" ] && echo "$folder/node_modules/.modules.yaml"
}

# swap replaces the store that the record names, and leaves its version. Newer records are JSON.
swap() {
  record=$(find_record) || return 0
  FROM=$1 TO=$2 awk '/storeDir/ && (at = index($0, ENVIRON["FROM"])) {
    $0 = substr($0, 1, at - 1) ENVIRON["TO"] substr($0, at + length(ENVIRON["FROM"]))
  } { print }' "$record" >"$TMPDIR/modules.$$" && { cmp -s "$TMPDIR/modules.$$" "$record" || cat "$TMPDIR/modules.$$" >"$record"; }
  rm -f "$TMPDIR/modules.$$"
}

case $1 in
run | exec | dlx | test | start | dev | build) exec pnpm "$@" ;; # These can run for hours, and do not use the record.
esac
persons=$(record=$(find_record) && sed -n 's|^ *"\{0,1\}storeDir"\{0,1\}: *"\{0,1\}\(.*\)/v[0-9]*"\{0,1\},\{0,1\}$|\1|p' "$record")
[ -n "$persons" ] && [ "$persons" != "$own" ] || persons=$DRAWBRIDGE_PNPM_STORE
trap 'swap "$own" "$persons"' EXIT
trap 'exit 143' TERM
swap "$persons" "$own"
pnpm "$@"
