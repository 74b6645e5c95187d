#!/usr/bin/env bats
# The recipes of share/doc/cookbook.md, run as they stand there.

load helpers

UNITS=$REPO/share/packaging/systemd

setup() {
    new_project
    start_model <<<'{"phase": "implement", "calls": [{"name": "write", "arguments": {"path": "greet.sh", "content": "echo hello\n"}}]}'
}

# usage: recipe HEADING. The code below it.
recipe() {
    awk -v heading="## $1" '/^## / { here = $0 == heading } here && /^```/ { inside = !inside; next } here && inside' \
        "$REPO/share/doc/cookbook.md" | grep .
}

@test "a task is made for each file, and one can wait for another" {
    recipe 'One task for each file' | sh -e
    holds "$(ov-queue list)" '.state == "completed" and .files == ["greet.sh"]'
    recipe 'A task that waits for another' | sh -e
    [ "$(ov-queue ready --jq .title)" = 'Mend the greeting' ]
}

@test "a filter is a stage, and failed tasks are tried again" {
    id=$(add_task 'Mend the greeting')
    recipe 'A stage of your own' | sh -e
    is_in_state "$id" review
    ov-queue show "$id" | jq -c '.state = "failed"' | ov-queue put
    recipe 'Try the failed ones again' | sh -e
    run ! is_in_state "$id" failed
}

@test "a git hook adds a task, and cron works on it and is then silent" {
    recipe 'From a git hook' >.git/hooks/post-commit && chmod +x .git/hooks/post-commit
    git commit -q --allow-empty -m 'Say nothing'
    git commit -q --allow-empty -m 'Note a fault' -m 'Overseer-Next: Mend the greeting'
    ln -s "$PWD" ~/project
    line=$(recipe 'At night, from cron' | sed -n 's/^0 1 \* \* \*//p')
    [ "$(cd / && sh -c "$line")" = 'completed: Mend the greeting' ]
    [ -z "$(cd / && sh -c "$line" 2>&1)" ]
}

@test "make has the tests mended, each time that they break" {
    recipe 'From make' | make -f - mend
    sh test.sh
    echo 'echo broken' >greet.sh && git commit -qam 'Break the greeting'
    recipe 'From make' | make -f - mend
    sh test.sh
}

# usage: start_unit NAME. Runs a unit of this project as systemd would: in its folder, with its
# environment file, and with nothing of ours. Its output goes to ~/journal.
start_unit() {
    local unit environment
    unit=$(sed "s|%f|$PWD|; s|%E|$HOME/.config|" "$UNITS/$1.service")
    mapfile -t environment <"$(sed -n 's/^EnvironmentFile=-//p' <<<"$unit")"
    [[ $unit == *StandardOutput=null* ]] && output=/dev/null || output=~/journal
    # shellcheck disable=SC2046 # a command line
    in_background env -i -C "/$(sed -n 's/^WorkingDirectory=//p' <<<"$unit")" HOME="$HOME" \
        "${environment[@]}" $(sed -n 's/^ExecStart=//p' <<<"$unit") >>"$output" 2>>~/journal
}

@test "each systemd unit is sound, works on the queue, and stops cleanly" {
    run -0 systemd-analyze verify --man=no "$UNITS"/*
    [[ $output != *overseer* ]]
    configure serve.port 0
    mkdir ~/bin && ln -s /bin/echo ~/bin/systemctl
    [[ $(recipe 'Under systemd' | PATH=~/bin:$PATH sh -e) == '--user enable --now overseer@'*-project ]]
    echo "projects: {greeter: {path: $PWD}}" >~/.config/overseer/overlord.yml

    for unit in overseer@ overseer-party@ overseer-fleet; do
        echo "echo $unit" >greet.sh && git commit -qam 'Break the greeting'
        id=$(add_task "Mend the greeting, under $unit")
        start_unit $unit
        wait_until is_in_state "$id" completed
        kill "$BACKGROUND_PID" && wait "$BACKGROUND_PID"
    done
    run ! grep -E 'token=|overseer join' ~/journal

    tunnel=$(sed -n 's/^ExecStart=\(.*\) %i$/\1/p' "$UNITS/overseer-tunnel@.service")
    contains "$($tunnel -G -F none node.invalid)" 'exitonforwardfailure yes'
}
