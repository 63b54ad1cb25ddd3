# Qualify an operator image, keep the evidence, gate it and publish it.
# Copy this into .gitlab-ci.yml in your operator's repository.
#
# The runner needs Linux on amd64, a privileged container (privileged = true in its config.toml), and
# 16 GiB free on the disk that holds it. Give it a disk of 50 GB or more, or choose a hosted runner of
# the medium size or larger. With several runners, the attempt chain needs a shared cache. A job that is
# cancelled or loses its runner may not save it; to count those attempts, keep out/ on a lasting volume.
#
# Your repository needs:
#   release/subject.yaml, release/policy.yaml and release/cosign.pub
#   the variables ASSAY_REPOSITORY and ASSAY_COMMIT, which say where Assay's source is
#   the variable ASSAY_JOB_IMAGE, a Debian image that runs as root and has Go, git, make and micromamba
#   the variable PREVIOUS_IMAGE, the last release, whose manifests release/subject.yaml names under previous
#     (leave it unset for the first release; no upgrade is then tested)
#   the protected variables COSIGN_KEY (of type File) and COSIGN_PASSWORD
stages: [build, qualify, release]

workflow:
  rules:
    - if: $CI_COMMIT_TAG

default:
  image: $ASSAY_JOB_IMAGE

variables:
  ASSAY_CACHE: $CI_PROJECT_DIR/.assay-cache/tools
  GOCACHE: $CI_PROJECT_DIR/.assay-cache/go-build

.attempts: &attempts
  key: assay-attempts
  paths: [out/attempts.jsonl]

# Replace this with your own build, or with 'assay patch'. Attempts are counted by the image's digest.
archive:
  stage: build
  script:
    - make operator.tar
  artifacts:
    paths: [operator.tar]

qualify:
  stage: qualify
  tags: [privileged]
  timeout: 90m
  # One job at a time, so that each continues the attempt chain of the one before.
  resource_group: assay
  cache:
    - key: assay-tools-$ASSAY_COMMIT
      paths: [.assay-cache]
      when: always
    - <<: *attempts
      when: always
  script:
    - git clone --quiet "$ASSAY_REPOSITORY" .assay
    - git -C .assay checkout --quiet "$ASSAY_COMMIT"
    - make -C .assay setup
    - >-
      .assay/bin/assay run --subject release/subject.yaml --operator-image operator.tar --key "$COSIGN_KEY" --timeout 45m
      ${PREVIOUS_IMAGE:+--previous-image "$PREVIOUS_IMAGE"}
  # An artifact would keep the link, not the run that it points to.
  after_script:
    - if [ -d out/latest ]; then cp -RL out/latest evidence; fi
    - if [ -f out/attempts.jsonl ]; then cp out/attempts.jsonl attempts-so-far.jsonl; fi
  artifacts:
    when: always
    paths: [evidence, attempts-so-far.jsonl, .assay/bin/assay]
    reports:
      junit: evidence/junit.xml

release:
  stage: release
  resource_group: assay
  # The chain comes from the cache, which unlike the artifact knows of later attempts.
  cache:
    - <<: *attempts
      policy: pull
  script:
    - .assay/bin/assay gate evidence --image operator.tar --policy release/policy.yaml --attempts out/attempts.jsonl
    - mkdir -p ~/.docker
    - |
      auth=$(printf '%s:%s' "$CI_REGISTRY_USER" "$CI_REGISTRY_PASSWORD" | base64 -w0)
      printf '{"auths":{"%s":{"auth":"%s"}}}' "$CI_REGISTRY" "$auth" > ~/.docker/config.json
    - >-
      .assay/bin/assay image publish evidence --image operator.tar --policy release/policy.yaml
      --attempts out/attempts.jsonl --to "$CI_REGISTRY_IMAGE:$CI_COMMIT_TAG"
