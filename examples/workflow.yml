name: cadre-audit
on:
  issues:
    types: [opened, edited, closed, reopened, deleted, transferred, assigned, unassigned, labeled, unlabeled]
  issue_comment: # zizmor: ignore[dangerous-triggers] nothing is checked out or run
  label: {types: [edited, deleted]}
  schedule: [{cron: "17 5 * * *"}]
  workflow_dispatch:
    inputs:
      issue: {description: "Issue number, or empty for all", type: string}
      dry-run: {description: "Report, and write nothing", type: boolean}
permissions: {}
jobs:
  audit:
    name: Audit
    if: >-
      github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' ||
      !github.event.issue.pull_request && (
        contains(join(github.event.issue.labels.*.name), 'cadre:') ||
        startsWith(github.event.label.name, 'cadre:') || startsWith(github.event.changes.name.from, 'cadre:') ||
        startsWith(github.event.issue.title, 'Orchestrator:') || startsWith(github.event.changes.title.from, 'Orchestrator:'))
    runs-on: ubuntu-latest
    permissions:
      issues: write # the audit comment and labels
      contents: read # .github/cadre-audit.yml
    concurrency:
      group: cadre-audit-${{ inputs.dry-run && github.run_id || github.event.issue.number || inputs.issue || 'all' }}
      cancel-in-progress: false
    steps:
      - uses: OWNER/cadre-audit@0000000000000000000000000000000000000000 # the repository and commit you trust
        with:
          issue: ${{ inputs.issue }}
          dry-run: ${{ inputs.dry-run }}
