#!/usr/bin/env bash
# Does what a new user does, outside the checkout: first with the tool from an
# archive, and then with one from `go install`. Both stand on the last commit,
# which Go fetches from a local git URL.
set -euo pipefail
module=github.com/gamelan-dataflow/gamelan
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
cluster=

stop_cluster() {
	[[ -z $cluster ]] || { kill "$cluster" && wait "$cluster"; }
	cluster=
}
trap 'stop_cluster; rm -rf "$work"' EXIT

step() { printf '== %s (at %d s)\n' "$1" "$SECONDS"; }

expect() {
	local want='[{"word":"the","count":6},{"word":"gong","count":4},{"word":"drum","count":3}]' got
	got=$("$@")
	[[ $got == "$want" ]] || { echo "$* printed $got, want $want" >&2 && exit 1; }
}

first_run() {
	local gamelan=$1 project=$2
	step "$("$gamelan" --version): new, test, vet, run"
	"$gamelan" new "$project"
	cd "$project"
	go test ./...
	"$gamelan" vet ./...
	expect go run .

	step "cluster up, submit"
	"$gamelan" cluster up --dir .cluster >up.out &
	cluster=$!
	until grep -qs '^ready' up.out; do
		kill -0 "$cluster"
		sleep 0.1
	done
	expect "$gamelan" submit --cluster .cluster/cluster.json . -- --report report.json
	grep -q '"platform": "cluster"' report.json
	stop_cluster
}

git clone -q "$checkout" "$work/origin"
export GOPRIVATE=$module GIT_CONFIG_COUNT=1
export GIT_CONFIG_KEY_0=url.file://$work/origin.insteadOf GIT_CONFIG_VALUE_0=https://$module
export GAMELAN_STATE_DIR=$work/state
unset GAMELAN_CLUSTER GAMELAN_PLATFORM

step "make an archive"
TARGETS=$(go env GOOS)/$(go env GOARCH) "$work/origin/packaging/dist.sh"
cd "$work/origin/dist"
sha256sum -c SHA256SUMS
mkdir "$work/archive"
tar -xzf gamelan-*.tar.gz -C "$work/archive" --strip-components 1
cd "$work"
first_run "$work/archive/gamelan" "$work/from-archive"

step "go install"
cd "$work"
GOBIN=$work/bin go install "$module/cmd/gamelan@$(git -C "$work/origin" rev-parse HEAD)"
first_run "$work/bin/gamelan" "$work/from-install"
step passed
