# Copy to .github/workflows/npu.yml. The runner needs CANN and ascend-rt installed.
name: npu
on:
  pull_request:
  schedule:
    - cron: "0 2 * * *"

jobs:
  # Before every job: is this machine fit to test on?
  test:
    if: github.event_name == 'pull_request'
    runs-on: [self-hosted, ascend]
    steps:
      - uses: actions/checkout@v4
      - name: Check the NPUs
        run: ascend-rt check --expect-devices 8 --min-free 95% --wait 60s --output junit.xml --output npu.md
      - name: Show the verdict
        if: always()
        run: cat npu.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: npu-check
          path: junit.xml
      # Your own tests go here.
  # Each night: is it as fast as it was?
  nightly:
    if: github.event_name == 'schedule'
    runs-on: [self-hosted, ascend]
    steps:
      - name: Test in depth, against this machine's baseline
        # The first run that passes becomes the baseline and stays, so that slow decay adds up and shows.
        # Delete the file to accept a change.
        run: |
          baseline="$HOME/.local/state/ascend-rt/baseline.json"
          mkdir -p "$(dirname "$baseline")"
          set --
          if [ -f "$baseline" ]; then set -- --baseline "$baseline"; fi
          ascend-rt check --level deep --expect-devices 8 --wait 10m "$@" \
            --output now.json --output now.html --output now.md
          if [ ! -f "$baseline" ]; then cp now.json "$baseline"; fi
      - name: Show the verdict
        if: always()
        run: cat now.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: npu-nightly
          path: |
            now.json
            now.html
