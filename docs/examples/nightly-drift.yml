# Copy to .github/workflows/drift.yml. Replace OWNER, and replace REF with a tag or commit of skillbench.
# First save a baseline, and commit it:
#   skillbench race scenarios --model anthropic/claude-haiku-5-5 --runs 12 --no-cache --json > drift-baseline.json
name: Model drift

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  drift:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install "git+https://github.com/OWNER/skillbench@REF"

      # The models are those of the baseline. Exit 1 is drift. Exit 3 is an outage, which gets one more try.
      - name: Race against the baseline
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          code=0
          skillbench race scenarios --against drift-baseline.json --max-cost-usd 2 || code=$?
          if [ "$code" = 3 ]; then
            sleep 300
            code=0
            skillbench resume latest --max-cost-usd 1 || code=$?
          fi
          exit "$code"

      - name: Show the report
        if: ${{ !cancelled() && hashFiles('reports/*/report.md') != '' }}
        run: skillbench report latest --print markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: drift-report
          path: reports/
