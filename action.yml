name: Meshwright access review
description: Shows whose access a pull request widens, and fails if it does. It needs no cluster.
branding: { icon: shield, color: purple }

inputs:
  paths:
    description: Folders or files of one environment, one to a line. The default is every environment of meshwright.yaml.
    default: ""
  environment:
    description: Review only this environment of meshwright.yaml.
    default: ""
  base:
    description: The Git revision to compare with.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  fail-on:
    description: "`widen` fails on whatever may widen access, `proven` only on what is shown to, and `never` only on errors."
    default: widen

outputs:
  sarif:
    description: The path of the report as SARIF, for github/codeql-action/upload-sarif.
    value: ${{ steps.review.outputs.sarif }}
  markdown:
    description: The path of the report as Markdown, for a comment.
    value: ${{ steps.review.outputs.markdown }}

runs:
  using: composite
  steps:
    - name: Build Meshwright
      shell: bash
      working-directory: ${{ github.action_path }}
      run: npm ci --no-audit --no-fund --loglevel error

    # The inputs reach the script as variables, so that a branch's or a folder's name stays text. It runs under Node,
    # because Bun would obey a bunfig.toml of the pull request.
    - name: Review access
      id: review
      shell: bash
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ENVIRONMENT: ${{ inputs.environment }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
      run: |
        if [ -z "$INPUT_BASE" ]; then
          echo "::error::This event has no base revision. Set the input base."
          exit 2
        fi
        # actions/checkout fetches only one commit by default.
        if ! base=$(git rev-parse --verify --quiet --end-of-options "$INPUT_BASE^{commit}"); then
          git fetch --quiet --no-tags --depth=1 origin -- "$INPUT_BASE"
          base=$(git rev-parse FETCH_HEAD)
        fi

        reports=$(mktemp -d "$RUNNER_TEMP/meshwright.XXXXXX")
        arguments=("--base=$base" --output=markdown "--sarif=$reports/report.sarif")
        if [ "$INPUT_FAIL_ON" != never ]; then arguments+=("--fail-on=$INPUT_FAIL_ON"); fi
        if [ -n "$INPUT_ENVIRONMENT" ]; then arguments+=("--env=$INPUT_ENVIRONMENT"); fi
        while IFS= read -r path; do
          if [ -n "$path" ]; then arguments+=("--file=$path"); fi
        done <<< "$INPUT_PATHS"

        status=0
        node "$GITHUB_ACTION_PATH/dist/cli/main.js" diff "${arguments[@]}" > "$reports/report.md" || status=$?
        tee -a "$GITHUB_STEP_SUMMARY" < "$reports/report.md"
        if [ -f "$reports/report.sarif" ]; then
          echo "sarif=$reports/report.sarif" >> "$GITHUB_OUTPUT"
          echo "markdown=$reports/report.md" >> "$GITHUB_OUTPUT"
        fi
        exit "$status"
