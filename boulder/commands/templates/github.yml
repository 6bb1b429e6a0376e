# Written by `boulder init --ci github`, and yours to edit. To set up on GitHub:
# - Require the "gate" job, and a review of any change to this file.
# - Make two labels for maintainers: boulder-waivers accepts a pull request's waivers, and
#   boulder-policy-change accepts a change of the rules.
# - For the audit, an environment named boulder-signing that only the protected branch may use,
#   with the secret BOULDER_SIGNING_KEY. Trust its public half: `boulder evidence trust ci --key FILE`.
name: Boulder

# The gate reads this name back, to learn on which commit the label was set.
run-name: >-
  ${{ github.event.number && format('Pull request {0} into {1}: {2} {3}', github.event.number,
  github.base_ref, github.event.action, github.event.label.name) || '' }}

on:
  pull_request:
    # `edited` is how GitHub tells of a new base branch.
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
  push:
    branches: [@BRANCH@]

concurrency:
  # A pull request's new run ends its last one. No push is dropped, since each has to be signed.
  group: boulder-${{ github.event.number || github.run_id }}
  cancel-in-progress: true

permissions:
  contents: read

env:
  # Where pip gets Boulder, such as git+https://HOST/PATH@COMMIT. It stands here, and not in a
  # variable, because a fork's pull request is given none.
  BOULDER_SOURCE: @SOURCE@
  # A pull request is checked out as a merge into its base. The event's base.sha may be older.
  BOULDER_BASE: ${{ github.event_name == 'pull_request' && 'HEAD^1' || github.event.merge_group.base_sha || 'HEAD' }}

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: @MINUTES@
    strategy:
      fail-fast: false
      matrix:
        # One shard for each required check. The gate fails if one is missing.
        check: @CHECKS@
    steps:
      - &checkout
        uses: actions/checkout@v7
        with:
          # The whole history, since each change is compared with its base.
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
@LFS@
      - &python
        uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - &boulder
        name: Install Boulder
        # In an environment of its own, apart from the project's. -P keeps the repo off the path.
        run: |
          python -P -m venv "$RUNNER_TEMP/boulder"
          "$RUNNER_TEMP/boulder/bin/pip" install "boulder-kit @ ${BOULDER_SOURCE:?Fill in BOULDER_SOURCE in this workflow}"
          mkdir -p "$RUNNER_TEMP/bin"
          ln -s "$RUNNER_TEMP/boulder/bin/boulder" "$RUNNER_TEMP/bin"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - name: Allow the overlay
        # Trials run in a user namespace, which Ubuntu 24.04 denies. Without one they run in copies.
        run: sudo -n sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0 || true
      - uses: actions/cache@v5
        # Only downloads. A kept build or test result could stand in for the code under test.
        with:
          path: |
            ~/.cache/pip
            ~/.cache/uv
            ~/.cache/pypoetry
            ~/.npm
            ~/.local/share/pnpm/store
            ~/.cache/yarn
            ~/.yarn/berry/cache
            ~/.bun/install/cache
            ~/.cargo/registry
            ~/.cargo/git/db
            ~/.m2/repository
            ~/.gradle/caches/modules-2
            ~/.gradle/wrapper
          key: >-
            boulder-${{ runner.os }}-${{ strategy.job-index }}-${{ hashFiles('**/*.lock', '**/*-lock.*',
            '**/requirements*.txt', '**/pyproject.toml', '**/pom.xml', '**/*.gradle', '**/*.gradle.kts') }}
          restore-keys: boulder-${{ runner.os }}-${{ strategy.job-index }}-
@SETUP@
      - name: Verify
        env:
          BOULDER_CHECK: ${{ matrix.check }}
          # A push runs every check, so that a later change can skip those that it leaves alone.
          BOULDER_AFFECTED: ${{ github.event_name != 'push' && 'yes' || '' }}
        run: boulder verify --only=@CHECK@ --base "$BOULDER_BASE" ${BOULDER_AFFECTED:+--affected}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: boulder-${{ strategy.job-index }}
          path: evidence/results/*.json
          overwrite: true

  gate:
    # A skipped job counts as passed, so this one also runs after a failure or a cancellation.
    if: ${{ always() && github.event_name != 'push' }}
    needs: verify
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      actions: read
      pull-requests: read
    steps:
      - *checkout
      - *python
      - *boulder
      - &results
        uses: actions/download-artifact@v8
        with:
          pattern: boulder-*
          path: ${{ runner.temp }}/results
      - name: Gate
        env:
          GH_TOKEN: ${{ github.token }}
          HAS_POLICY_LABEL: ${{ contains(github.event.pull_request.labels.*.name, 'boulder-policy-change') }}
          HAS_WAIVERS_LABEL: ${{ contains(github.event.pull_request.labels.*.name, 'boulder-waivers') }}
          ACTION: ${{ github.event.action }}
          ACTION_LABEL: ${{ github.event.label.name }}
          NUMBER: ${{ github.event.number }}
          TARGET: ${{ github.base_ref }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          QUEUED: ${{ github.event.merge_group.head_ref }}
          VERIFY: ${{ needs.verify.result }}
        run: |
          # A label counts for the commit and the base branch on which it was set.
          is_accepted() {
            local label=$1 has_label=$2
            if [ -n "$QUEUED" ]; then
              number=${QUEUED##*/pr-}
              gh api "repos/$GITHUB_REPOSITORY/pulls/${number%%-*}" --jq '.labels[].name' | grep -qFx "$label"
            elif [ "$has_label" != true ] || [ "$ACTION" = synchronize ]; then
              false
            elif [ "$ACTION $ACTION_LABEL" = "labeled $label" ]; then
              true
            elif runs=$(gh api --paginate "repos/$GITHUB_REPOSITORY/actions/runs?head_sha=$COMMIT" \
              --jq '.workflow_runs[] | select(.path == ".github/workflows/boulder.yml") | .display_title'); then
              grep -qFx "Pull request $NUMBER into $TARGET: labeled $label" <<< "$runs"
            else
              # GitHub gave no answer. Whoever may change one label may also set this one.
              [ -n "$ACTION_LABEL" ]
            fi
          }
          mkdir -p "$RUNNER_TEMP/results"
          gate() { boulder evidence check --base "$BOULDER_BASE" --results "$RUNNER_TEMP/results" "$@"; }
          if is_accepted boulder-policy-change "$HAS_POLICY_LABEL"; then
            gate --accept-policy-change
          elif is_accepted boulder-waivers "$HAS_WAIVERS_LABEL"; then
            gate --accept-waivers
            test "$VERIFY" = success
          else
            gate
            test "$VERIFY" = success
          fi

  sign:
    # The only job with the key. It runs none of the repo's code.
    if: ${{ github.event_name == 'push' }}
    needs: verify
    runs-on: ubuntu-latest
    timeout-minutes: 15
    environment: boulder-signing
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: recursive
      - *python
      - *boulder
      - *results
      - name: Sign
        env:
          BOULDER_SIGNING_KEY: ${{ secrets.BOULDER_SIGNING_KEY }}
        run: |
          if [ -z "$BOULDER_SIGNING_KEY" ]; then
            echo "::warning::Nothing was signed. Set the secret BOULDER_SIGNING_KEY."
            exit 0
          fi
          boulder evidence sign "$RUNNER_TEMP/results"
      - name: Push the records to boulder-evidence
        env:
          GIT_AUTHOR_NAME: Boulder
          GIT_AUTHOR_EMAIL: boulder@example.invalid
          GIT_COMMITTER_NAME: Boulder
          GIT_COMMITTER_EMAIL: boulder@example.invalid
        run: |
          git ls-files --others evidence/records > "$RUNNER_TEMP/signed"
          test -s "$RUNNER_TEMP/signed" || exit 0
          export GIT_INDEX_FILE="$RUNNER_TEMP/evidence-index"
          # Another push may get there first.
          for _ in 1 2 3 4 5; do
            parent=$(git fetch -q origin boulder-evidence && git rev-parse FETCH_HEAD) || parent=
            git read-tree "${parent:---empty}"
            git update-index --add --stdin < "$RUNNER_TEMP/signed"
            commit=$(git commit-tree ${parent:+-p "$parent"} -m "Results for $GITHUB_SHA" "$(git write-tree)")
            git push origin "$commit:refs/heads/boulder-evidence" && exit 0
          done
          exit 1
