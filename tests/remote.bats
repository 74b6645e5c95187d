#!/usr/bin/env bats
# ov-remote, with launchers that reach "nodes" on this machine. tests/live/ has Slurm and ssh.
# shellcheck disable=SC2016

load helpers
load queue
load remote

# usage: node NAME. Prints a launcher whose node has a home of its own, and cannot see the project.
# It leaves its process id in NAME.pid and NAME.jobs, and what it was sent in NAME.heard.
node() {
    local at=$BATS_TEST_TMPDIR/$1
    mkdir -p "$at"
    cat >"$at.sh" <<SH
echo \$\$ | tee -a '$at.jobs' >'$at.pid'; env >'$at.env'
exec bwrap --dev-bind / / --tmpfs '$PWD' --chdir / --setenv HOME '$at' \\
    --setenv SLURMD_NODENAME '$1' "\$@" < <(tee -a '$at.heard')
SH
    echo "bash $at.sh"
}

# usage: signal_node SIGNAL NAME
signal_node() {
    kill "-$1" -- "-$(cat "$BATS_TEST_TMPDIR/$2.pid")"
}

# All that a node was sent, with the bodies decoded.
heard_by() {
    grep -v '^+' "$BATS_TEST_TMPDIR/$1.heard"
    sed -n 's/^+//p' "$BATS_TEST_TMPDIR/$1.heard" | base64 -d
}

has_ended() {
    ! signal_node 0 "$1" 2>/dev/null
}

@test "when a node is killed, its task goes on at another from its last turn, and all land once" {
    configure workers.launcher "[\"$(node one)\", \"$(node two)\"]"
    kill_node() { rm "$BATS_TEST_TMPDIR/$1.sh" && signal_node KILL "$1"; }
    drain_with_a_loss kill_node
    # The day's ledger at home has what the nodes spent.
    holds "$(cat .overseer/usage/*.json)" --argjson made "$(ov-queue list | jq -s 'map(.usage.requests) | add')" '.requests == $made'
}

@test "a node that falls silent is given up, and is no longer there to give a late result" {
    configure workers.launcher "[\"$(node one)\", \"$(node two)\"]"
    configure workers.silence_secs 5
    configure workers.idle_timeout_secs 3
    start_two_turn_model
    add_two_turn_tasks os-1
    in_background ov-run
    wait_until is_midway os-1
    signal_node STOP one
    touch "$GO"
    wait "$BACKGROUND_PID"
    landed_once os-1
    contains "$(events node-lost)" 'node one: no word for 5 seconds'
    wait_until has_ended one
}

@test "cancel reaches the job, and nothing more of it is stored" {
    configure workers.launcher "$(node one)"
    start_two_turn_model
    add_two_turn_tasks os-1
    in_background ov-run
    wait_until is_midway os-1
    same "$(node_of os-1)" one
    tip=$(git rev-parse "$(field os-1 .branch)")
    overseer cancel os-1
    touch "$GO"
    wait "$BACKGROUND_PID"
    wait_until has_ended one
    is_in_state os-1 cancelled
    same "$(git rev-parse "$(field os-1 .branch)") $(git rev-list --count main)" "$tip 1"
}

@test "only what is named travels, a node keeps none of it, and a second task sends only new objects" {
    git init -q ../library && echo 'echo from the library' >../library/lib.sh
    git -C ../library add . && git -C ../library commit -qm Library
    git -c protocol.file.allow=always submodule -q add "$PWD/../library" vendor && git commit -qm Vendor
    git clone -q --depth 1 --no-local . ../shallow && cp -R .overseer ../shallow && cd ../shallow
    git -c protocol.file.allow=always submodule -q update --init
    echo unnamed-file >.env
    mkdir fixtures && echo named-file >fixtures/data && ln -s data fixtures/link
    printf '.env\nfixtures\n' >>.git/info/exclude
    start_two_turn_model && touch "$GO"
    configure test.command 'sh vendor/lib.sh && grep named fixtures/link && [ "$NAMED" = named-value ]'
    configure test.copy '[".env", "fixtures"]'
    configure sandbox.env '["NAMED"]'
    configure notify.command ': unnamed-setting'
    configure workers "{\"launcher\": \"$(node one)\", \"env\": [\"NAMED\"], \"send\": [\"fixtures\"]}"
    add_two_turn_tasks os-1 os-2
    NAMED=named-value GITHUB_TOKEN=unnamed-value SLURM_JWT=unnamed-token run -0 ov-run

    landed_once os-1 os-2
    holds "$(events test-run)" 'map(select(.node and (.message | test("vendor")))) | length > 0 and all(.status == 0)'
    heard_by one | grep -aq named-file
    same "$(wc -l <"$BATS_TEST_TMPDIR/one.jobs")" 2 # one for each task
    run -1 grep -a unnamed- <(heard_by one) "$BATS_TEST_TMPDIR/one.env"
    run -1 grep -rl -e named-file -e '"phase"' --exclude-dir=trees --exclude-dir=runs ../one
    # A new setting belongs either here or among the travelling_settings of lib/remote/luggage.c.
    stays='github\.(gates|label|merge|repo|reserve|sweep_secs|write_secs)|fleet|notify|party|serve|slack|sync|trace'
    stays+='|paths\.(logs|requests|tasks|workspaces)'
    stays+='|workers\.(count|env|idle_timeout_secs|launcher|max_restarts|retest|send)'
    travels=$(sed -n '/travelling_settings\[\]/,/}/p' "$REPO/lib/remote/luggage.c" | grep -o '"[^"]*"' | tr -d '"' | paste -sd '|')
    run -1 grep -Ev "^($stays|$travels)(\.|$)" <(grep -ho '^{"[^"]*' "$REPO"/lib/task/settings/*.def | cut -c3-)
    # Of the landing of os-1, the node lacks only the commit: the tree is that of its own branch.
    holds "$(events sent)" 'map(select(.task == "os-2").objects) | add == 1'
}

@test "a node stops when home is killed, and the next run goes on from what had come back" {
    configure workers.launcher "$(node one)"
    start_two_turn_model
    add_two_turn_tasks os-1
    in_background ov-run
    wait_until is_midway os-1
    kill -KILL -- "-$BACKGROUND_PID"
    wait_until has_ended one
    touch "$GO"
    run -0 ov-run
    landed_once os-1
}

@test "a node's planner gets home's notes, and its subtasks come home" {
    configure workers.launcher "$(node one)"
    configure test.command true
    configure git.branch_prefix work/
    ov-memory add --tag always 'Say please'
    start_model <<'JSON'
{"phase": "plan", "calls": [{"name": "done", "arguments": {"summary": "Subtask 1: First\nSubtask 2: Second\nAfter: 1"}}]}
{"phase": "implement", "calls": [{"name": "run", "arguments": {"command": "echo {{task}} >>list"}}]}
JSON
    id=$(add_task 'Make a list' '{split: true}')
    run -0 ov-run
    is_in_state "$id" completed
    same "$(git rev-list --count main) $(wc -l <list)" '2 2'
    contains "$(head -n 1 "$MODEL_LOG")" 'Say please'
    same "$(events node-overruled)" '[]'
}

@test "nodes, which cannot see each other's tasks, still spread over a pool" {
    configure workers.launcher "$(node one)"
    start_two_turn_model && first=$MODEL_URL
    start_two_turn_model && touch "$GO"
    configure llama "{\"servers\": [\"$first\", \"$MODEL_URL\"]}"
    add_two_turn_tasks os-1 os-2
    run -0 ov-run
    holds "$(ov-queue list | jq -s)" 'map(.servers[]) | unique | length == 2'
}

@test "the manual's examples check a launcher, and use it by hand" {
    start_model <<<'{"phase": "implement", "calls": [{"name": "write", "arguments": {"path": "greet.sh", "content": "echo hello\n"}}]}'
    configure workers.launcher "$(node one)"
    [ "$(example ov-remote 1 | SLURM_PROCID=1 SLURM_LABELIO=1 SRUN_OUTPUT=log sh -e)" = one ]
    run -1 grep -E '^(SLURM_LABELIO|SRUN_OUTPUT)=' "$BATS_TEST_TMPDIR/one.env"
    same "$(SLURM_PROCID=1 ov-remote --serve </dev/null)" '' # of srun's tasks, only the first serves
    git config --global safe.bareRepository explicit
    id=$(add_task 'Greet')
    example ov-remote 2 | sh -e
    is_in_state "$id" completed
    holds "$(events tool)" 'length > 0 and all(.node == "one")'
}

@test "a launcher that fails leaves the queue as it was, and says why" {
    id=$(add_task 'Fix it')
    configure workers.launcher "sh -c 'echo Welcome; echo no such partition >&2; exit 1' --"
    run -75 ov-run
    contains "$output" 'no node through'
    contains "$output" 'no such partition'
    holds "$(ov-queue show "$id")" '.state == "pending" and (.attempts // 0) == 0'
    run -1 overseer doctor
    contains "$(grep nodes <<<"$output")" 'no such partition'
    for launcher in '{"ssh": "box"}' 'env # a remark'; do
        configure workers.launcher "$launcher"
        run -75 ov-run
        contains "$output" 'workers.launcher must be a command'
    done
    configure workers '{"launcher": "A=1 env \\\n B=2\n SLURMD_NODENAME=wrapped\n", "env": ["UNSET", "A=1"], "send": ["absent", "*.sh"]}'
    run -75 ov-remote --check
    contains "${lines[1]}" 'node wrapped: ov-model: '
    same "${lines[0]}" 'ov-remote: named, but not here to send: UNSET, absent'

    configure workers.launcher "$(node one)"
    run -75 ov-run
    contains "$output" 'node one: '
    is_in_state "$id" pending
    start_model </dev/null
    holds "$(ov-remote --check)" '.node == "one"'
}

@test "a node cannot land, approve or review a task, nor change what was asked" {
    configure workers.launcher "$(node one)"
    # usage: returned FILTER. The task, after a node whose only stage is that jq filter.
    returned() {
        ov-queue show os-1 | ov-remote "jq -c '$1'"
    }
    add_task 'Fix it' '{id: "os-1", test: "sh test.sh", gate: {type: "approval"}}'
    holds "$(returned '.test = "true" | .approval = {} | .review = {} | .branch = "main" | .dependents = {} | .meta.note = 1')" \
        '.test == "sh test.sh" and [.approval, .review, .dependents] == [null, null, null] and .branch != "main" and .meta.note == 1'
    contains "$(events node-overruled)" "may not change 'dependents'"
    holds "$(returned '{id: "os-2", subtask: {of: .id, branch: "main"}, branch: "main", revert: "0123"}, .' | head -n 1)" \
        '.id == "os-2" and .revert == null and .branch != "main" and .subtask.branch != "main"'
    for filter in '.state = "completed"' '.gates = []' '.base = "0123"' '.id = "os-2"' \
        '.state = "blocked" | .gate = {type: "timer", resume: "merging"}' \
        '.state = "review" | .gate = {type: "approval", status: "cleared", resume: "merging"}'; do
        holds "$(returned "$filter")" '.id == "os-1" and .state == "failed" and (.error | startswith("node one: it"))'
    done
}

@test "what a node calls proved is judged again at home, and is at least tested before it lands" {
    configure workers.launcher "$(node one)"
    start_model <<<'{"phase": "implement", "calls": [{"name": "run", "arguments": {"command": "echo echo no >greet.sh"}}]}'
    # usage: called_proved ID
    called_proved() {
        ov-queue show "$1" | ov-remote ov-agent \
            "jq -c '.state = \"merging\" | .verdict = {commit: .head, passed: true, proved: true}'"
    }
    id=$(add_task 'Fix it' '{state: "implementing", test: "sh test.sh"}')
    holds "$(called_proved "$id")" '.state == "debugging" and .attempts == 1 and (.feedback | contains("sh test.sh"))'
    configure test.command true
    id=$(add_task 'Passes either way' '{state: "implementing"}')
    holds "$(called_proved "$id")" '.state == "merging" and .verdict.passed and (.verdict.proved | not)'

    configure workers.retest false
    id=$(add_task 'On trust' '{state: "implementing", test: "sh test.sh"}')
    trusted=$(called_proved "$id")
    holds "$trusted" '.state == "merging" and .verdict.proved'
    holds "$(ov-review <<<"$trusted" | ov-merge)" '.state == "debugging"'
    same "$(git rev-list --count main)" 1
}
