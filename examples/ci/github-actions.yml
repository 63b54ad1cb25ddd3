# Qualify an operator image, keep the evidence, gate it and publish it.
# Copy this to .github/workflows/release.yml in your operator's repository.
#
# The runner needs Linux on amd64, root through sudo, and 16 GiB of free disk. A hosted Ubuntu runner
# is a virtual machine with sudo; a job in a container would have to be privileged.
#
# Your repository needs:
#   release/subject.yaml, release/policy.yaml and release/cosign.pub
#   the variables ASSAY_REPOSITORY and ASSAY_COMMIT, which say where Assay's source is
#   the variable REGISTRY, the host of GitHub's container registry
#   the variable PREVIOUS_IMAGE, the last release, whose manifests release/subject.yaml names under previous
#     (leave it unset for the first release; no upgrade is then tested)
#   the secrets COSIGN_PRIVATE_KEY and COSIGN_PASSWORD
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

# The runs of one tag take turns, so that each continues the attempt chain of the one before. If all tags share
# a chain and so a group, add 'queue: max': otherwise GitHub cancels a waiting run when a newer one comes.
concurrency:
  group: assay-release-${{ github.ref }}

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write
    env:
      ASSAY_CACHE: ${{ github.workspace }}/.assay-cache
    steps:
      - name: Free 16 GiB by removing toolchains that this job does not use
        run: |
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup /opt/hostedtoolcache/CodeQL
          df -h .

      - uses: actions/checkout@v5
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.ASSAY_REPOSITORY }}
          ref: ${{ vars.ASSAY_COMMIT }}
          path: .assay
      - uses: actions/setup-go@v6
        with:
          go-version-file: .assay/go.mod
          cache-dependency-path: .assay/go.sum
      - uses: mamba-org/setup-micromamba@v2

      - name: Restore the tools
        id: tools
        uses: actions/cache/restore@v4
        with:
          path: .assay-cache
          key: assay-tools-${{ hashFiles('.assay/internal/cluster/toolchain/pins/*') }}
      - name: Install Assay
        run: make -C .assay setup
      - name: Cache the tools, before a run can fail
        if: steps.tools.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: .assay-cache
          key: ${{ steps.tools.outputs.cache-primary-key }}

      # Replace this with your own build, or with 'assay patch'. Attempts are counted by the image's
      # digest, so a retry sees earlier failures only if the build is reproducible.
      - name: Build the image
        run: make operator.tar

      # A cache is shared by the re-runs of one tag, and is dropped after a week without use. To count
      # attempts across tags or for longer, keep this file in storage of your own. So too to count
      # the attempt of a runner that is lost before it saves the file.
      - name: Restore the attempt chain
        uses: actions/cache/restore@v4
        with:
          path: out/attempts.jsonl
          key: assay-attempts-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: assay-attempts-

      - name: Qualify
        env:
          COSIGN_PRIVATE_KEY: ${{ secrets.COSIGN_PRIVATE_KEY }}
          COSIGN_PASSWORD: ${{ secrets.COSIGN_PASSWORD }}
          PREVIOUS_IMAGE: ${{ vars.PREVIOUS_IMAGE }}
        run: >-
          sudo --preserve-env=ASSAY_CACHE,CI,COSIGN_PRIVATE_KEY,COSIGN_PASSWORD
          .assay/bin/assay run --subject release/subject.yaml --operator-image operator.tar
          --key env://COSIGN_PRIVATE_KEY --timeout 45m ${PREVIOUS_IMAGE:+--previous-image "$PREVIOUS_IMAGE"}

      - name: Save the attempt chain
        if: always() && hashFiles('out/attempts.jsonl') != ''
        uses: actions/cache/save@v4
        with:
          path: out/attempts.jsonl
          key: assay-attempts-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Keep the evidence
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: evidence-${{ github.run_attempt }}
          path: |
            out
            !out/latest
          include-hidden-files: true
      - name: Show the report
        if: always()
        run: if [ -f out/latest/report.md ]; then cat out/latest/report.md >> "$GITHUB_STEP_SUMMARY"; fi

      - name: Gate
        run: >-
          .assay/bin/assay gate out/latest --image operator.tar
          --policy release/policy.yaml --attempts out/attempts.jsonl

      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - name: Publish
        env:
          TARGET: ${{ vars.REGISTRY }}/${{ github.repository }}
        run: >-
          .assay/bin/assay image publish out/latest --image operator.tar
          --policy release/policy.yaml --attempts out/attempts.jsonl --to "${TARGET,,}:$GITHUB_REF_NAME"

  # The same scenarios on kind, which needs Docker and no root. This job has never been run on GitHub.
  # The release does not wait for it; add 'needs: kind' to the job above once it has proved itself.
  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - name: Free 16 GiB by removing toolchains that this job does not use
        run: |
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup /opt/hostedtoolcache/CodeQL
          df -h .

      - uses: actions/checkout@v5
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.ASSAY_REPOSITORY }}
          ref: ${{ vars.ASSAY_COMMIT }}
          path: .assay
      - uses: actions/setup-go@v6
        with:
          go-version-file: .assay/go.mod
          cache-dependency-path: .assay/go.sum
      # Only the built-in images of MongoDB, its tools and the S3 server need it.
      - uses: mamba-org/setup-micromamba@v2
      - name: Install Assay
        run: make -C .assay build

      - name: Build the image
        run: make operator.tar
      - name: Qualify
        run: >-
          .assay/bin/assay run --cluster kind --subject release/subject.yaml --operator-image operator.tar
          --timeout 60m

      - name: Keep the evidence
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: kind-evidence-${{ github.run_attempt }}
          path: |
            out
            !out/latest
          include-hidden-files: true
