#!/usr/bin/env bats
# Many projects: the registry, scans, proposals, merges, releases and the daemon.
# shellcheck disable=SC2016,SC2154

load helpers
load fleet
load github

setup() {
    new_fleet
}

teardown() {
    overseer daemon stop --fleet >/dev/null
    stop_background
}

@test "a diamond goes through discover, scan, a proposal, a restart, an approval and a release" {
    diamond
    holds "$(fleet discover)" 'map({(.name): .depends_on}) | add ==
        {app: ["left", "right"], core: [], left: ["core"], right: ["core"]}'
    [ "$(names order)" = 'core left right app' ]
    [ "$(names upstream app)" = 'core left right' ]
    [ "$(names downstream left)" = app ]
    [ "$(names affected right)" = 'right app' ]
    [ "$(names subgraph left)" = 'core left app' ]
    [ "$(overseer fleet tree)" = $'core\n|-- left\n|   `-- app\n`-- right\n    `-- app' ]
    contains "$(ov-fleet dot)" '"app" -> "left";'
    for case in 'app local' 'core downstream' 'app core upstream' 'left right cross-cutting'; do
        # shellcheck disable=SC2086
        holds "$(fleet scope ${case% *})" ".[0].scope == \"${case##* }\""
    done

    holds "$(fleet scan --test)" 'all(.clean and .tests.status == "passed") and
        (map(.findings[].proposed_action) == ["Merge develop into main"])'
    proposal=$(ov-fleet propose core release v1.1.0)
    holds "$proposal" '.status == "pending" and .scope == "downstream" and (.affected | length == 4)
        and .confidence == 0.75 and .reviewers == ["Tester <tester@example.invalid>"]'
    id=$(jq -r .id <<<"$proposal")
    released=$(git -C core rev-parse develop)
    commit core late 'after the proposal'

    pid=$(overseer daemon start --fleet --json | jq .pid)
    run -1 overseer daemon --fleet
    kill -KILL "$pid"
    wait_until bash -c '! overseer daemon status --fleet'
    overseer daemon start --fleet
    contains "$(overseer fleet)" "$id  pending"
    [ -z "$(git -C core tag)" ]

    overseer fleet approve "$id"
    wait_until has_status "$id" completed
    [ "$(git -C core rev-parse 'v1.1.0^{commit}')" = "$(git -C core rev-parse main)" ]
    [ "$(git -C core rev-parse main^2)" = "$released" ]
    holds "$(cat left/package.json)" '.dependencies == {"@fleet/core": "^1.1.0", other: "1.0.0"}'
    holds "$(cat right/package.json)" '.devDependencies["@fleet/core"] == "1.1.0"'
    contains "$(fleet proposals --all | jq -r '.[].result')" 'app: test done'
    holds "$(fleet scan)" 'all(.clean)'
}

@test "a release has a dry run, holds back only what depends on a failure, and resumes" {
    diamond
    commit left test.sh '! grep -q 2.0.0 package.json'
    git init -q --bare ../origin.git
    git -C core remote add origin "$BATS_TEST_TMPDIR/origin.git"
    set_in_registry '.projects = {core: {}, left: {depends_on: "core"}, app: {depends_on: "left"},
        right: {depends_on: "core", update_command: "echo $OVERSEER_VERSION >>lock"}}
        | .projects |= with_entries(.value.path = .key)'
    steps='map("\(.name) \(.step) \(.status)") | join(", ")'

    holds "$(fleet release core v2.0.0 --dry-run)" 'any(.step == "tag" and .status == "planned")'
    [ -z "$(git -C core tag)$(find . -name .overseer)" ]

    run -1 --separate-stderr ov-fleet release core v2.0.0 --push
    [ "$(jq -rs "$steps" <<<"$output")" = "core test done, core merge done, core tag done, \
core push done, left test failed, app update skipped, right test done, right update done, \
right push skipped" ]
    contains "$stderr" overseer/update-core-v2.0.0
    [ "$(git -C ../origin.git rev-parse v2.0.0^{})" = "$(git -C ../origin.git rev-parse main)" ]
    grep -q '\^1.0.0' left/package.json

    commit left test.sh true
    [ "$(fleet release core v2.0.0 | jq -r "$steps")" = "core tag already, left test done, \
left update done, app update skipped, app test done, right update already, right test done" ]
    grep -q '\^2.0.0' left/package.json
    [ "$(cat right/lock)" = v2.0.0 ]
    [ "$(git -C left branch --format='%(refname:short)')" = main ]

    commit core later text
    moot=$(ov-fleet scan --propose core | jq -r '.findings[0].task')
    has_status "$moot" pending
    ov-fleet merge core develop main
    ov-fleet sweep scan core
    has_status "$moot" cancelled

    git -C core tag v0.1 main^1
    run -1 ov-fleet release core v0.1
    contains "$output" 'the tag v0.1 exists'
}

@test "a merge moves nothing on a conflict, a failure, an edit in the way or a broken dependent" {
    diamond
    ov-fleet discover >/dev/null
    for branch in Clash failing rude; do git -C core branch "$branch" main; done
    git -C core switch -q Clash && commit core farewell ciao
    git -C core switch -q failing && commit core test.sh 'echo no good; false'
    git -C core switch -q rude && commit core greeting 'go away'
    git -C core switch -q main
    before=$(git -C core rev-parse main develop)

    run -1 ov-fleet merge core Clash develop
    contains "$output" 'conflict in farewell'
    run -1 ov-fleet merge core failing main
    contains "$output" 'no good'
    run -1 ov-fleet merge core rude develop --dependents
    contains "$output" 'it breaks left'
    echo mine >core/farewell
    run -1 ov-fleet merge core develop main
    contains "$output" "would overwrite 'farewell'"
    [ "$(git -C core rev-parse main develop)" = "$before" ]

    rm core/farewell
    contains "$(overseer fleet merge core develop main)" 'merged develop into main'
    [ "$(cat core/farewell)" = bye ]

    # The same gate holds an ordinary task, until a person lets it through.
    cd core
    configure fleet.gate_dependents true
    configure test.command true
    head=$(git rev-parse rude)
    id=$(add_task Rude "{state: \"merging\", branch: \"rude\", head: \"$head\",
        verdict: {commit: \"$head\", passed: true}}")
    ov-run
    contains "$(field "$id" '.state + .gate.message')" 'reviewit breaks left'
    overseer approve "$id"
    ov-run
    [ "$(cat greeting)" = 'go away' ]
}

@test "findings are proposed once, autonomy decides, and unmerged work is never deleted" {
    export GIT_COMMITTER_DATE='2020-01-01 00:00'
    member one true
    git -C one branch merged
    git -C one switch -qc unmerged && commit one idea text
    unset GIT_COMMITTER_DATE
    git -C one switch -qc develop main && commit one news text
    mendable two
    touch ../go
    set_in_registry '.projects = {one: {path: "one"}, two: {path: "two"}} | .autonomy =
        {global: "proactive", overrides: {two: "cautious"}, pre_approved: {one: ["clean stale branches"]}}'

    found=$(fleet scan --test --propose)
    holds "$found" 'map(.findings[] | {(.proposed_action): .status}) | add == {
        "Merge develop into main": "approved", "Delete the merged branch merged": "approved",
        "Merge unmerged into develop": "pending", "Make the failing tests pass": "pending"}'
    holds "$(fleet sweep clean-stale-branches)" 'map(.findings[].new) == [false, false]'
    [ "$(cat ./*/.overseer/logs/events.jsonl | jq -s 'map(select(.type == "finding")) | length')" = 4 ]
    stale=$(jq -r '.[0].findings[] | select(.status == "pending").task' <<<"$found")
    mend=$(jq -r '.[1].findings[0].task' <<<"$found")

    overseer fleet deny "$stale" not now
    overseer fleet approve "$mend"
    # The pipeline of the README, with no model.
    (cd one && ov-queue claim | ov-agent | ov-handoff | ov-test | ov-review | ov-gate | ov-merge | ov-queue put)
    holds "$(fleet proposals --all one)" 'any(.status == "completed") and all(.status != "failed")'
    ov-fleet run >/dev/null
    has_status "$stale" denied
    has_status "$mend" completed
    [ "$(cat two/word)" = right ]
    [ "$(git -C one branch --format='%(refname:short)' | xargs)" = 'develop main unmerged' ]
    git -C one cat-file -e main:news
    holds "$(fleet scan --propose one)" 'map(.findings[].status) == ["denied"]'
    run -1 ov-fleet propose one delete-branch unmerged

    # A denial counts against the next of its kind, and a level rules by its own row.
    commit one more text
    holds "$(ov-fleet propose one merge develop main -n)" '.decision == "dispatch" and
        any(.factors[]; .why == "of its kind, 1 completed and 1 failed or were denied")'
    for case in '.min_confidence = 0.8:propose' '.global = "scheduled" | .min_confidence = 0:propose' \
        '.pre_approved.one = "Merge develop to *":dispatch'; do
        set_in_registry ".autonomy |= (${case%:*})"
        holds "$(ov-fleet propose one merge develop main -n)" ".decision == \"${case##*:}\""
    done

    set_in_registry '.proposals.ttl = "1s"'
    late=$(ov-fleet propose one release v1 | jq -r .id)
    wait_until has_status "$late" expired
    run -1 overseer fleet approve "$late"
    ov-fleet run >/dev/null
    overseer fleet retry "$late"
    ov-fleet run >/dev/null
    has_status "$late" pending
    [ -z "$(git -C one tag)" ]
}

@test "bad input names its file and line, and a broken project neither reads as clean nor stops the rest" {
    member sound true
    git clone -q sound clone
    commit clone new text
    touch clone/untracked
    member damaged true
    echo nonsense >damaged/.git/index
    cat >"$REGISTRY" <<END
workspace_root: $FLEET
projects:
  gone: {path: nowhere}
  damaged: {path: damaged}
  clone:
    path: clone
  sound:
    path: sound
    depends_on:
      - clnoe
schedule:
  scan: "61 * * * *"
  nightly: {cron: "30 2 29 feb *", action: test-all}
  clean_stale_branches: "*/20 9-17 * * mon-fri"
END
    run -1 --separate-stderr ov-fleet scan
    holds "$(jq -s . <<<"$output")" 'map(has("error")) == [true, true, false, true] and
        all(.clean == false) and (.[2] | [.dirty, .ahead, .unpushed, .last_commit.subject] == [1, 1, 1, "Write new"])'
    contains "$stderr" "overlord.yml:3: '$FLEET/nowhere' does not exist"
    contains "$stderr" "overlord.yml:9: unknown project 'clnoe' (did you mean 'clone'?)"
    run -1 ov-fleet upstream nobody
    contains "$output" "overlord.yml:2: unknown project 'nobody'"

    run -1 ov-fleet sweep clean-stale-branches
    touch -d '2026-01-09 17:41' "$HOME"/.local/state/overseer/fleets/*/clean-stale-branches
    run -1 --separate-stderr ov-fleet schedule
    contains "$stderr" "overlord.yml:12: bad cron line '61 * * * *': the minute is from 0 to 59"
    holds "$(jq -s . <<<"$output")" 'map(.next // "") | (.[1] | test("-02-29T02:30")) and
        (.[2] | test("2026-01-12T09:00"))'
    # A stamp from before the clock was put back delays nothing.
    touch -d '1 year' "$HOME"/.local/state/overseer/fleets/*/clean-stale-branches
    holds "$(fleet schedule 2>/dev/null)" --arg soon "$(date -d '1 hour' +%FT%T)" '.[2].next < $soon'

    sed -i 's/clnoe/clone/; s/path: clone/&\n    depends_on: [sound]/' "$REGISTRY"
    run -1 ov-fleet order
    contains "$output" 'overlord.yml:7: the dependencies form a cycle: clone -> sound -> clone'

    truncate -s 2M sound/package.json
    holds "$(fleet discover . 2>/dev/null)" '.[] | select(.name == "sound").error | test("package.json")'
    jq -n '{projects: INDEX(range(2001); .)}' >"$REGISTRY"
    run -1 ov-fleet list
    contains "$output" 'at most 2000 projects'
}

@test "each kind of manifest gives its dependency, and has its version raised" {
    member base true go.mod 'module example.invalid/base'
    commit base Cargo.toml $'[package]\nname = "base_lib"'
    member cargo true Cargo.toml $'[package]\nversion = "1.0"\n[dependencies]\nbase-lib = { path = "../base", version = "1.0" }'
    member golang true go.mod $'module x\nrequire (\n\texample.invalid/base v1.0.0 // indirect\n)'
    member pip true requirements-dev.txt $'# base-lib==1.0\nBase.Lib[all]>=1.0,<1.5\nbase-lib-extra==1.0\nbase-lib==1.10.0rc1'
    member project true pyproject.toml $'[project]\ndependencies = [\n  "a[b]; os_name == \'x\'",\n  "base_lib==1.0.*",\n]'
    commit base composer.json '{"name": "acme/base"}'
    member composer true composer.json '{"require": {"php": ">=8.1", "acme/base": "^1.0"}}'
    member poetry true pyproject.toml $'[tool.poetry.dependencies]\npython = "^3.11"\nbase-lib = "^1.0"'
    member setup true setup.py $'setup(name="s", install_requires=["six", "base-lib>=1.0"])'
    member setupcfg true setup.cfg $'[options]\r\ninstall_requires =\r\n    six\r\n\r\n    base-lib>=1.0,<2'
    member submodule 'test -e vendor/b/later'
    git -C submodule -c protocol.file.allow=always submodule add -q ../base vendor/b
    git -C submodule commit -qm Vendor
    commit base later text
    chmod +x setup/setup.py && git -C setup commit -qam 'Let it run'
    member stranger true package.json '{"scripts": {"base-lib": "1.0"}}'
    ov-fleet discover >/dev/null
    sed -i 's/test_command: .*/test_command: sh test.sh/' "$REGISTRY"
    [ "$(names downstream base)" = 'cargo composer golang pip poetry project setup setupcfg submodule' ]

    ov-fleet release base 1.10.0 >/dev/null
    [ "$(cat cargo/Cargo.toml golang/go.mod pip/*.txt project/*.toml | grep -F 1.10.0)" = \
        $'base-lib = { path = "../base", version = "1.10.0" }\n\texample.invalid/base v1.10.0 // indirect\nBase.Lib[all]>=1.10.0\nbase-lib==1.10.0\n  "base_lib==1.10.0",' ]
    [ "$(cat composer/*.json poetry/*.toml setup*/setup.* | grep -cE 'base(-lib)?[":= ^>]+1\.10\.0')" = 4 ]
    grep -qF '1.10.0,<2' setupcfg/setup.cfg
    [ -x setup/setup.py ]
    [ "$(git -C submodule rev-parse main:vendor/b)" = "$(git -C base rev-parse main)" ]
}

@test "one daemon takes requests in every project, makes up for a missed sweep, and rereads its file" {
    mendable one
    cp -r one two
    set_in_registry '.projects = {one: {path: "one"}, gone: {path: "nowhere"}} | .schedule =
        {"test-all": false, "clean-stale-branches": false, digest: false}'
    mv "$REGISTRY" ../linked.yml && ln -s "$BATS_TEST_TMPDIR/linked.yml" "$REGISTRY"
    ov-fleet sweep scan >/dev/null 2>&1 || true
    touch -d '2 hours ago' "$HOME"/.local/state/overseer/fleets/*/scan
    git -C one branch develop "$(git -C one commit-tree -m Later -p main 'main^{tree}')"

    in_background overseer daemon --fleet 2>../log
    wait_until grep -q 'one .*develop is 1 commit ahead' ../log
    run -1 overseer daemon --config ../linked.yml
    set_in_registry '.projects.two.path = "two"'
    wait_until test -d two/.overseer/requests
    for name in one two; do
        echo 'Say right' >"$name/.overseer/requests/say.md"
    done
    # The server has one slot, which the projects share.
    wait_until grep -q '"implement"' "$MODEL_LOG"
    wait_until grep -q 'one .*planning' ../log
    wait_until grep -q 'two .*planning' ../log
    contains "$(overseer -C two status)" 'Daemon    running'
    [ "$(grep -c '"implement"' "$MODEL_LOG")" = 1 ]
    touch ../go
    wait_until grep -q 'one .*landed as' ../log
    wait_until grep -q 'two .*landed as' ../log
    [ "$(cat one/word two/word)" = $'right\nright' ]
    grep -q 'gone: .*does not exist' ../log
    kill "$BACKGROUND_PID"
    wait "$BACKGROUND_PID"
}

@test "a project's daemon keeps the adapters that are set up, starts one again that was killed, and they die with it" {
    member one true
    cd one
    url=http://127.0.0.1:$(unused_port)
    configure github "{\"api_url\": \"$url\", \"repo\": \"owner/one\"}"
    configure slack "{\"api_url\": \"$url\", \"channel\": \"C0123ABCD\", \"users\": [\"U0123ABCD\"]}"
    GITHUB_TOKEN=x SLACK_BOT_TOKEN=xoxb-x SLACK_APP_TOKEN=xapp-x in_background overseer daemon
    for adapter in ov-slack ov-github; do
        wait_until test -s ".overseer/logs/${adapter#ov-}.log" # that it cannot connect
        pgrep -P "$BACKGROUND_PID" -x "$adapter"
    done
    first=$(pgrep -P "$BACKGROUND_PID" -x ov-github)
    kill -KILL "$first"
    wait_until bash -c "pgrep -P $BACKGROUND_PID -x ov-github | grep -qvx $first"
    children=$(pgrep -d, -P "$BACKGROUND_PID")
    kill -KILL "$BACKGROUND_PID"
    wait_until bash -c "! ps -o stat= -p $children | grep -qv Z"
}

@test "a file of Swarm Overlord's gives projects their models and limits, and says what it cannot" {
    mendable one
    rm -r one/.overseer
    touch ../go
    git -C one branch old "$(GIT_COMMITTER_DATE=$(date -d '10 days ago') git -C one commit-tree -m Old 'main^{tree}')"
    cat >"$REGISTRY" <<END
projects:
  one: {path: $FLEET/one, remote: team/greeter, role: tooling, branch_model: trunk-based, test: sh test.sh}
models:
  desk: {endpoint: "$MODEL_URL/v1", model: small, tier: local, concurrent: 2, health_check_url: x}
schedule:
  clean-stale-branches: {cron: "0 3 * * 0", enabled: true, threshold_days: 7}
workers:
  claude: {enabled: true, binary_path: claude, api_key: secret, model_overrides: {review: opus}}
  gemini: {enabled: false, timeout: 600}
cost_controls: {daily_ceiling_usd: 10.0, warning_threshold_pct: 80, default_task_budget_tokens: 100000}
END
    run -0 overseer fleet
    contains "$output" 'overlord.yml:8: workers.claude is not used'
    contains "$output" 'overlord.yml:10: cost_controls.daily_ceiling_usd limits nothing'
    holds "$(fleet scan)" '.[0].findings[0].description | test("old .* 10 days")'

    overseer fleet approve "$(ov-fleet propose one request 'Say right' | jq -r .id)"
    ov-fleet run >/dev/null
    [ "$(cat one/word)" = right ]
    grep -q '"small"' "$MODEL_LOG"

    budget() {
        sed -i "s/tokens: [0-9]*/tokens: $1/" "$REGISTRY"
        ov-fleet propose one request "Spend $1" >/dev/null
        overseer -C one config agent.max_tokens
    }
    [ "$(budget 5000)" = 5000 ]
    echo '# Mine.' >>one/.overseer/config.yaml
    [ "$(budget 7000)" = 5000 ]

    cd one
    rm .overseer/config.yaml
    start_github
    as host POST issues '{"title": "From an issue", "labels": ["overseer"]}'
    holds "$(fleet sweep issues)" '.[0].ran'
    contains "$(ov-queue list --jq .title)" 'From an issue'

    sed -i 's/tier: local/tier: huge/' "$REGISTRY"
    run -1 ov-fleet list
    contains "$output" "overlord.yml:4: unknown tier 'huge'"
}

@test "the day's ceiling is for all projects together" {
    mendable one
    rm -r one/.overseer
    cp -r one two
    touch ../go
    set_in_registry '.projects = {one: {path: "one", test: "sh test.sh"}, two: {path: "two", test: "sh test.sh"}}
        | .models.paid = {endpoint: "'"$MODEL_URL"'", tier: "local", input_price: 1} | .cost_controls.daily_ceiling_usd = 1'
    overseer fleet approve "$(ov-fleet propose one request 'Say right' | jq -r .id)"
    ov-fleet run >/dev/null
    [ "$(cat one/word)" = right ]

    set_in_registry '.cost_controls.daily_ceiling_usd = 0.0001'
    : >"$MODEL_LOG"
    overseer fleet approve "$(ov-fleet propose two request 'Say right' | jq -r .id)"
    run -75 ov-fleet run
    contains "$output" "today's limit is reached"
    [ ! -s "$MODEL_LOG" ]
}

@test "the manual's examples find a fleet, query it, release and sweep" {
    diamond
    contains "$(example ov-fleet 1 | folder=$FLEET sh -e)" 'Merge develop into main'
    [ "$(example ov-fleet 2 | sh -e | xargs -n1 basename | xargs)" = 'core left right app' ]
    example ov-fleet 3 | sh -e
    grep -qF '^1.4.0' left/package.json
    commit app test.sh false
    example ov-fleet 4 | sh -e >/dev/null
    holds "$(fleet proposals app)" 'map(.title) == ["Make the failing tests pass"]'

    example overseer-fleet 1 >"$REGISTRY"
    ln -s "$FLEET" ~/src
    holds "$(fleet autonomy)" 'map(.level) == ["scheduled", "proactive"]'
    holds "$(fleet schedule)" 'map(select(.enabled).name) == ["scan", "nightly", "digest"]'
}

@test "a pause after an outage ends when the clock is put back" {
    member one true
    cd one
    add_task Later
    hold() {
        for lane in 1 2; do
            echo "{\"pause\": 60000000, \"until\": \"$(date -d "$1" +%FT%TZ)\"}" >".overseer/tasks/hold.$$.$lane"
        done
        OVERSEER_RUN=$$ ov-watch --no-wait --quiet queue
    }
    run -75 hold '50 seconds'
    hold '5 hours'
}
