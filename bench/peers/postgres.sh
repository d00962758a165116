#!/usr/bin/env bash
# postgres.sh DIR PORT: run a PostgreSQL with default settings in the new folder DIR, until its group gets SIGTERM.
# It prints "ready" once it answers on loopback, where the user bench needs no password.
set -euo pipefail
[ $# = 2 ] || { echo "usage: postgres.sh DIR PORT" >&2; exit 2; }
bin=$(pg_config --bindir) as=()
mkdir "$1"
if [ "$(id -u)" = 0 ]; then # the server refuses to run as root
  chown postgres "$1"
  as=(setpriv --reuid postgres --regid postgres --clear-groups)
fi
cd "$1"
"${as[@]}" "$bin/initdb" -D data -U bench -A trust -N -E UTF8 --no-locale >&2
"${as[@]}" "$bin/postgres" -D data -h 127.0.0.1 -p "$2" -k '' -F >&2 &
until "$bin/pg_isready" -q -h 127.0.0.1 -p "$2"; do
  kill -0 $!
  sleep 0.1
done
echo ready
wait
