#!/usr/bin/env bats
# ov-mcp serve: the queue as an MCP server.
# shellcheck disable=SC2016

load helpers
load mcp

setup() {
    new_project
}

# usage: use TOOL JSON. Prints the response, after a handshake.
use() {
    jq -cn --arg name "$1" --argjson arguments "$2" '{jsonrpc: "2.0"} +
        ({id: 1, method: "initialize", params: {clientInfo: {name: "tester"}}},
         {method: "notifications/initialized"},
         {id: 2, method: "tools/call", params: {$name, $arguments}})' | ov-mcp serve | sed 1d
}

@test "a task that is added can be listed and shown, and says who asked" {
    local first id
    first=$(add_task First)
    id=$(use add "{\"title\": \"Second\", \"priority\": 3, \"files\": [\"a, b\"], \"depends_on\": [\"$first\"]}" |
        jq -r .result.structuredContent.id)
    holds "$(ov-queue show "$id")" --arg first "$first" '.state == "pending" and .priority == 3 and
        .submitted_by == "mcp:tester" and .files == ["a, b"] and .dependencies == [$first]'
    holds "$(use list '{"limit": 1}')" '.result.structuredContent | .total == 2 and (.tasks | map(.title)) == ["Second"]'
    holds "$(use list '{"state": "failed"}')" '.result.structuredContent == {total: 0, tasks: []}'
    holds "$(use show "{\"id\": \"${id:0:9}\"}")" '.result.content[0].text | fromjson | .title == "Second"'
}

@test "the manual's tool can be called, and its task is added" {
    [ "$(example ov-mcp 1 | sh -e)" = 'callers(name, limit?): List the callers of a function
test.sh:1:[ "$(sh greet.sh)" = hello ]' ]
    run -1 ov-mcp call callers - < <(jq -n '{name: ("x" * 130000)}')
    contains "$output" "'name' is over 120 KiB"
    example ov-mcp 2 | sh -e
    holds "$(ov-queue list)" '.title == "Add a manual" and .submitted_by == "mcp:unknown"'
}

@test "diff gives a task's change" {
    holds "$(use diff "{\"id\": \"$(add_changed_task)\"}")" '.result.content[0].text | contains("-echo helo\n+echo hello")'
}

@test "a client can neither approve nor set what the stages decide" {
    holds "$(use approve '{"id": "os-1"}')" '.error.code == -32602'
    for member in '"state": "merging"' '"approval": {}' '"gate": "timer"' '"submitted_by": "owner"' '"id": "os-1"'; do
        holds "$(use add "{\"title\": \"Sly\", $member}")" '.result | .isError and (.content[0].text | test("no argument"))'
    done
    [ -z "$(ov-queue list)" ]
}

@test "wrong arguments are the tool's error, with the cause, and an id is never an option" {
    holds "$(use add '{}')" '.result | .isError and (.content[0].text | test("title.* missing"))'
    holds "$(use add '{"title": "A", "files": "a"}')" '.result.content[0].text | test("type array")'
    holds "$(use show '{"id": "os-none"}')" '.result | .isError and (.content[0].text | test("os-none"))'
    holds "$(use diff '{"id": "--help"}')" '.result.isError'
    holds "$(use list '{"state": "--help"}')" '.result.isError'
}

@test "each revision is answered in its own terms" {
    local meta='"params": {"_meta": {"io.modelcontextprotocol/clientCapabilities": {}, "io.modelcontextprotocol/protocolVersion"'
    run -0 ov-mcp serve <<END
{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2024-11-05"}}
{"jsonrpc": "2.0", "id": 2, "method": "initialize", "params": {"protocolVersion": "1999-01-01"}}
{"jsonrpc": "2.0", "id": 3, "method": "tools/list", $meta: "2026-07-28"}}}
{"jsonrpc": "2.0", "id": 4, "method": "server/discover", $meta: "2999-01-01"}}}
END
    holds "${lines[0]}" '.result.protocolVersion == "2024-11-05"'
    holds "${lines[1]}" '.result.protocolVersion == "2025-11-25"'
    holds "${lines[2]}" '.result | .resultType == "complete" and .ttlMs and (.tools | length) == 4'
    holds "${lines[3]}" '.error | .code == -32022 and .data.supported[0] == "2026-07-28"'
}

@test "bad lines get errors, notifications get nothing, and the server goes on" {
    run -0 ov-mcp serve <<END
{"jsonrpc": "2.0", "id": 1, "meth

{"jsonrpc": "2.0", "method": "notifications/unheard-of"}
{"jsonrpc": "2.0", "id": "a", "method": "resources/list"}
42
[{"jsonrpc": "2.0", "id": 0, "method": "ping"}, {"jsonrpc": "2.0", "method": "ping"}]$(printf '\r')
{"jsonrpc": "2.0", "id": 9007199254740993, "method": "ping"}
{"jsonrpc": "2.0", "id": null, "method": "ping"}
$(jq -cn '[range(101) | {jsonrpc: "2.0", id: ., method: "ping"}]')
END
    holds "$(jq -s . <<<"$output")" '(.[:3] | map([.id, .error.code])) == [[null, -32700], ["a", -32601], [null, -32600]]
        and .[3] == [{jsonrpc: "2.0", id: 0, result: {}}] and (.[5:] | map(.error.code)) == [-32600, -32600]'
    contains "${lines[4]}" '"id":9007199254740993'
}
