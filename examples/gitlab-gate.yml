# A GitLab job that gates a change to a site's Open MPI settings, kept in mca.conf. The runner needs
# mpirun and collbench.
collectives:
  tags: [hpc]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
    SWEEP: collbench all_reduce --device cpu --sizes 8,4K,64K,1M
  script:
    - git show "$CI_MERGE_REQUEST_DIFF_BASE_SHA:mca.conf" >old.conf
    - >
      collbench gate --budget 5m --out launches --junit gate.xml --html gate.html
      --baseline "mpirun -np 2 --mca mca_base_param_files old.conf $SWEEP"
      --candidate "mpirun -np 2 --mca mca_base_param_files mca.conf $SWEEP"
  artifacts:
    when: always
    paths: [gate.html, launches]
    reports:
      junit: gate.xml
