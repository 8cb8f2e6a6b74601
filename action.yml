name: leakmatrix
description: Fails a pull request only if it brings a memory leak, and says which pin or whose code is to blame.
inputs:
  tests:
    description: The folder or file of pytest tests.
    default: tests
  base:
    description: The branch, commit or older lock file to compare with.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  options:
    description: More options for `leakmatrix hunt`, separated by spaces.
    default: ""
  working-directory:
    description: The project's folder.
    default: .
outputs:
  status:
    description: 0 for no new leak, 1 for a new leak, and 125 for no answer.
    value: ${{ steps.hunt.outputs.status }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false
    - name: Install leakmatrix
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/leakmatrix"
        "$RUNNER_TEMP/leakmatrix/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - id: hunt
      name: Look for new leaks
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Through variables, so that a branch's name stays text.
      env:
        TESTS: ${{ inputs.tests }}
        BASE: ${{ inputs.base }}
        OPTIONS: ${{ inputs.options }}
      run: |
        if [ ! -f "$BASE" ] && ! git cat-file -e --end-of-options "$BASE^{commit}" 2>/dev/null; then
          git fetch --quiet --no-tags --end-of-options origin "$BASE" && BASE=$(git rev-parse FETCH_HEAD)
        fi
        read -r -d '' -a options <<< "$OPTIONS" || true
        status=0
        "$RUNNER_TEMP/leakmatrix/bin/leakmatrix" hunt --base "$BASE" --tests "$TESTS" "${options[@]}" \
          | tee "$RUNNER_TEMP/leakmatrix.txt" || status=$?
        case $status in
          0) title="No new leak" ;;
          1) title="This change brings a leak" ;;
          *) title="No answer" ;;
        esac
        [ -s "$RUNNER_TEMP/leakmatrix.txt" ] || echo "The step's log says why." > "$RUNNER_TEMP/leakmatrix.txt"
        # Indented, so that no test's name is read as Markdown.
        { printf '## leakmatrix: %s\n\n' "$title"; sed 's/^/    /' "$RUNNER_TEMP/leakmatrix.txt"; } >> "$GITHUB_STEP_SUMMARY"
        echo "status=$status" >> "$GITHUB_OUTPUT"
        exit "$status"
