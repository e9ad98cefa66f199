# A GitHub Actions workflow that scans your backend. Copy it to .github/workflows/ in your
# repository, set the first three variables, and adapt the step "Build the backend".
name: autoscan

on:
  pull_request:
  schedule:
    - cron: "17 2 * * *"

permissions:
  contents: read

env:
  # Required: the Git URL of autoscan.
  AUTOSCAN_REPOSITORY: ""
  # A branch, a tag or a full commit hash. Pin a tag or a commit for reproducible results.
  AUTOSCAN_REF: main
  # The value of --backends. Other settings belong in autoscan.json at the root of your repository.
  AUTOSCAN_BACKENDS: ./build/libmine.so
  # Pull requests use a fixed seed, so that they do not fail on a fault that they did not introduce.
  # The nightly run searches for new faults, and its shards share the run id as their seed.
  AUTOSCAN_SEED: ${{ github.event_name == 'schedule' && github.run_id || 1 }}
  AUTOSCAN_CASES: ${{ github.event_name == 'schedule' && 50000 || 2000 }}
  DEBIAN_FRONTEND: noninteractive

defaults:
  run:
    shell: bash

jobs:
  # Builds autoscan's .deb, unless the cache holds one for the same commit.
  package:
    runs-on: ubuntu-latest
    # Debian 12 with micromamba, which installs GCC 16 and CMake 4.4.
    container: &container
      image: mambaorg/micromamba:2-debian12-slim
      options: --user root
    steps:
      - &install-git
        name: Install Git
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends ca-certificates git
      - name: Fetch autoscan
        id: fetch
        run: |
          git init --quiet /tmp/autoscan
          cd /tmp/autoscan
          git fetch --depth 1 "${AUTOSCAN_REPOSITORY:?must be the Git URL of autoscan}" "$AUTOSCAN_REF"
          git checkout --quiet FETCH_HEAD
          echo "commit=$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"
      - uses: actions/cache@v6
        id: cache
        with:
          path: autoscan-package
          key: autoscan-package-${{ steps.fetch.outputs.commit }}
      - name: Build autoscan
        if: steps.cache.outputs.cache-hit != 'true'
        run: |
          /tmp/autoscan/ci/install-toolchain
          apt-get install -y -qq --no-install-recommends dpkg-dev file
          /tmp/autoscan/ci/build
          cpack --config /tmp/autoscan/build/CPackConfig.cmake -G DEB
          install -D -t autoscan-package /tmp/autoscan/build/*.deb /tmp/autoscan/ci/install-toolchain
      - uses: actions/upload-artifact@v7
        with:
          name: autoscan-package
          path: autoscan-package

  scan:
    needs: package
    runs-on: ubuntu-latest
    container: *container
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - *install-git
      - uses: actions/checkout@v7
      - &download-package
        uses: actions/download-artifact@v8
        with:
          name: autoscan-package
          path: autoscan-package
      - &install-autoscan
        name: Install autoscan
        # autoscan loads the toolchain's libstdc++, so every job installs the toolchain.
        run: |
          bash autoscan-package/install-toolchain
          apt-get install -y -qq --no-install-recommends ./autoscan-package/*.deb
      - name: Build the backend
        run: |
          cmake -B build -DCMAKE_BUILD_TYPE=Release
          cmake --build build --parallel "$(nproc)"
      - name: Scan
        # Exit status 1 (a divergence) is left to the merge job, which gates on the whole scan.
        run: >-
          autoscan run --backends "$AUTOSCAN_BACKENDS" --seed "$AUTOSCAN_SEED" --cases "$AUTOSCAN_CASES"
          --shard "${{ matrix.shard }}/${{ strategy.job-total }}" --out autoscan-shard || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: autoscan-shard/report.json

  merge:
    needs: scan
    # A skipped job satisfies a required check, so this job runs even if an earlier job has failed.
    if: always()
    runs-on: ubuntu-latest
    container: *container
    steps:
      - *download-package
      - *install-autoscan
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - name: Merge
        run: autoscan merge shards/* --out autoscan-out
      - name: Summary
        if: always()
        run: cat autoscan-out/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: report
          path: autoscan-out
