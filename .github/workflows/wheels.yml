# Builds one abi3 wheel per platform, for Python 3.11 and later, and the source distribution.
# Each is installed and tested before it is kept as an artifact. Nothing is published.
name: Wheels

on:
  push:
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x86_64, runner: ubuntu-24.04, target: x86_64 }
          - { name: linux-aarch64, runner: ubuntu-24.04-arm, target: aarch64 }
          - { name: macos-x86_64, runner: macos-15-intel, target: x86_64 }
          - { name: macos-aarch64, runner: macos-15, target: aarch64 }
          - { name: windows-x86_64, runner: windows-2025, target: x64 }
          - { name: sdist, runner: ubuntu-24.04 }
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Build the wheel
        if: matrix.name != 'sdist'
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: auto
          args: --release --locked --out dist
      - name: Build the source distribution
        if: matrix.name == 'sdist'
        uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist

      - name: Install it, and run the demo outside the checkout
        run: |
          python -m pip install "$(echo dist/*)[cli,plot]"
          cd "$RUNNER_TEMP"
          rarekin demo

      - name: Install the OpenMP runtime that LightGBM needs in the tests
        if: runner.os == 'macOS'
        run: brew install libomp
      # The package's source is in python/, which is not on the path, so these test what was installed.
      - name: Test the files, the models, the command line and each kernel's instruction sets
        env:
          OMP_NUM_THREADS: "1"
        run: |
          python -m pip install --upgrade 'pip>=25.1'
          python -m pip install --group wheel-test
          python -m pytest -q -n auto tests/io tests/model_files tests/predictor tests/cli \
            tests/search tests/fuzzy/test_filters.py tests/selection/test_members.py

      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.name }}
          path: dist
          if-no-files-found: error
