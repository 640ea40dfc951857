#!/usr/bin/env bash
# Publishes the tarballs in dist/, but only if every package passes the release gate, and then verifies each.
# Usage: scripts/publish.sh [VERSION-OR-TAG]. npm's own settings choose the registry and the credentials.
set -euo pipefail
cd "$(dirname "$0")/.."

# Each package comes after those that it depends on.
packages=(core guard interpreter pi-adapter cli)
version=$(node --print 'require("./packages/cli/package.json").version')
release() { node packages/cli/bin/loopx.js release "$@"; }

for name in "${packages[@]}"; do
  release check --dir "packages/$name" --expected "${1:-$version}" --require-tag
  [ -f "dist/loopx-$name-$version.tgz" ] || {
    echo "dist/loopx-$name-$version.tgz is missing. Run \`npm run pack\` first." >&2
    exit 1
  }
done
for name in "${packages[@]}"; do npm publish "./dist/loopx-$name-$version.tgz" --access public; done
for name in "${packages[@]}"; do release verify --dir "packages/$name" --wait 300; done
