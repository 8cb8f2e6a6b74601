name: Probe and publish

on:
  schedule:
    # Twice a week, because GitHub drops a cache that goes unused for seven days.
    - cron: "17 3 * * 1,4"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: publish

jobs:
  probe:
    runs-on: ubuntu-24.04
    timeout-minutes: 340
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    env:
      SHARD: ${{ matrix.shard }}/8
      # A runner is promised 14 GB, and a build in progress comes on top of the budget.
      LEAKMATRIX_DISK_BUDGET_GB: 6
      # A cell is reused only on the machine that measured it, and hosted runners differ in name and processor.
      LEAKMATRIX_MACHINE: runners of ${{ github.repository }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install .
      - uses: actions/cache/restore@v5
        with:
          path: results/cells
          key: cells-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: cells-
      - run: mkdir -p results/cells && touch started
      # Status 125 means that some cell has no answer. The site says which.
      - name: Probe the catalogue
        timeout-minutes: 240
        run: leakmatrix run --full --backend docker --shard "$SHARD" --out results || test $? -eq 125
      - name: Probe the releases that are newer than the catalogue
        if: ${{ !cancelled() }}
        timeout-minutes: 80
        run: |
          python .github/newest_releases.py mxnet openvino torch > targets.txt
          mapfile -t targets < targets.txt
          leakmatrix run "${targets[@]}" --backend docker --shard "$SHARD" --out results || test $? -eq 125
      # Otherwise one shard's old copy of a cell could replace another shard's new one.
      - name: Keep only what this shard measured
        if: ${{ !cancelled() }}
        run: find results/cells -type f ! -newer started -delete
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: results/cells
          if-no-files-found: ignore
          overwrite: true

  report:
    needs: probe
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install .
      - uses: actions/cache/restore@v5
        with:
          path: results/cells
          key: cells-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: cells-
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: results/cells
          merge-multiple: true
      - uses: actions/cache/save@v5
        with:
          path: results/cells
          key: cells-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Draw the site
        run: |
          leakmatrix report reports/results results --out site
          cat site/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site

  publish:
    needs: report
    if: ${{ !cancelled() && needs.report.result == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
