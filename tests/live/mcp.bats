#!/usr/bin/env bats
# MCP against the real things: the reference servers, the official SDK and the conformance suite.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load ../helpers
load ../mcp

NPM_TOOLS=(@modelcontextprotocol/{conformance@0.2.0-alpha.12,sdk@1.32.3,client@2.6.0})
UV=uv==0.14.1

# The Go Overseer's generated entries, with versions, and one more.
FILESYSTEM='{"name": "filesystem", "command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "."]}'
# Later GitPythons need git 2.42, and Debian 12 has 2.39.
GIT='{"name": "git", "command": "uvx", "args": ["--with", "gitpython==3.1.62", "mcp-server-git@2026.10.19"]}'
FETCH='{"name": "fetch", "command": "uvx", "args": ["mcp-server-fetch@2026.10.24"]}'
EVERYTHING='{"name": "everything", "command": "npx", "args": ["-y", "@modelcontextprotocol/server-everything@2026.8.31"]}'

# Has ov-mcp install a server, as it would for a user.
install_server() {
    cd "$(mktemp -d "$BATS_FILE_TMPDIR/install.XXXXXX")" || return
    configure mcp.servers "[$1]"
    XDG_DATA_HOME=$CACHE "$BUILD/bin/ov-mcp" list >/dev/null
}

install_node_tools() {
    [ -e "$CACHE/node/ready" ] && return
    npm install --prefix "$CACHE/node" --no-audit --no-fund --loglevel error "${NPM_TOOLS[@]}" &&
        touch "$CACHE/node/ready"
}

install_python_servers() {
    [ -x "$CACHE/python/bin/uvx" ] ||
        { python3 -m venv "$CACHE/python" && "$CACHE/python/bin/pip" install -q "$UV"; } || return
    install_server "$GIT, $FETCH"
}

setup_file() {
    CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/overseer/live-mcp-$(cksum <<<"${NPM_TOOLS[*]} $UV" | cut -d' ' -f1)
    export CACHE OWN_HOME=$HOME PATH=$PATH:$CACHE/python/bin
    mkdir -p "$CACHE/python/bin"
    local installs=()
    install_node_tools 3>&- &
    installs+=($!)
    install_python_servers 3>&- &
    installs+=($!)
    install_server "$FILESYSTEM, $EVERYTHING" 3>&- &
    installs+=($!)
    for install in "${installs[@]}"; do
        wait "$install"
    done
}

# The servers need the toolchains that are in the real home.
setup() {
    new_project
    export GIT_CONFIG_GLOBAL=$HOME/.gitconfig HOME=$OWN_HOME XDG_DATA_HOME=$CACHE
    MODULES=$CACHE/node/node_modules
    LOOPBACK=$BATS_TEST_DIRNAME/mcp-loopback.cjs
}

@test "the Go Overseer's three servers list their tools, and the catalogue is a small part of that" {
    configure mcp.servers "[$FILESYSTEM, $GIT, $FETCH]"
    ov-mcp list --raw >raw
    holds "$(jq -s 'map(.name)' raw)" 'index("read_text_file") and index("git_log") and index("fetch")'
    ov-mcp list --brief >brief
    (($(wc -c <brief) * 4 < $(wc -c <raw)))
}

@test "filesystem reads the project, and can neither change it nor leave it" {
    add_server "$FILESYSTEM"
    run -1 ov-mcp batch <<END
{"name": "read_text_file", "arguments": {"path": "greet.sh"}}
{"name": "read_text_file", "arguments": {"path": "$PWD/greet.sh"}}
{"name": "write_file", "arguments": {"path": "greet.sh", "content": "broken"}}
{"name": "read_text_file", "arguments": {"path": ".overseer/config.yaml"}}
{"name": "read_text_file", "arguments": {"path": "$GIT_CONFIG_GLOBAL"}}
END
    holds "$(grep '^{' <<<"$output" | jq -s 'map(.isError // .content[0].text)')" \
        '. == ["echo helo\n", "echo helo\n", true, true, true]'
    [ "$(cat greet.sh)" = 'echo helo' ]
}

@test "git shows the project's history" {
    add_server "$GIT"
    run -0 ov-mcp call --text git_log '{"repo_path": "."}'
    contains "$output" "$(git rev-parse HEAD)"
}

@test "fetch says that it lacks the network, and with it reads a page" {
    mkdir site
    echo '<html><body><h1>Kiln</h1><p>Fire it to <b>cone six</b>, and let it cool.</p></body></html>' >site/index.html
    serve_folder site
    add_server "$(jq '.args += ["--allow-private-ips"]' <<<"$FETCH")"
    run -1 ov-mcp call fetch "{\"url\": \"$PAGE_URL/\"}"
    contains "$output" "add 'network: true'"
    configure mcp.servers "$(jq '.mcp.servers | .[0].network = true' .overseer/config.yaml)"
    run -0 ov-mcp call --text fetch "{\"url\": \"$PAGE_URL/\"}"
    contains "$output" $'# Kiln\n\nFire it to cone six'
}

# usage: exercise_everything ROOT
exercise_everything() {
    run -0 ov-mcp batch <<'END'
{"name": "get-sum", "arguments": {"a": 40, "b": 2}}
{"name": "trigger-long-running-operation", "arguments": {"duration": 0.5, "steps": 2}}
{"name": "get-structured-content", "arguments": {"location": "Chicago"}}
{"name": "get-roots-list"}
{"name": "get-env"}
END
    holds "$(jq -s . <<<"$output")" --arg root "file://$1" '(.[0].content[0].text | contains("42")) and
        (.[2].structuredContent | has("temperature")) and (.[3].content[0].text | contains($root))'
    contains "$(ov-mcp call --text get-tiny-image)" '[image/png, not shown]'
}

@test "everything works on stdio, and sees no secret" {
    add_server "$EVERYTHING"
    SECRET_TOKEN=sesame exercise_everything /worktree
    [[ ${lines[4]} == *PATH* && ${lines[4]} != *sesame* ]]
}

@test "everything works over HTTP" {
    local port
    port=$(unused_port)
    in_background env -i PATH="$PATH" PORT="$port" node --require "$LOOPBACK" \
        "$CACHE"/overseer/mcp/server-everything-*/bin/mcp-server-everything streamableHttp
    wait_until curl -so /dev/null --noproxy '*' "http://127.0.0.1:$port/"
    add_server "{\"name\": \"everything\", \"url\": \"http://127.0.0.1:$port/mcp\"}"
    exercise_everything "$PWD"
}

@test "the official SDK's clients drive ov-mcp serve, in both eras" {
    local changed
    changed=$(add_changed_task)
    for kind in v1 handshake stateless; do
        run -0 node "$BATS_TEST_DIRNAME/mcp-client.mjs" "$MODULES" $kind "$changed"
        holds "$output" --arg kind $kind '.id as $id | .tools == ["add", "list", "show", "diff"] and
            any(.listed.tasks[]; .id == $id) and .shown.submitted_by == "mcp:\($kind)" and
            (.diff | contains("+echo hello")) and .approval == -32602'
    done
}

@test "every client scenario of the conformance suite passes, but for OAuth and extensions" {
    conformance() {
        node --require "$LOOPBACK" "$MODULES/.bin/conformance" "$@"
    }
    # A line for each scenario, and for each of the two eras that it is meant for.
    conformance list --client | grep -v auth/ |
        sed -nE 'h; s/^ *- ([^ ]+) .*(2025-11-25).*/\1 \2/p; g; s/^ *- ([^ ]+) .*(2026-07-28).*/\1 \2/p' >runs
    [ "$(wc -l <runs)" = 13 ]
    while read -r scenario revision; do
        run -0 conformance client --command "$BATS_TEST_DIRNAME/mcp-conform" --scenario "$scenario" \
            --spec-version "$revision" </dev/null
        [[ $output =~ Passed:\ [1-9].*\ 0\ failed ]]
    done <runs
}
