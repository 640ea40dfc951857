name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:
    inputs:
      version:
        description: The version to release. Left empty, the one in the manifests.
        required: false

# The gate checks and then acts, so releases queue. One group for every ref: a tag push and a manual run from a branch
# may be for the same version.
concurrency:
  group: release-${{ github.repository }}
  cancel-in-progress: false

permissions:
  contents: read

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  publish:
    needs: check
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          # The gate looks for the version's tag.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: "24"
          package-manager-cache: false
      - run: npm run pack
      - name: Gate, publish and verify
        env:
          EXPECTED: ${{ github.event_name == 'push' && github.ref_name || inputs.version }}
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#*:}:_authToken=\${NPM_TOKEN}"
          scripts/publish.sh "$EXPECTED"
