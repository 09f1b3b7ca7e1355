# A GitHub Actions job that blocks a pull request to NCCL if it makes all_reduce slower. The runner
# needs GPUs, the CUDA toolkit and collbench.
name: collectives
on: pull_request

jobs:
  gate:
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
