#!/usr/bin/env bash
# Builds an archive for each of TARGETS in dist/, and their checksums.
# VERSION defaults to the commit's tag, or to the version that Go gives the commit.
set -euo pipefail
cd "$(dirname "$0")/.."

targets=${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}
version=${VERSION:-}
if [[ -z $version ]]; then
	version=$(git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null) ||
		version=v0.0.0-$(TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=%cd)-$(git rev-parse HEAD | cut -c1-12)
	git diff --quiet HEAD || version+=+dirty
fi

rm -rf dist
mkdir dist
for target in $targets; do
	name=gamelan-$version-${target/\//-}
	mkdir "dist/$name"
	CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/} go build -trimpath -o "dist/$name/gamelan" \
		-ldflags "-s -w -X github.com/gamelan-dataflow/gamelan/internal/release.version=$version" ./cmd/gamelan
	cp -R LICENSE README.md docs packaging/systemd "dist/$name"
	tar -czf "dist/$name.tar.gz" -C dist --owner=0 --group=0 --numeric-owner "$name"
	rm -r "dist/$name"
	echo "dist/$name.tar.gz"
done

cd dist
if command -v sha256sum >/dev/null; then
	sha256sum -- *.tar.gz >SHA256SUMS
else
	shasum -a 256 -- *.tar.gz >SHA256SUMS
fi
