#!/bin/sh
# Counts words twice with the same program: a small input, which stays in the
# process, and a large one on a throwaway cluster. Then joins a SQLite table to
# a CSV file. Run it through `make demo`.
set -eu

dir=$(mktemp -d)
bin/gamelan cluster up --dir "$dir/cluster" --workers 2 --slots 1 >"$dir/log" 2>&1 &
cluster=$!
trap 'kill "$cluster" 2>/dev/null || true; wait; rm -rf "$dir"' EXIT
trap 'exit 1' INT TERM HUP
until grep -qs '^ready' "$dir/log"; do
	kill -0 "$cluster" 2>/dev/null || { cat "$dir/log" >&2; exit 1; }
	sleep 0.05
done

# count TITLE INPUT PLATFORM
count() {
	printf '\n== %s\n' "$1"
	bin/examples/wordcount --cluster "$dir/cluster/cluster.json" --platform "$3" --explain --in "$2" --out "$dir/out" --overwrite
	echo "Top words:"
	cat "$dir"/out/part-* | LC_ALL=C sort -t "$(printf '\t')" -k 2,2nr | awk -F '\t' 'NR <= 10 { printf "%10d  %s\n", $2, $1 }'
}

count "The README, with a cluster on offer" README.md auto
count "Go's own source, on two workers" "$(go env GOROOT)/src/**/*.go" cluster

printf '\n== %s\n' "A SQLite table joined to a CSV file, with the filter and the aggregate pushed down"
bin/examples/regions --db "sqlite:$dir/shop.db?mode=rwc" --make-orders 100000
bin/examples/regions --db "sqlite:$dir/shop.db" --stores examples/regions/stores.csv --explain
