#!/usr/bin/env bash
# compile.sh JAR: compile Peer.java into the file JAR. Needs JDK 17 or later.
set -euo pipefail
[ $# = 1 ] || { echo "usage: compile.sh JAR" >&2; exit 2; }
. "$(dirname "$0")/env.sh"
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
javac -proc:none -cp "$SPARK_HOME/jars/*" -d "$classes" "$(dirname "$0")/Peer.java"
jar cf "$1" -C "$classes" .
