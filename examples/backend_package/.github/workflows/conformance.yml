name: Conformance

on: [push, pull_request]

permissions:
  contents: read

env:
  # A repository variable, such as https://example.com/you/optest.git@v0.1.0
  OPTEST_GIT_URL: ${{ vars.OPTEST_GIT_URL }}

jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install
        run: pip install "optest @ git+${OPTEST_GIT_URL:?Set this repository variable}" .
      - name: Check
        run: optest run --backend scipy_special --shard "$SHARD/$SHARDS" --report "shards/shard-$SHARD"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shards/shard-${{ matrix.shard }}/results.json

  report:
    needs: check
    # A failing shard is when the report is wanted most.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install
        run: pip install "optest @ git+${OPTEST_GIT_URL:?Set this repository variable}"
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - name: Merge
        run: optest report shards/* --report reports --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: reports
