#!/usr/bin/env bats
# The sandbox in real podman, with an image made of this machine's own programs.
# shellcheck disable=SC2016

load ../helpers
load machines

make_image() {
    local programs=(/bin/{sh,bash} /usr/bin/{git,awk,head,cat,sleep,ls,tail})
    { printf '%s\n' "${programs[@]}" && ldd "${programs[@]}" | grep -o '/[^ ]* (' | tr -d ' ('; } |
        sort -u | tar -chf - -T - 2>/dev/null | inside podman import --quiet - localhost/tools
}

# Podman keeps all its state in the test's folder.
setup() {
    needs podman runc ip
    new_project
    new_network
    local state=$BATS_TEST_TMPDIR/podman
    export CONTAINERS_CONF=$state.conf CONTAINERS_STORAGE_CONF=$state-storage.conf
    printf '%s\n' '[containers]' 'default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]' \
        '[network]' "network_config_dir = \"$state/networks\"" \
        '[engine]' 'runtime = "runc"' 'cgroup_manager = "cgroupfs"' 'events_logger = "none"' \
        'lock_type = "file"' "tmp_dir = \"$state/tmp\"" >"$CONTAINERS_CONF"
    RUN_ROOT=$(mktemp -d) # podman refuses a long path here
    printf '%s\n' '[storage]' 'driver = "vfs"' "graphroot = \"$state/images\"" \
        "runroot = \"$RUN_ROOT\"" >"$CONTAINERS_STORAGE_CONF"
    make_image
    configure sandbox '{"engine": "podman", "image": "localhost/tools"}'
}

teardown() {
    [ -z "${RUN_ROOT:-}" ] || { inside podman rm --all --force >/dev/null && rm -rf "$RUN_ROOT"; }
    stop_background
}

# usage: containers [OPTION...]
containers() {
    inside podman ps --quiet --filter "label=overseer.project=$PWD" "$@"
}

has_one() { [ "$(containers)" ]; }
has_none() { [ -z "$(containers --all)" ]; }

# usage: script_runs COMMAND... The model runs each, and then mends greet.sh.
script_runs() {
    start_model < <(printf '%s\0' "$@" 'echo echo hello >greet.sh' | jq -Rsc 'split("\u0000")[] |
        select(. != "") | {phase: "implement", calls: [{name: "run", arguments: {command: .}}]}')
}

# usage: result NUMBER. What the model was told of that command.
result() {
    jq -rs --argjson n "$1" 'map(select(.type == "result"))[$n].text' .overseer/workspaces/*/transcript.jsonl
}

@test "a task lands from containers that have the image, the tree and the grants, and no more" {
    echo private-words >.env && echo .env >>.git/info/exclude
    git pack-refs --all
    mkdir "$BATS_TEST_TMPDIR/a, \"b\"" && echo granted >"$BATS_TEST_TMPDIR/a, \"b\"/data"
    configure sandbox.read "$(jq -cn --arg path "$BATS_TEST_TMPDIR/a, \"b\"" '[$path]')"
    configure sandbox.env '["WANTED"]'
    configure sandbox.memory 64m
    script_runs "cat '$BATS_TEST_TMPDIR'/a,*/data '$PWD/.env' /etc/debian_version; git log --format=%s main
        echo \$WANTED \$UNWANTED; ls /sys/class/net; : >/bin/new; : >.git/HEAD" 'tail /dev/zero'
    id=$(add_task 'Spell the greeting right')
    WANTED=passed-on UNWANTED=private-words run -0 inside ov-run
    holds "$output" '.state == "completed" and .verdict.proved'
    sh test.sh

    contains "$(result 0)" granted
    contains "$(result 0)" $'Begin\npassed-on\nlo\n'
    contains "$(result 0)" '.env: No such file'
    contains "$(result 0)" 'debian_version: No such file'
    [ "$(result 0 | grep -c 'Read-only file system')" = 2 ]
    contains "$(result 1)" 'using over 64.0 MiB of memory'
    has_none

    configure sandbox.image localhost/missing
    id=$(add_task 'Another')
    run -75 inside ov-run
    contains "$output" "podman cannot run commands in 'localhost/missing'"
    holds "$(ov-queue show "$id")" '(.attempts // 0) == 0 and .state != "failed"'
}

@test "a container has limits, and ends at its timeout, with its stage, or at the next start" {
    is_asleep() { [[ $(inside podman ps --no-trunc) == *"sleep $1"* ]]; }
    configure agent.run_timeout_secs 3
    script_runs 'trap "" TERM; sleep 1000'
    id=$(add_task 'Spell the greeting right')
    run -0 inside ov-run
    contains "$(result 0)" 'still running after 3 seconds'
    has_none

    configure test.command 'sleep 1001'
    configure sandbox.memory 2g
    add_task 'Another' >/dev/null
    in_background ov-run
    wait_until is_asleep 1001
    holds "$(inside podman inspect "$(containers)")" \
        '.[0].HostConfig | .Memory == 2147483648 and .NanoCpus == 1000000000 and .PidsLimit == 1024'
    kill -KILL -- "-$BACKGROUND_PID"
    wait_until has_none

    # As after a reboot: a container, and its tether, which nobody holds or watches.
    inside podman run --detach --network=none --stop-timeout=0 --name=overseer-stray \
        --label="overseer.project=$PWD" localhost/tools sleep 1002
    echo >"$HOME/.cache/overseer/containers/$(hostname)/podman/overseer-stray"
    has_one
    configure test.command true # which doctor runs
    contains "$(inside overseer doctor)" 'podman works'
    has_none
}
