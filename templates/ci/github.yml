# Refuses a pull request with commits that no verdict or waiver covers.
# Make the `gate` job a required check of the branches that it should guard.
name: okstra

on:
  pull_request:
    # A change of the target branch counts as an edit.
    types: [opened, synchronize, reopened, edited]
  merge_group:

# git okstra is in no registry, so it is built from source. Fill both values in here:
# a pull request from a fork is given no Actions variables.
env:
  OKSTRA_SOURCE_REPOSITORY: "" # The URL of a git repository that holds its source.
  OKSTRA_SOURCE_COMMIT: "" # The commit to build: version @VERSION@ or later.

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          ref: ${{ github.event.pull_request.base.ref || github.event.merge_group.base_ref }}
      - name: Install git okstra
        run: |
          if [ -z "$OKSTRA_SOURCE_REPOSITORY" ] || [ -z "$OKSTRA_SOURCE_COMMIT" ]; then
            echo "::error::Fill in OKSTRA_SOURCE_REPOSITORY and OKSTRA_SOURCE_COMMIT in .github/workflows/okstra.yml"
            exit 1
          fi
          cargo install --locked --git "$OKSTRA_SOURCE_REPOSITORY" --rev "$OKSTRA_SOURCE_COMMIT" git-okstra
        # Away from the checkout, whose toolchain file and cargo config would apply.
        working-directory: ${{ runner.temp }}
      - name: Apply the push gate
        env:
          BASE: ${{ github.event.pull_request.base.ref || github.event.merge_group.base_ref }}
          HEAD: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
        run: |
          git fetch --quiet origin "$HEAD"
          git remote set-head origin --auto
          git okstra gate --fetch "origin/${BASE#refs/heads/}..$HEAD"
