# For .github/workflows of a fleet repository whose package.json depends on Fairlead.
name: Fairlead diff
on: pull_request
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: fairlead-diff-${{ github.event.number }}
  cancel-in-progress: true
jobs:
  diff:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm ci
      # Naming the shell sets pipefail, so that an error fails the job.
      - shell: bash
        run: |
          npx --no-install fairlead diff --base "origin/$GITHUB_BASE_REF" --merge-base -o markdown |
            tee "$RUNNER_TEMP/diff.md" "$GITHUB_STEP_SUMMARY"
      # Also after an error, which the comment then explains. A fork's token cannot comment; it has the job's summary.
      # --edit-last replaces the last comment of any workflow, so leave it out if others comment too.
      - if: ${{ !cancelled() && !github.event.pull_request.head.repo.fork }}
        run: |
          if [ -s "$RUNNER_TEMP/diff.md" ]; then
            gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/diff.md" --edit-last --create-if-none
          fi
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
