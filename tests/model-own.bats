#!/usr/bin/env bats
# The llama-server that we run ourselves, and the download of its model.
# shellcheck disable=SC2016,SC2154

load helpers
load model

# A llama-server in PATH that is the scripted model, and that notes its process id and arguments.
setup() {
    new_project
    configure llama '{}'
    STARTS=$BATS_TEST_TMPDIR/starts
    mkdir ../bin
    cat >../bin/llama-server <<END
#!/bin/sh
echo "\$\$ \$*" >>"$STARTS"
grep -q GGUF "\$2" || { echo 'invalid magic' && exit 1; }
key=\$(cat "\$4")
while [ "\$1" != --port ]; do shift; done
exec python3 -S "$REPO/tests/fakes/model.py" --script /dev/null --log /dev/null --url-file /dev/null \\
    --port "\$2" --key "\$key"
END
    chmod +x ../bin/llama-server
    PATH=$BATS_TEST_TMPDIR/bin:$PATH
    { echo GGUF && seq 100000; } >../tiny.gguf
    SUM=$(sha256sum <../tiny.gguf | cut -c1-64)
    DOWNLOAD=$HOME/.cache/overseer/models/tiny.gguf
}

teardown() {
    ov-model stop >/dev/null
    stop_background
}

server_is_gone() {
    ! kill -0 "$(tail -n 1 "$STARTS" | cut -d' ' -f1)" 2>/dev/null
}

# Offers a model that no computer holds, and tiny.gguf with this sum.
offer() {
    start_model --file ../tiny.gguf </dev/null
    configure llama '{}'
    jq -n --arg url "$MODEL_URL/tiny.gguf" --arg sha256 "$1" '[
        {name: "Huge", memory_gib: "1e9", url: "\($url).huge", $sha256, bytes: 1},
        {name: "Tiny", memory_gib: 0.1, $url, $sha256, bytes: 588900}]' >.overseer/models.yaml
}

@test "one server starts for all who need it, on loopback and behind a key, and stop ends it" {
    configure llama '{"file": "../tiny.gguf", "slots": 2, "context_size": 4096, "arguments": "--alias \"a b\""}'
    holds "$(ov-model find)" .own
    [ ! -e "$STARTS" ]
    chat 3>&- &
    chat
    wait $!
    [ "$(wc -l <"$STARTS")" = 1 ]
    contains "$(cat "$STARTS")" '--host 127.0.0.1'
    contains "$(cat "$STARTS")" '-np 2 -c 8192 --alias a b'
    contains "$(curl -s "$(ov-model start | jq -r .url)/props")" 'Invalid API Key'
    [ "$(stat -c %a ~/.cache/overseer/servers/*/key)" = 600 ]
    ov-model stop
    server_is_gone
}

@test "it stops when idle, and comes back after that or after a crash" {
    configure llama '{"file": "../tiny.gguf", "keep_secs": 0}'
    chat
    wait_until server_is_gone
    configure llama.keep_secs 600
    chat
    kill -KILL "$(tail -n 1 "$STARTS" | cut -d' ' -f1)"
    wait_until server_is_gone
    chat
    [ "$(wc -l <"$STARTS")" = 3 ]
}

@test "its log is rotated at 8 MiB while it runs, however fast that grows" {
    configure llama.file ../tiny.gguf
    chat
    log=$(echo ~/.cache/overseer/servers/*/log)
    for mib in 8 17; do
        echo "end of $mib" | dd of="$log" bs=1M seek=$mib conv=notrunc status=none
        wait_until grep -qs "end of $mib" "$log.1"
        [ ! -s "$log" ]
    done
    [ "/proc/$(cut -d' ' -f1 "$STARTS")/fd/2" -ef "$log" ]
}

@test "an idle server whose settings have changed is started anew" {
    configure llama.file ../tiny.gguf
    chat
    configure llama.context_size 16384
    chat && chat
    [ "$(wc -l <"$STARTS")" = 2 ]
    contains "$(tail -n 1 "$STARTS")" '-c 16384'
}

@test "a model file that is missing or will not load is said to be so" {
    configure llama.file ../none.gguf
    run -75 ov-model start
    contains "$output" "none.gguf' is missing"
    configure llama.file greet.sh
    run -75 ov-model start
    contains "$(cat "${output##* }")" 'invalid magic'
}

@test "the model that suits the memory is downloaded only with consent, and once" {
    offer "$SUM"
    run -75 ov-model start </dev/null
    contains "$output" "run 'ov-model start' to download Tiny (588.9"
    run -75 script -qec 'ov-model start' /dev/null <<<n
    [ ! -e "$DOWNLOAD" ]
    run -0 script -qec 'ov-model start' /dev/null <<<y
    contains "$output" '#] 100.0%'
    cmp ../tiny.gguf "$DOWNLOAD"
    stop_background
    ov-model stop
    holds "$(chat)" '.end == "whole"'
}

@test "a download goes on from where it broke off, and one with the wrong sum is not kept" {
    offer "$SUM"
    mkdir -p "${DOWNLOAD%/*}"
    echo 'not its beginning' >"$DOWNLOAD.part"
    run -1 ov-model start --yes
    contains "$output" "not $SUM; it was not kept"
    [ ! -e "$DOWNLOAD" ]
    head -c 300000 ../tiny.gguf >"$DOWNLOAD.part"
    ov-model start --yes
    cmp ../tiny.gguf "$DOWNLOAD"
}

@test "a list of models that cannot be used is refused before any download, with its fault" {
    offer "$SUM"
    good=$(cat .overseer/models.yaml)
    while IFS='|' read -r change complaint; do
        jq "$change" <<<"$good" >.overseer/models.yaml
        run -75 ov-model start --yes </dev/null
        contains "$output" "models.yaml: $complaint"
    done <<'END'
.[1]|expected a list
del(.[1].url)|model 2 needs the url
del(.[1].sha256)|model 2 needs a sha256
.[0].memory_gib = "8GB"|model 1 needs a number for memory_gib
END
    [ ! -e "$DOWNLOAD" ]
    jq '.[1].url += "?download=true"' <<<"$good" >.overseer/models.yaml
    run -75 script -qec 'ov-model start' /dev/null <<<n
    contains "$output" "to   $DOWNLOAD"$'\r'
}
