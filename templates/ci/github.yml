# Refuses a pull request with commits that no verdict or waiver covers.
# Make the `gate` job a required check of the branches that it should guard.
name: okstra

on:
  pull_request:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          ref: ${{ github.event.pull_request.base.ref }}
      - name: Install git okstra
        run: cargo install git-okstra --version @VERSION@ --locked
        # Away from the checkout, whose toolchain file and cargo config would apply.
        working-directory: ${{ runner.temp }}
      - name: Apply the push gate
        env:
          BASE: ${{ github.event.pull_request.base.ref }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: |
          git fetch --quiet origin "$HEAD"
          git remote set-head origin --auto
          git okstra gate --fetch "origin/$BASE..$HEAD"
