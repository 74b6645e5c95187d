# shellcheck shell=bash
# What the MCP suites share: servers in the config, and what they were sent.

# usage: add_server JSON. Appends an entry to mcp.servers.
add_server() {
    configure mcp.servers "$(jq -c --argjson entry "$1" '.mcp.servers + [$entry]' .overseer/config.yaml)"
}

# usage: add_fake NAME [JSON [ARGUMENT...]]. Adds tests/fakes/mcp.py, with these members too.
add_fake() {
    local logs=$BATS_TEST_TMPDIR/heard
    mkdir -p "$logs" && : >"$logs/$1"
    add_server "$(jq -cn --arg name "$1" --arg logs "$logs" --argjson more "${2:-null}" \
        '{$name, command: "/usr/bin/python3", args: $ARGS.positional, write: [$logs]} + $more' \
        --args -- -S "$REPO/tests/fakes/mcp.py" --log "$logs/$1" "${@:3}")"
}

# The same over HTTP.
add_http_fake() {
    local logs=$BATS_TEST_TMPDIR/heard
    mkdir -p "$logs"
    in_background /usr/bin/python3 -S "$REPO/tests/fakes/mcp.py" --url-file "$logs/$1.url" \
        --log "$logs/$1" "${@:3}"
    wait_until test -s "$logs/$1.url"
    add_server "$(jq -cn --arg name "$1" --rawfile url "$logs/$1.url" --argjson more "${2:-null}" \
        '{$name, $url} + $more')"
}

# An array of the messages that a fake has had.
heard() {
    jq -cs . "$BATS_TEST_TMPDIR/heard/$1"
}

# How often a fake has been started.
lives() {
    heard "$1" | jq 'map(.life) | unique | length'
}

# usage: in_server COMMAND. Runs it by the fake's `shell` tool.
in_server() {
    ov-mcp call --text shell "$(jq -cn --arg command "$1" '{$command}')"
}

# usage: calls NAME... Calls each with no arguments, in one process, and prints an array of texts.
calls() {
    printf '{"name": "%s"}\n' "$@" | ov-mcp batch | jq -cs 'map(.content[0].text)'
}

# usage: add_tool FILE. Makes stdin an executable in .overseer/tools/.
add_tool() {
    mkdir -p .overseer/tools
    cat >".overseer/tools/$1"
    chmod +x ".overseer/tools/$1"
}

# Serves the folder $1 on loopback, and sets PAGE_URL.
serve_folder() {
    local port
    port=$(unused_port)
    PAGE_URL=http://127.0.0.1:$port
    in_background python3 -m http.server --bind 127.0.0.1 --directory "$1" "$port" 2>/dev/null
    wait_until curl -so /dev/null --noproxy '*' "$PAGE_URL"
}

# Queues a task that is held with a commit that mends greet.sh, and prints its id.
add_changed_task() {
    git switch -qc mended
    echo 'echo hello' >greet.sh
    git commit -qm 'Mend the greeting' greet.sh
    git switch -q -
    add_task 'Mend the greeting' \
        "{state: \"review\", branch: \"mended\", base: \"$(git rev-parse @)\", head: \"$(git rev-parse mended)\"}"
}
