# One job for each cell of the matrix "ci" in cubuild.lua.
# Set the repository variable CUBUILD_WHEEL to the address of a manylinux wheel of cubuild.
name: CI

on: [push, pull_request]

permissions:
  contents: read

env:
  WHEEL: ${{ vars.CUBUILD_WHEEL }}

jobs:
  list:
    runs-on: ubuntu-24.04
    outputs:
      cells: ${{ steps.list.outputs.cells }}
    steps:
      - uses: actions/checkout@v4
      - name: Install cubuild
        run: pipx install "${WHEEL:?set the repository variable CUBUILD_WHEEL}"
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
      - name: Install cubuild
        run: pipx install "${WHEEL:?set the repository variable CUBUILD_WHEEL}"
      - name: Install the toolkit
        env:
          VERSION: ${{ matrix.toolkit }}
        run: |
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
