name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Every check
        if: runner.os == 'Linux'
        run: bash .ci/run
      # With CI=true a missing server fails its tests, and some are not built for these systems.
      - name: Tests
        if: runner.os != 'Linux'
        shell: bash
        run: CI=false python scripts/test.py --all

  compose:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker compose up --wait --wait-timeout 600
      - run: docker compose exec -T gateway hex-site-hub doctor
      - name: Search all six sites through the published port
        shell: bash
        run: |
          curl --fail --silent --show-error http://127.0.0.1:8090/mcp \
            --header 'Content-Type: application/json' --header 'Accept: application/json, text/event-stream' \
            --data '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"search_all","arguments":{}}}' |
            jq --exit-status '.result.content[0].text | fromjson | .errors == null and ([.results[].site] | unique | length) == 6'
      - if: failure()
        run: docker compose logs
      - if: always()
        run: docker compose down --volumes

  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: [test, compose]
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install --constraint requirements.lock uv
      - run: python scripts/check_wheels.py --newest
      - run: python scripts/bundle.py
      - name: The tag is the version in pyproject.toml
        run: test -f "dist/hex-site-hub-${GITHUB_REF_NAME#v}.mcpb"
      - name: Attach the wheel and the bundle
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" dist/*.whl dist/*.mcpb --clobber
