# Refuses a pull request with commits that no verdict or waiver covers.
# Make the `gate` job a required check of the branches that it should guard.
# git okstra is in no registry, so it is built from source. Set two Actions variables:
# OKSTRA_SOURCE_REPOSITORY, the URL of a git repository that holds its source, and
# OKSTRA_SOURCE_COMMIT, the commit to build: version @VERSION@ or later.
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
        env:
          REPOSITORY: ${{ vars.OKSTRA_SOURCE_REPOSITORY }}
          COMMIT: ${{ vars.OKSTRA_SOURCE_COMMIT }}
        run: |
          if [ -z "$REPOSITORY" ] || [ -z "$COMMIT" ]; then
            echo "::error::Set the Actions variables OKSTRA_SOURCE_REPOSITORY and OKSTRA_SOURCE_COMMIT"
            exit 1
          fi
          cargo install --locked --git "$REPOSITORY" --rev "$COMMIT" git-okstra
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
