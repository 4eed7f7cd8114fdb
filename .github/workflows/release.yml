# Builds the wheels and the archives for a tag, against glibc 2.28, and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    container: quay.io/pypa/manylinux_2_28_x86_64
    timeout-minutes: 60
    strategy:
      matrix:
        backend: [CUDA, HIP]
    steps:
      - uses: actions/checkout@v4
      - run: ci/build-release ${{ matrix.backend }} dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.backend }}
          path: dist/*

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
