#!/usr/bin/env bats
# The front door: set-up, output for people, and the Go Overseer's interface.

load helpers
load queue

on_terminal() {
    script -qec "$*" /dev/null </dev/null
}

@test "init makes a repository, a first commit and a configuration, and can be repeated" {
    mkdir ../fresh && cd ../fresh
    git config --global init.defaultBranch trunk
    printf 'test:\n\ttrue\n' >Makefile
    GIT_DEFAULT_HASH=sha256 run --separate-stderr overseer init --json
    same "$(git rev-parse --show-object-format)" sha1
    holds "$output" "(.instructions | length) == 5 and .path == \"$PWD\" and .message
        and (.directories | keys) == [\"logs\", \"requests\", \"source\", \"tasks\", \"workspaces\"]"
    same "$(overseer config git.merge_target) $(overseer config test.command)" 'trunk make test'
    same "$(git rev-list --count HEAD) $(git status --porcelain -uall | paste -sd' ')" '1 ?? .overseer/config.yaml ?? Makefile'
    echo '# mine' >>.overseer/config.yaml
    run overseer init
    contains "$output" 'branch trunk'
    contains "$output" 'make test'
    contains "$output" 'config.yaml, commit it'
    grep -q '# mine' .overseer/config.yaml
    echo 'workers: {count: 1}' >.overseer/config.yaml
    run overseer init
    contains "$output" 'no branch main for tasks to land on. Set git.merge_target in .overseer/config.yaml, perhaps to: trunk'
    [[ $output != *'Tasks land on'* ]]
}

@test "init in a project's untracked folder means that project, and else says that it made a repository" {
    mkdir new
    contains "$(overseer -C new init)" "set up in $PWD"$'\n'
    [ ! -e new/.git ]
    rm -r .overseer
    contains "$(overseer -C new init)" "Made a git repository in $PWD/new"
}

@test "init, do and daemon start name the files that a task would not see" {
    [[ $(overseer init) != *committed* ]]
    echo more >>greet.sh
    touch a b c
    warning='committed, and these are not: greet.sh, a, b and 1 more'
    contains "$(overseer init)" "$warning"
    contains "$(overseer "do" Greet 2>&1)" "$warning"
    contains "$(overseer daemon start 2>&1 && overseer daemon stop)" "$warning"
}

@test "init names the drop folder and the model, or says how to get one" {
    run -0 overseer init
    contains "$output" 'drop folder is .overseer/requests/'
    contains "$output" 'correct llama.server_url'
    start_model </dev/null
    contains "$(overseer init)" " at $MODEL_URL."
}

@test "add makes the task at once, and its flags outrank the file" {
    printf -- '---\npriority: 1\n---\n# t\n' >t.md
    run overseer add t.md --json --priority -3 --due +1w --defer=tomorrow --gate timer:+1h
    holds "$output" '.filename == "t.md" and .message and (.location | startswith("/"))'
    cmp t.md "$(jq -r .location <<<"$output")"
    holds "$(ov-queue show "$(jq -r .id <<<"$output")")" '.priority == -3 and .due_at and .defer_until and .gate.type == "timer"'
    run -1 overseer add t.md --due soonish
    run -1 overseer add missing.md
}

@test "with nothing to show, each command has its empty shape" {
    same "$(overseer list --json)" '{}'
    same "$(overseer status --json | jq -c)" '{"active":[]}'
    same "$(overseer agents --json) $(overseer gate list --json) $(overseer history --json) $(overseer logs --json)" '[] [] [] []'
    holds "$(overseer clean --json -f)" '.cleaned_logs == false and .cleaned_tasks == null'
}

each_state() {
    printf '{"title": "%s", "state": "%s"}\n' a testing p pending r review b blocked x conflict c completed f failed |
        ov-queue add
    add_task d '{defer: "+1d", due: "2020-01-01", description: "<a> \"{[,:\\", empty: [{}, []]}'
}

@test "list groups the tasks, and its JSON is indented by two spaces" {
    each_state
    groups() { overseer list --json "$@" | jq -r 'to_entries | map(.key + ":" + (.value | map(.title) | add)) | join(" ")'; }
    same "$(groups)" 'active:a pending:p review:r blocked:bx failed:f'
    same "$(groups -c)" 'active:a pending:p review:r blocked:bx failed:f completed:c'
    same "$(groups --deferred) $(groups --deferred --overdue)" 'deferred:d overdue:d'
    same "$(overseer list --json --deferred)" "$(overseer list --json --deferred | jq .)"
    same "$(overseer history --json)" "$(overseer history --json | jq .)"
    holds "$(overseer status --json)" '.active | map(.title) == ["a"]'
}

@test "history filters by state, time and words" {
    add_task 'Old parser' '{state: "completed"}'
    add_task 'New lexer' '{state: "failed", error: "no luck"}'
    add_task waiting
    found() { overseer history --jq .title "$@" | paste -sd,; }
    same "$(found)" 'New lexer,Old parser'
    same "$(found --state completed)|$(found --grep LUCK)|$(found -n 1)" 'Old parser|New lexer|New lexer'
    same "$(found --since 1h)|$(found --until yesterday)" 'New lexer,Old parser|'
}

@test "clean asks first, with --json too, and spares what was put off" {
    each_state
    id=$(ov-queue list --state completed --jq .id)
    mkdir -p ".overseer/workspaces/$id"
    git branch "$(field "$id" .branch)"
    overseer clean --json </dev/null
    contains "$(overseer clean 2>&1 <<<y)" 'removes 5 tasks (3 unfinished)'
    same "$(count list)" 8
    holds "$(overseer clean --finished --branches --json <<<yes)" '.cleaned_tasks | length == 2'
    [ ! -e ".overseer/workspaces/$id" ]
    same "$(git branch --format '%(refname:short)')" main
    holds "$(overseer clean -f --json)" '.cleaned_logs'
    same "$(titles list)" 'b x d'
}

@test "clean --finished spares a task that is open, even one that was retried while it asked" {
    id=$(add_task t)
    run -1 overseer clean --finished "$id"
    overseer cancel "$id"
    # shellcheck disable=SC2094 # the answer waits for the question
    { wait_until grep -qs 'Type yes' ../asked && overseer retry "$id" >&2 && echo yes; } |
        overseer clean --finished 2>../asked
    is_in_state "$id" pending
}

@test "logs shows a task's notes and events, and follows new ones" {
    id=$(add_task t)
    holds "$(overseer logs "$id" --json)" ".task_id == \"$id\" and .files == {}"
    mkdir -p ".overseer/workspaces/$id" && echo 'The plan' >".overseer/workspaces/$id/plan.md"
    holds "$(overseer logs "$id" --json)" '.files == {"plan.md": "The plan\n"}'
    in_background overseer logs -f >followed
    wait_until grep -q 'added: t' followed
    work '.state = "failed" | .error = "no luck"'
    wait_until grep -qE "^\[[-0-9 :]{19}\] \[ERROR\] \[queue\] $id no luck" followed
    grep -q 'no luck' .overseer/logs/queue.log
    grep -q 'no luck' .overseer/logs/errors.log
    same "$(overseer logs --component agent)" ''
}

@test "a full log is rotated, and a follower misses nothing" {
    add_task first
    in_background ov-watch events >followed
    see_one() { add_task "$RANDOM" && test -s followed; }
    wait_until see_one
    printf '%8388608s\n' '' >>.overseer/logs/events.jsonl
    add_task before
    add_task after
    wait_until grep -q 'added: after' followed
    grep -q 'added: before' followed
    same "$(wc -l <.overseer/logs/events.jsonl)" 1
}

@test "there is colour only on a terminal, and a title cannot drive it" {
    id=$(add_task $'evil \e]0;title\a' '{state: "failed"}')
    [[ $(overseer list && overseer status "$id" && overseer logs) != *$'\e'* ]]
    run on_terminal TERM=xterm overseer list
    contains "$output" $'\e[31mfailed'
    [[ $output != *$'\e]'* ]]
    [[ $(on_terminal TERM=xterm NO_COLOR=1 overseer list) != *$'\e'* ]]
}

@test "misuse exits 2, a wrong id or state 1, and stdout stays empty" {
    run -2 overseer lsit
    contains "$output" "did you mean 'list'?"
    contains "$(overseer show 2>&1)" "did you mean 'status'?"
    contains "$(overseer stop 2>&1)" "did you mean 'daemon stop'?"
    run -2 overseer config test.command 'make check'
    contains "$output" 'to set a value, edit'
    run -2 overseer add
    run -2 overseer list --nope
    run -2 ov-run --nope
    run -1 --separate-stderr overseer status os-nope --json
    same "$output" ''
    run -0 overseer
    run -0 overseer gate
    run -0 overseer help list
    contains "$(overseer -v)" 'overseer version '
}

@test "an unknown command runs ov-NAME from PATH" {
    mkdir ../plug
    printf '#!/bin/sh\necho "got $*"\n' >../plug/ov-hello && chmod +x ../plug/ov-hello
    same "$(PATH=$PATH:../plug overseer hello --loud you)" 'got --loud you'
}

@test "doctor names what is wrong, and passes once it is mended" {
    configure git.merge_target trunk
    run -1 overseer doctor --json
    holds "$output" 'map(select(.ok | not) | .name) == ["branch", "model"]'
    configure git.merge_target main
    start_model </dev/null
    run -0 overseer doctor
}

@test "a folder that the Go Overseer wrote opens whole, with what only its database had" {
    cat >.overseer/config.yaml <<'YAML'
llama: {server_url: "http://127.0.0.1:9/v1/", context_size: 32768, handoff_threshold: 0.8, model: default, temperature: 0.7, max_tokens: 4096}
workers: {count: 0, max_handoffs: 10, idle_timeout_secs: 300}
git: {merge_target: main, branch_prefix: agent, auto_push: true, sign_commits: false, debounce_secs: 5}
mcp: {servers: [{name: git, command: uvx, args: [mcp-server-git], env: []}]}
paths: {requests: inbox/requests, tasks: .overseer/tasks, workspaces: .overseer/workspaces, logs: .overseer/logs, source: .}
YAML
    mkdir -p .overseer/tasks inbox/requests
    go_task() { jq -cn "{id: \"os-$1\", title: \"$1\", branch: \"\", state: \"$2\", phase: \"$3\", updated_at: \"2026-03-01T09:20:00.123456789Z\"} + ${4:-null}"; }
    {
        go_task 0a pending plan '{dependencies: ["os-0b"]}'
        go_task 0b merging test
        go_task 0c review implement '{requires_approval: true}'
        go_task 0d blocked plan '{gate: {id: "gate-1", type: "pr-approval", status: "pending", ref: "42", timeout: "0001-01-01T00:00:00Z"}}'
        go_task 0e blocked plan '{gate: {id: "gate-2", type: "timer", status: "expired", timeout: "2026-03-01T10:00:00Z"}}'
        go_task 0f blocked plan
    } >.overseer/tasks/tasks.jsonl
    sqlite3 .overseer/tasks/tasks.db <<'SQL'
PRAGMA journal_mode = WAL;
CREATE TABLE workers (id);
CREATE TABLE tasks (id, title, description, branch, state, phase, priority, requires_approval, dependencies, merge_target,
    created_at, updated_at, handoffs, conflict_files, parent_task_id, content_hash, gate, due_at, defer_until);
INSERT INTO tasks (id, title, state, updated_at, dependencies, gate) VALUES
    ('os-0b', '0b', 'completed', '2026-03-01T09:20:03Z', 'null', 'null'),
    ('os-0c', '0c', 'planning', '2026-03-01T09:00:00Z', 'null', 'null'),
    ('os-11', '11', 'pending', '2026-03-01T09:20:04Z', 'null', '{"type":' || char(10) || '"tim'),
    ('os-10', '10', 'pending', '2026-03-01T09:20:04Z', '["os-0a"]', 'null');
SQL
    same "$(ov-queue list --jq '.title + ":" + .state' | sort | paste -sd' ')" \
        '0a:pending 0b:completed 0c:review 0d:blocked 0e:blocked 0f:blocked 10:pending'
    contains "$(overseer status 2>&1)" 'tasks.jsonl:3: not a task record; the line is kept'
    holds "$(sed -n '3s/^A row of tasks.db, left out for malformed JSON: //p' .overseer/tasks/tasks.jsonl)" \
        '.id == "os-11" and .gate == "{\"type\":\n\"tim"'
    holds "$(ov-queue claim --lane work)" '.branch == "agent/task-0a-0a"'
    holds "$(overseer approve os-0c --json)" '.new_state == "implementing"'
    holds "$(overseer gate list --json)" '.[0].ref == "42"'
    overseer gate clear os-0d
    overseer retry os-0f
    ov-queue claim --lane land | ov-gate | ov-queue put
    same "$(titles list --state pending)" '10 0d 0e 0f'

    echo '# dropped' >inbox/requests/r.md
    same "$(titles intake)" dropped
    [ -e inbox/requests_processed/r.md ]
}

@test "status shows a paused task as waiting, and history counts the last day whole" {
    overseer pause "$(add_task One)"
    holds "$(overseer status --json)" '.active == [] and .waiting[0].waiting == "paused"'
    overseer cancel "$(add_task Two)"
    same "$(overseer history --until today --jq .title)" Two
    same "$(overseer history --until yesterday --jq .title)" ''
}

@test "status shows the tasks behind a dependency that did not land, up to a limit" {
    failed=$(add_task failed '{state: "failed"}') removed=$(add_task removed)
    add_task a "{depends_on: \"$failed\"}"
    add_task b "{depends_on: \"$removed\"}"
    same "$(overseer status --json | jq -c '.waiting | map(.title)')" '["a"]'
    overseer clean "$removed"
    holds "$(overseer status --json)" '(.waiting | map(.title)) == ["a", "b"] and (.more_waiting | not)'
    contains "$(overseer status)" "waits for $failed, which failed"
    seq 50 | jq -c "{title: tostring, depends_on: \"$failed\"}" | ov-queue add
    holds "$(overseer status --json)" '(.waiting | length) == 50 and .more_waiting'
}

@test "pause with a typo in the configuration names a way to stop that works" {
    configure workrs 2
    run -1 overseer pause
    contains "$output" "'overseer daemon stop' still works"
    contains "$output" workrs
    overseer daemon stop
}

@test "do in a paused queue says how to go on" {
    overseer pause
    run -75 overseer 'do' 'Say hello'
    contains "$output" 'waits while the queue is paused (overseer resume)'
}

@test "doctor finds a server of tools that cannot start, and a misnamed prompt" {
    configure mcp.servers '[{"name": "broken", "command": "false"}]'
    mkdir .overseer/prompts && echo Hello >.overseer/prompts/System.md
    run -1 overseer doctor --json
    holds "$output" 'INDEX(.name) | (.tools.detail | contains("broken")) and (.prompts.detail | contains("System.md"))'
}
