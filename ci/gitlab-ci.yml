# GitLab jobs that scan your backend. Copy this file into your repository, and include it:
#
#   include:
#     - local: ci/autoscan.yml
#       inputs: {repository: URL, backends: ./build/libmine.so}
#
# The file sets no global keyword, so it does not affect the other jobs of the pipeline.
spec:
  inputs:
    repository:
      description: The Git URL of autoscan.
    ref:
      description: A branch, a tag or a full commit hash. Pin a tag or a commit for reproducible results.
      default: main
    backends:
      description: The value of --backends. Other settings belong in autoscan.json.
      default: ./build/libmine.so
    build:
      description: The shell command that builds the backend.
      default: cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build --parallel "$(nproc)"
    stage:
      description: The stage of the jobs, which must exist in the pipeline.
      default: test
---
.autoscan:
  stage: $[[ inputs.stage ]]
  # Debian 12 with micromamba, which installs GCC 16 and CMake 4.4.
  image:
    name: mambaorg/micromamba:2-debian12-slim
    entrypoint: [""]
    docker:
      user: root
  variables:
    AUTOSCAN_REPOSITORY: $[[ inputs.repository ]]
    AUTOSCAN_REF: $[[ inputs.ref ]]
    AUTOSCAN_BACKENDS: $[[ inputs.backends ]]
    DEBIAN_FRONTEND: noninteractive
  cache: []
  before_script:
    # autoscan loads the toolchain's libstdc++, so every job installs the toolchain.
    - bash autoscan-package/install-toolchain
    - apt-get install -y -qq --no-install-recommends ./autoscan-package/*.deb

# Builds autoscan's .deb, unless the cache holds one for the same commit.
autoscan-package:
  extends: .autoscan
  needs: []
  cache:
    key: autoscan-package
    paths: [autoscan-package]
  before_script:
    - apt-get update -qq
    - apt-get install -y -qq --no-install-recommends ca-certificates git
  script:
    - git init --quiet /tmp/autoscan
    - git -C /tmp/autoscan fetch --depth 1 "$AUTOSCAN_REPOSITORY" "$AUTOSCAN_REF"
    - git -C /tmp/autoscan checkout --quiet FETCH_HEAD
    - commit=$(git -C /tmp/autoscan rev-parse HEAD)
    - |
      if ! grep -qsx "$commit" autoscan-package/commit; then
        rm -rf autoscan-package
        /tmp/autoscan/ci/install-toolchain
        apt-get install -y -qq --no-install-recommends dpkg-dev file
        /tmp/autoscan/ci/build
        cpack --config /tmp/autoscan/build/CPackConfig.cmake -G DEB
        install -D -t autoscan-package /tmp/autoscan/build/*.deb /tmp/autoscan/ci/install-toolchain
        echo "$commit" > autoscan-package/commit
      fi
  artifacts:
    paths: [autoscan-package]

autoscan-scan:
  extends: .autoscan
  needs: [autoscan-package]
  parallel: 4
  script:
    - $[[ inputs.build ]]
    # Pipelines use a fixed seed, so that a change does not fail on a fault that it did not introduce.
    # A scheduled pipeline searches for new faults, and its shards share the pipeline id as their seed.
    - seed=1 case_count=2000
    - if [ "$CI_PIPELINE_SOURCE" = schedule ]; then seed=$CI_PIPELINE_ID case_count=50000; fi
    # CI_NODE_INDEX starts at 1. Exit status 1 (a divergence) is left to autoscan-merge, which gates
    # on the whole scan.
    - >-
      autoscan run --backends "$AUTOSCAN_BACKENDS" --seed "$seed" --cases "$case_count"
      --shard "$((CI_NODE_INDEX - 1))/$CI_NODE_TOTAL" --out "autoscan-shards/$CI_NODE_INDEX" || [ $? -eq 1 ]
  artifacts:
    when: always
    paths: [autoscan-shards/*/report.json]

autoscan-merge:
  extends: .autoscan
  needs: [autoscan-package, autoscan-scan]
  when: always
  script:
    - autoscan merge autoscan-shards/* --out autoscan-out
  artifacts:
    when: always
    paths: [autoscan-out]
    reports:
      junit: autoscan-out/junit.xml
