# One job for each cell of the matrix "ci" in cubuild.lua.
# Set the repository variable CUBUILD_TARBALL to the address of a cubuild source archive.
name: CI

on: [push, pull_request]

permissions:
  contents: read

env:
  CUBUILD_TARBALL: ${{ vars.CUBUILD_TARBALL }}
  LIBRARIES_TO_INSTALL: >-
    liblua5.4-dev libuv1-dev libjansson-dev libxxhash-dev libzstd-dev liblz4-dev
    libcurl4-openssl-dev

jobs:
  list:
    runs-on: ubuntu-24.04
    outputs:
      cells: ${{ steps.list.outputs.cells }}
    steps:
      - uses: actions/checkout@v4
      - name: Build cubuild
        working-directory: ${{ runner.temp }}
        run: |
          sudo apt-get update
          xargs sudo apt-get install -y <<<"$LIBRARIES_TO_INSTALL"
          curl -fsSL "$CUBUILD_TARBALL" | tar -xz --strip-components=1
          ./configure
          make -j"$(nproc)" cubuild
          sudo install cubuild /usr/local/bin
      - uses: actions/upload-artifact@v4
        with:
          name: cubuild
          path: /usr/local/bin/cubuild
      - id: list
        name: List the cells, which needs no toolkit
        run: |
          cells=$(cubuild matrix ci --format github)
          echo "cells=$cells" >>"$GITHUB_OUTPUT"

  cell:
    name: ${{ matrix.cell }}
    needs: list
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.list.outputs.cells) }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: cubuild
          path: ${{ runner.temp }}
      - name: Install cubuild and the toolkit
        env:
          VERSION: ${{ matrix.toolkit }}
        run: |
          sudo apt-get update
          xargs sudo apt-get install -y <<<"$LIBRARIES_TO_INSTALL"
          sudo install "$RUNNER_TEMP/cubuild" /usr/local/bin
          conda create -y -p "$RUNNER_TEMP/cuda" --override-channels -c conda-forge \
            cuda-{nvcc-tools,nvcc-dev_linux-64,cudart-dev_linux-64}="$VERSION"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/cubuild
          key: cubuild-${{ matrix.cell }}-${{ github.sha }}
          restore-keys: cubuild-${{ matrix.cell }}-
      # On a runner with a GPU, add --require-gpu.
      - name: Build and test
        env:
          CELL: ${{ matrix.cell }}
          CUBUILD_TOOLKITS: ${{ runner.temp }}/cuda
        run: cubuild matrix ci --cell "$CELL" --test --junit junit.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: junit-${{ matrix.cell }}
          path: junit.xml
