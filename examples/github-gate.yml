# GitHub Actions jobs for NCCL. One blocks a pull request that makes all_reduce slower, and the other
# keeps a nightly history. The runner needs GPUs, the CUDA toolkit and collbench.
name: collectives
on:
  pull_request:
  schedule:
    - cron: "17 2 * * *"

jobs:
  gate:
    if: github.event_name == 'pull_request'
    runs-on: [self-hosted, gpu]
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: old
      - uses: actions/checkout@v4
        with:
          path: new
      - run: make -C old -j src.build && make -C new -j src.build
      - name: Gate
        run: |
          rm -rf launches
          sweep='collbench all_reduce --sizes 8,64K,4M,256M'
          collbench gate --budget 10m --out launches --tolerance 10%,4M:1G=5% \
            --baseline "$sweep --nccl-lib old/build" --candidate "$sweep --nccl-lib new/build" \
            --markdown "$GITHUB_STEP_SUMMARY" --html gate.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gate
          path: |
            gate.html
            launches

  # The reports live on a branch of their own. Make it once:
  #   git switch --orphan nightly && git commit --allow-empty -m Start && git push origin nightly
  # To accept a slowdown, set the repository's variable ACCEPTED_UNTIL to its date.
  nightly:
    if: github.event_name == 'schedule'
    runs-on: [self-hosted, gpu]
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          path: new
      - uses: actions/checkout@v4
        with:
          ref: nightly
          path: reports
      - run: make -C new -j src.build
      - name: Measure
        run: |
          collbench all_reduce --sizes 8,64K,4M,256M --nccl-lib new/build \
            --label commit="$GITHUB_SHA" --json "reports/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT.json"
      - name: Keep the report
        if: ${{ !cancelled() }}
        working-directory: reports
        run: |
          git add .
          git -c user.name=nightly -c user.email=nightly@example.invalid commit -m "$GITHUB_SHA"
          git push
      - name: History
        if: ${{ !cancelled() }}
        env:
          SINCE: ${{ vars.ACCEPTED_UNTIL || '2000-01-01' }}
        run: |
          collbench history reports --tolerance 10%,4M:1G=5% --since "$SINCE" \
            --markdown "$GITHUB_STEP_SUMMARY" --html history.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: history
          path: history.html
