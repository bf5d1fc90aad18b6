# For a tag vX.Y.Z, publishes the image for amd64 and arm64, and a release with the Debian packages,
# the chart and the source. actionlint checks this file, but it has never been run.
name: Release
on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write

jobs:
  release:
    runs-on: ubuntu-24.04
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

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
          (cd build/release && sha256sum -- * >../SHA256SUMS && mv ../SHA256SUMS .)

      - name: Publish the image
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx build --file Containerfile --platform linux/amd64,linux/arm64 --tag "$IMAGE" --push .

      - name: Publish the release
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes build/release/*
