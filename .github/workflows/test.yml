name: Test

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # .ci/run is written for Debian, and starts an engine of its own.
    container:
      image: python:3.11-bookworm
      options: --privileged
      # Overlays cannot keep their layers on the container's own overlay.
      volumes: [/var/lib/docker, /var/tmp, /tmp]
    env:
      LEAKMATRIX_CACHE: /var/tmp/leakmatrix
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: bash .ci/run
