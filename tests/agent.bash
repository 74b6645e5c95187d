# shellcheck shell=bash
# Driving ov-agent on one record, $TASK, with a scripted model.

# usage: new_task [JSON]. A task that is past planning, with these members too.
new_task() {
    TASK=$(jq -cn "{id: \"os-1\", title: \"Say hello\", description: \"Fix the greeting.\",
        branch: \"task-1\", state: \"implementing\"} + ${1:-null}")
    # shellcheck disable=SC2034 # the suites use it
    WORKSPACE=.overseer/workspaces/os-1
}

# usage: amend FILTER. Changes the record as another stage would.
amend() {
    TASK=$(jq -c "$1" <<<"$TASK")
}

agent() {
    TASK=$(ov-agent <<<"$TASK")
}

# Runs generations until the phase ends.
agent_with_handoffs() {
    while agent && [[ $TASK == *'"handoff_due":true'* ]]; do
        TASK=$(ov-handoff <<<"$TASK")
    done
}

# usage: call TOOL [KEY VALUE]... An entry of the model's script.
call() {
    jq -cn '$ARGS.positional as $words | {calls: [{name: $words[0], arguments:
        ([range(1; $words | length; 2) | {($words[.]): $words[. + 1]}] | add // {})}]}' --args -- "$@"
}

# usage: finish SUMMARY
finish() {
    call 'done' summary "$1"
}

fix() {
    call edit path greet.sh old helo new hello
}

# usage: ENTRIES | with JSON
with() {
    jq -c ". + $1"
}

# usage: ENTRIES | together. One turn that makes all their calls.
together() {
    jq -cs '{calls: map(.calls[])}'
}

commit_all() {
    git add -A && git commit -qm 'More'
}

# usage: result N. What the model was given for its Nth call, from 1, in the last request.
result() {
    jq -rs --argjson n "$1" '[last.body.messages[] | select(.role == "tool")][$n - 1].content' "$MODEL_LOG"
}

# usage: prompt N. The text of the Nth request, from 1; -1 is the last.
prompt() {
    jq -rs --argjson n "$1" '.[if $n > 0 then $n - 1 else $n end].body.messages[].content // ""' "$MODEL_LOG"
}

# usage: requests FILTER. Whether the jq filter is true of the array of all requests.
requests() {
    jq -es "$1" "$MODEL_LOG" >/dev/null ||
        { echo "expected of the requests: $1" && jq -c '[.phase, .prompt_tokens, .entry]' "$MODEL_LOG" && false; } >&2
}

has_requests() {
    [ "$(wc -l <"$MODEL_LOG")" -ge "$1" ]
} 2>/dev/null

# usage: lacks TEXT PART
lacks() {
    [[ $1 != *"$2"* ]] || { printf 'did not expect: %s\nin: %s\n' "$2" "$1" >&2 && return 1; }
}

# usage: on_branch PATH. The file as the task's branch has it.
on_branch() {
    git cat-file blob "task-1:$1"
}

# Starts ov-agent on $TASK, to print to $BATS_TEST_TMPDIR/printed.
agent_in_background() {
    echo "$TASK" >"$BATS_TEST_TMPDIR/task"
    # shellcheck disable=SC2016
    in_background sh -c 'exec ov-agent <"$0/task" >"$0/printed"' "$BATS_TEST_TMPDIR"
}

# usage: end_agent SIGNAL
end_agent() {
    kill "-$1" "$BACKGROUND_PID"
    wait "$BACKGROUND_PID" || true
}

for_ever() {
    with '{repeat: true}'
}

# Makes test.sh a suite of two named tests, which both fail: greet.sh and part.sh are misspelt.
two_failing_tests() {
    echo 'echo by' >part.sh
    cat >test.sh <<'END'
check() {
    [ "$(sh "$2.sh")" = "$3" ] && echo "ok $1 $2" && return
    printf 'not ok %s %s\n# wanted %s, and got %s\n# %090d\n' "$1" "$2" "$3" "$(sh "$2.sh")" 0
    status=1
}
echo 1..2
check 1 greet hello
check 2 part bye
exit ${status:-0}
END
    commit_all
}

# usage: new_resolution FILE... A task that is to resolve the conflicts in these files.
new_resolution() {
    git checkout -qb task-1 && commit_all && git checkout -q main
    new_task "$(jq -cn --arg seed "$(git rev-parse task-1)" \
        '{base: $seed, head: $seed, resolves: {files: $ARGS.positional}}' --args "$@")"
}

# usage: conflict OURS THEIRS
conflict() {
    printf '%s\n' '<<<<<<< ours' "$1" '||||||| base' 'echo helo' ======= "$2" '>>>>>>> theirs'
}
