# For a tag vX.Y.Z, publishes the image for amd64 and arm64, and a release with kubectl why for Linux and
# macOS, its krew manifest and Homebrew formula, the Debian packages, the chart and the source.
# actionlint checks this file, but it has never been run.
name: Release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  plugin:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, container: "debian:13"}
          - {runner: ubuntu-24.04-arm, container: "debian:13"}
          - {runner: macos-15, container: ""}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install what the build needs on Debian
        if: runner.os == 'Linux'
        run: scripts/setup plugin

      - name: Install what the build needs on macOS
        if: runner.os == 'macOS'
        run: brew install cjson jq libevent libyaml openssl@3 pkgconf uthash xxhash

      - name: Build and test kubectl why
        run: |
          make plugin
          tests/helpers/check-plugin build/kubectl-why_*.tar.gz

      - uses: actions/upload-artifact@v4
        with:
          name: plugin-${{ matrix.runner }}
          path: build/kubectl-why_*
          if-no-files-found: error

  release:
    needs: plugin
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
      id-token: write # cosign signs as this workflow, with no key
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/download-artifact@v4
        with:
          pattern: plugin-*
          merge-multiple: true
          path: build/release

      - uses: sigstore/cosign-installer@v3

      - name: Check that the tag is the source's version
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -F "ENDPIPE_VERSION \"$version\"" lib/base/version.h
          echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}:$version" >>"$GITHUB_ENV"

      - name: Build the packages
        run: |
          docker buildx create --use
          for architecture in amd64 arm64; do
            docker buildx build --file Containerfile --platform "linux/$architecture" --target deb --output build/release .
          done
          mv "$(make -s dist)" build/release/
          helm package deploy/chart --destination build/release
          packaging/plugin-manifests "${GITHUB_REF_NAME#v}" "$GITHUB_REPOSITORY" build/release

      - name: Sign the checksums of the release's files
        working-directory: build/release
        run: |
          sha256sum -- * >../SHA256SUMS
          mv ../SHA256SUMS .
          cosign sign-blob --yes --bundle SHA256SUMS.bundle SHA256SUMS

      - name: Publish the image with its bill of materials, and sign it
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx build --file Containerfile --platform linux/amd64,linux/arm64 --tag "$IMAGE" \
            --sbom=true --metadata-file build/image.json --push .
          cosign sign --yes "${IMAGE%:*}@$(jq -r '."containerimage.digest"' build/image.json)"

      - name: Publish the release
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes build/release/*
