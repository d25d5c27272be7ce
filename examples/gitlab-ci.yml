# Merge into .gitlab-ci.yml. The runner, or its image, needs CANN and ascend-rt installed.

# Let jobs extend this, so that the check runs on the machine that they run on.
.on-healthy-npus:
  tags: [ascend]
  before_script:
    - ascend-rt check --expect-devices 8 --min-free 95% --wait 60s --output npu-junit.xml
  # 4 is "busy": someone else held a device or its memory.
  retry:
    max: 2
    exit_codes: 4
  artifacts:
    when: always
    reports:
      junit: npu-junit.xml

npu-nightly:
  extends: .on-healthy-npus
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    # Make the baseline once, with: ascend-rt check --level deep --output ci/npu-baseline.json
    - ascend-rt check --level deep --baseline ci/npu-baseline.json --output now.json --output now.html --output npu-junit.xml
  # 5 is "slow": shown as a warning, while a fault still fails the pipeline.
  allow_failure:
    exit_codes: 5
  artifacts:
    paths: [now.json, now.html]
