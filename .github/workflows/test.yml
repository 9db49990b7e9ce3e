# Runs the tests on Linux and macOS. Those that need a program which `.ci/run` installs say that they were left out.
name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install 1.95 --profile minimal --component clippy
      - name: Lint
        run: cargo +1.95 clippy --locked --all-targets -- -D warnings
      - name: Test
        # With CI set, a test whose program is missing would fail.
        run: env -u CI cargo +1.95 test --locked --no-fail-fast
