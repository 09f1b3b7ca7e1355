# GitLab jobs for a site's Open MPI settings, kept in mca.conf. One gates a change to them, and the
# other keeps a nightly history. --tune adds them to the installation's own. The runner needs mpirun
# and collbench.
collectives:
  tags: [hpc]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
    SWEEP: collbench all_reduce --device cpu --sizes 8,4K,64K,1M
  script:
    # mpirun only warns of a missing file.
    - test -f mca.conf
    - git show "$CI_MERGE_REQUEST_DIFF_BASE_SHA:mca.conf" >old.conf
    - >
      collbench gate --budget 5m --out launches --junit gate.xml --html gate.html
      --baseline "mpirun -np 2 --tune old.conf $SWEEP"
      --candidate "mpirun -np 2 --tune mca.conf $SWEEP"
  artifacts:
    when: always
    paths: [gate.html, launches]
    reports:
      junit: gate.xml

# Run it from a pipeline schedule. REPORTS must outlive the job, so it is on a shared file system.
# To accept a slowdown, set ACCEPTED_UNTIL to its date.
nightly:
  tags: [hpc]
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  variables:
    REPORTS: /shared/collbench/nightly
    ACCEPTED_UNTIL: "2000-01-01"
    SWEEP: collbench all_reduce --device cpu --sizes 8,4K,64K,1M
  script:
    # A launch that fails must still get its history, and must fail the job even if it left no report.
    - |
      test -f mca.conf
      mkdir -p "$REPORTS"
      launch=0
      mpirun -np 2 --tune mca.conf $SWEEP --label commit="$CI_COMMIT_SHA" \
        --json "$REPORTS/$CI_JOB_ID.json" || launch=$?
      collbench history "$REPORTS" --since "$ACCEPTED_UNTIL" --junit history.xml --html history.html
      exit "$launch"
  artifacts:
    when: always
    paths: [history.html]
    reports:
      junit: history.xml
