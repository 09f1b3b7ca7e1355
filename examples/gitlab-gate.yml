# A GitLab job that gates a change to a site's Open MPI settings, kept in mca.conf. --tune adds them
# to the installation's own. The runner needs mpirun and collbench.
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
