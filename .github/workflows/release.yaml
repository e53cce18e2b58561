# Every change runs the checks. A tag such as v1.2.3 also builds the image, the chart and the npm package, and keeps them
# as the run's artifacts. Nothing is pushed to a registry.
name: Check and build

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    # .ci/run is written for Debian, as root.
    container: node:20-bookworm
    steps:
      - uses: actions/checkout@v4
        with:
          # The test of upgrades builds the last release from the history.
          fetch-depth: 0
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  build:
    if: github.ref_type == 'tag'
    needs: check
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: azure/setup-helm@v4
      - uses: docker/setup-buildx-action@v3

      - name: Compare the tag with the package's version
        run: |
          version=$(node -p 'require("./package.json").version')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "The tag is $GITHUB_REF_NAME, but package.json has the version $version." >&2
            exit 1
          fi
          mkdir -p out

      - name: Build the npm package
        run: |
          npm ci --no-audit --no-fund
          npm pack --pack-destination out

      - name: Build the chart
        run: |
          helm lint knative/chart --strict --set image.repository=meshwright
          helm package knative/chart --destination out

      - name: Build the image
        run: |
          docker buildx build --file knative/Dockerfile --platform linux/amd64,linux/arm64 \
            --tag "meshwright:${GITHUB_REF_NAME#v}" --output type=oci,dest=out/meshwright-image.tar .

      - uses: actions/upload-artifact@v4
        with:
          name: meshwright-${{ github.ref_name }}
          path: out
          if-no-files-found: error
