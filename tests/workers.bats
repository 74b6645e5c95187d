#!/usr/bin/env bats
# A queue left alone: many workers, the daemon, signals and the watchdog.

export BATS_TEST_TIMEOUT=600
load helpers
load queue

# Each task is proved by a file that bears its id.
OWN_FILE='{"phase": "implement", "calls": [{"name": "write", "arguments": {"path": "{{task}}", "content": "done\n"}}]}'

setup() {
    new_project
    configure test.command true
}

teardown() {
    overseer daemon stop
    stop_background
}

# usage: own_file_task NUMBER [JSON]
own_file_task() {
    add_task "Task $1" "{id: \"os-$1\", test: \"test -e os-$1\"} + ${2:-null}"
}

# The model makes one call, and then says nothing more until the file `go` exists.
start_slow_model() {
    start_model <<SCRIPT
{"phase": "implement", "calls": [{"name": "run", "arguments": {"command": "echo once >>count"}}]}
$(jq -c ".hold = \"$BATS_TEST_TMPDIR/go\" | .repeat = true" <<<"$OWN_FILE")
SCRIPT
}

model_is_holding() {
    [ "$(jq -s 'map(select(.entry == 1)) | length' "$MODEL_LOG" 2>/dev/null)" = "${1:-1}" ]
}

# usage: model_was_asked TIMES
model_was_asked() {
    [ -e "$MODEL_LOG" ] && [ "$(wc -l <"$MODEL_LOG")" = "$1" ]
}

freeze_worker() {
    kill -STOP "$(overseer agents --json | jq -e '.[0].pid')"
}

# The names of the processes that work in this project.
processes() {
    local process
    for process in /proc/[0-9]*; do
        if [ "$process/cwd" -ef . ]; then cat "$process/comm"; fi
    done 2>/dev/null | grep -E '^(ov-|overseer|bwrap)' | sort | paste -sd' '
}

processes_are() {
    [ "$(processes)" = "$1" ]
}

@test "8 workers drain 200 tasks with random dependencies, each exactly once and in a valid order" {
    configure workers.count 8
    configure llama.slots 8
    start_model <<<"$(jq -c ".hold = \"$BATS_TEST_TMPDIR/go\"" <<<"$OWN_FILE")"
    seed=$RANDOM && echo "seed $seed"
    awk -v seed=$seed 'BEGIN {
        srand(seed)
        for (n = 1; n <= 200; n++) {
            needs = ""
            for (k = int(rand() * 3); k > 0 && n > 1; k--)
                needs = needs (needs ? "," : "") "\"os-" int(1 + rand() * (n - 1)) "\""
            printf "{\"id\":\"os-%d\",\"title\":\"os-%d\",\"test\":\"test -e os-%d\",\"priority\":%d,\"dependencies\":[%s]}\n", n, n, n, rand() * 5, needs
        }
    }' | ov-queue add >/dev/null
    in_background ov-run >../rested
    wait_until grep -qs '"active": *8' "$MODEL_LOG"
    touch ../go
    wait "$BACKGROUND_PID"
    holds "$(jq -s . ../rested)" 'length == 200 and (map(.id) | unique | length) == 200 and all(.state == "completed")'
    holds "$(jq -s 'map(select(.entry == 0).task)' "$MODEL_LOG")" 'length == 200 and (unique | length) == 200'
    order=$(git log --reverse --format=%s | jq -Rn '[inputs] | .[1:] | to_entries | map({(.value): .key}) | add')
    holds "$(ov-queue list | jq -s)" --argjson at "$order" \
        '($at | length) == 200 and all(. as $task | all(.dependencies[]; $at[.] < $at[$task.id]))'
    same "$(git rev-list --count HEAD)" 201
}

@test "overlapping runs land each task once, within workers.count" {
    start_model <<<"$OWN_FILE"
    for n in 1 2 3 4 5 6; do own_file_task $n; done
    seq 3 | xargs -P3 -I{} ov-run >../rested
    same "$(jq -r .id ../rested | sort | paste -sd' ')" 'os-1 os-2 os-3 os-4 os-5 os-6'
    same "$(git rev-list --count HEAD)" 7
    holds "$(jq -s . .overseer/tasks/tasks.jsonl)" 'map(.claim.worker // empty) | unique == ["lander", "worker-0"]'
}

@test "one task's tests run while another has the model's only slot" {
    configure workers.count 2
    configure test.command '[ ! -e os-1 ] || [ -e os-2 ] || sleep 600'
    start_model <<<"$OWN_FILE"
    own_file_task 1
    in_background ov-run
    wait_until pgrep -fx 'sleep 600'
    own_file_task 2
    wait_until is_in_state os-2 completed
    holds "$(jq -s 'map(.active) | max' "$MODEL_LOG")" '. == 1'
}

@test "a daemon takes what is dropped, is one to a project, and idles as a shell and ov-watch" {
    start_model <<<"$OWN_FILE"
    run -1 overseer daemon status
    pid=$(overseer daemon start --json | jq .pid)
    run -1 overseer daemon
    contains "$output" "already running for this project, as process $pid"
    echo '# Dropped' | drop r.md
    wait_until sh -c 'ov-queue list --state completed | grep -q Dropped'
    wait_until processes_are 'ov-run ov-watch overseer'
    holds "$(overseer agents --json)" "length == 1 and .[0].state == \"idle\" and .[0].pid == $pid"
    kill -HUP "$pid"
    holds "$(overseer daemon status --json)" ".pid == $pid"
    holds "$(overseer daemon restart --json)" ".running and .pid != $pid"
    overseer daemon stop
    same "$(processes)" ''
}

@test "the daemon logs for people, reaches an approval at once, and exits 0 on SIGTERM" {
    start_model <<<"$OWN_FILE"
    in_background overseer daemon 2>../log
    own_file_task 1 '{requires_approval: true}'
    wait_until grep -q '\[WARN\] \[queue\] os-1 waits for approval' ../log
    overseer approve os-1
    wait_until grep -q 'os-1 landed as' ../log
    kill "$BACKGROUND_PID"
    wait "$BACKGROUND_PID"
    grep -q stopped .overseer/logs/daemon.log
}

@test "a daemon outlasts an outage, a broken configuration, and Slack's refusal of it" {
    port=$(unused_port)
    configure llama.server_url "http://127.0.0.1:$port"
    own_file_task 1
    configure slack.api_url "http://127.0.0.1:$port"
    run -0 env SLACK_BOT_TOKEN=xoxb-1 SLACK_APP_TOKEN=xapp-1 overseer daemon start
    contains "$output" 'slack.users is empty'
    contains "$output" 'has started without Slack'
    wait_until sh -c 'overseer status --json | jq -e .away'
    cp .overseer/config.yaml ../config
    echo '{' >.overseer/config.yaml
    wait_until grep -q 'bad YAML' .overseer/logs/stderr.log
    cp ../config .overseer/config.yaml
    start_model --port "$port" <<<"$OWN_FILE"
    wait_until is_in_state os-1 completed
}

# usage: resumes_after SIGNAL [-]. With -, the whole group gets it.
resumes_after() {
    start_slow_model
    own_file_task 1
    in_background ov-run --watch
    wait_until model_is_holding
    holds "$(overseer agents --json)" '.[0] | .id == "worker-0" and .task_id == "os-1" and .state == "working" and .phase == "implement"'
    kill "-$1" -- "${2:-}$BACKGROUND_PID"
    wait_until processes_are ''
    touch ../go
    ov-run
    holds "$(ov-queue show os-1)" '.state == "completed" and .restarts == null'
    same "$(cat count) $(jq -s 'map(select(.phase == "implement" and (.body | tostring | contains("echo once") | not))) | length' "$MODEL_LOG")" 'once 1'
}

@test "a run that can get no inotify instance or watch says which limit to raise, and exits 75" {
    unshare -Ur true || skip 'there are no user namespaces'
    stops_for_lack_of() {
        # shellcheck disable=SC2016 # the limit is the namespace's own
        run -75 unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_inotify_$0 && exec timeout 20 ov-run "$@"' "$@"
        same "${#lines[@]}" 1
        contains "$output" "raise fs.inotify.max_user_$1"
    }
    stops_for_lack_of instances --watch
    own_file_task 1
    stops_for_lack_of instances
    stops_for_lack_of instances --watch
    stops_for_lack_of watches
    is_in_state os-1 pending
}

@test "SIGTERM stops every stage, and the task resumes in the middle of its phase" {
    resumes_after TERM
}

@test "so it does after SIGKILL" {
    resumes_after KILL -
}

@test "cancel and pause stop a running worker at once" {
    start_slow_model
    own_file_task 1
    overseer daemon start
    wait_until model_is_holding
    overseer pause
    wait_until processes_are 'ov-run ov-watch overseer'
    holds "$(overseer status --json)" '.paused'
    overseer resume
    wait_until model_is_holding 2
    overseer pause os-1
    wait_until processes_are 'ov-run ov-watch overseer'
    overseer resume os-1
    wait_until model_is_holding 3
    overseer cancel os-1
    wait_until processes_are 'ov-run ov-watch overseer'
    is_in_state os-1 cancelled
    touch ../go
    overseer retry os-1
    wait_until is_in_state os-1 completed
}

@test "the watchdog ends a stuck worker and all that it started, and the task is done anew" {
    configure workers.idle_timeout_secs 3
    start_model <<<'{"phase": "implement", "calls": [{"name": "run", "arguments": {"command": "setsid sleep 601 & sleep 601"}}]}'"$OWN_FILE"
    own_file_task 1
    in_background ov-run
    wait_until pgrep -fx 'sleep 601'
    freeze_worker
    configure agent.run_timeout_secs 1 # for the next worker, which runs the command again
    wait_until sh -c 'overseer logs | grep -q "showed no progress"'
    wait "$BACKGROUND_PID"
    holds "$(ov-queue show os-1)" '.state == "completed" and .restarts >= 1'
    run -1 pgrep -fx 'sleep 601'
}

@test "a worker that is killed is replaced while the other is still busy" {
    configure workers.count 2
    configure llama.slots 2
    start_slow_model
    for n in 1 2; do own_file_task $n; done
    in_background ov-run
    wait_until model_is_holding 2
    kill -KILL "$(overseer agents --json | jq -e '.[0].pid')"
    wait_until model_is_holding 3
    touch ../go
    wait "$BACKGROUND_PID"
    same "$(count list --state completed)" 2
}

@test "a worker that missed a lull does not go on without a lander" {
    start_model <<SCRIPT
{"task": "os-3", "hold": "$BATS_TEST_TMPDIR/never"}
$(jq -c ".task = \"os-1\" | .hold = \"$BATS_TEST_TMPDIR/go\"" <<<"$OWN_FILE")
$OWN_FILE
SCRIPT
    own_file_task 1
    in_background ov-run
    wait_until model_is_holding
    for pid in $(pgrep -f 'ov-queue claim --drain --lane work'); do
        if [ "/proc/$pid/cwd" -ef . ]; then late=$pid; fi
    done
    flock .overseer/store.lock kill -STOP "$late"
    touch ../go
    wait_until is_in_state os-1 completed
    wait_until processes_are 'ov-agent ov-handoff ov-queue ov-queue ov-queue ov-review ov-run ov-run ov-test'
    own_file_task 2 && own_file_task 3
    kill -CONT "$late"
    wait_until is_in_state os-2 completed
}

@test "a task whose worker sticks every time fails, after a bounded number of tries" {
    configure workers.idle_timeout_secs 2
    configure workers.max_restarts 1
    start_model <<<"{\"hold\": \"$BATS_TEST_TMPDIR/never\", \"repeat\": true}"
    own_file_task 1
    in_background ov-run --watch
    for try in 1 2; do
        wait_until model_was_asked $try
        freeze_worker
    done
    wait_until is_in_state os-1 failed
    contains "$(field os-1 .error)" 'stuck 2 times'
}

@test "a worker's next task starts from its last one's work, if that lands at once" {
    start_model <<<"$OWN_FILE"
    for n in 1 2 3 4 5; do own_file_task $n; done
    holds "$(ov-run | jq -s)" '[range(1; 5) as $n | .[$n].base == .[$n - 1].commit] | any'
}

@test "a daemon that is killed takes its workers along, and no task gets the blame" {
    start_slow_model
    for n in 1 2 3; do own_file_task $n; done
    pid=$(overseer daemon start --json | jq .pid)
    wait_until model_is_holding
    kill -KILL "$pid"
    wait_until processes_are ''
    touch ../go
    holds "$(ov-run | jq -s)" 'length == 3 and all(.state == "completed")'
}

@test "a daemon and its queue outlast git clean, and it stops with a broken configuration" {
    git add -f .overseer/config.yaml && git commit -qm Configure
    start_slow_model
    own_file_task 1
    pid=$(overseer daemon start --json | jq .pid)
    wait_until model_is_holding
    # Once, as each time costs the task a restart. It fails if the daemon is quick to put files back.
    contains "$(git clean -xfd || :)" "Removing .overseer/"
    holds "$(overseer daemon start --json)" ".pid == $pid"
    touch ../go
    wait_until is_in_state os-1 completed
    echo '{' >.overseer/config.yaml
    overseer daemon stop
    same "$(processes)" ''
}

@test "a task whose branch is checked out waits, and the others go on" {
    start_model <<<"$OWN_FILE"
    for n in 1 2; do own_file_task $n; done
    git switch -qc "$(field os-1 .branch)"
    ov-run
    contains "$(overseer status os-1)" 'is checked out'
    is_in_state os-2 completed
    git switch -q main
    ov-run
    is_in_state os-1 completed
}

@test "a task whose dependency landed in another clone waits until that is pulled" {
    start_model <<<"$OWN_FILE"
    git clone -q . ../second && mkdir -p ../second/.overseer && cp .overseer/config.yaml ../second/.overseer
    own_file_task 1
    ov-run
    cd ../second
    own_file_task 2 '{dependencies: ["os-1"]}'
    ov-queue sync
    holds "$(ov-run)" '.state == "blocked" and (.gate.message | contains("os-1 landed in another clone"))'
    git pull -q
    holds "$(ov-run)" ".state == \"completed\" and .base == \"$(field os-1 .commit)\""
}
