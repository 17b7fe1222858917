# The README's test command, on each system. `.ci/run` is the fuller check, for Debian.
name: tests

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # Some tests run earlier releases.
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}

      - name: Demo and tests
        if: runner.os != 'Windows'
        run: |
          make demo
          make test

      - name: Demo and tests, without make
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          python -m venv .venv
          .venv\Scripts\python -m pip install -q -r tests/requirements.lock
          .venv\Scripts\python -m tests.tools.demo
          .venv\Scripts\python -m pytest -q -n auto
