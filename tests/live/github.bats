#!/usr/bin/env bats
# The fake GitHub, and what we ask of it, against GitHub's own description of its API.
# shellcheck disable=SC2154

load ../helpers
load ../github

DESCRIPTION=@octokit/openapi@24.0.0
NPM_TOOLS=(ajv@8.21.0 ajv-formats@3.0.1)

# Of the package's 400 MB, one file is enough.
install_description() {
    npm install --prefix "$CACHE" --no-audit --no-fund --loglevel error "${NPM_TOOLS[@]}"
    npm pack --pack-destination "$BATS_FILE_TMPDIR" --loglevel error "$DESCRIPTION"
    tar xzOf "$BATS_FILE_TMPDIR"/*.tgz package/generated/api.github.com.json >"$CACHE/part"
    mv "$CACHE/part" "$CACHE/api.json"
}

# Whether every scripted test has passed since the programs, the fake and the tests last changed.
has_fresh_logs() {
    local newest
    # shellcheck disable=SC2012
    newest=$(ls -t "$BUILD"/bin/* "$REPO"/tests/github* "$REPO"/tests/fakes/github* | sed -n 1p)
    find "$GITHUB_LOGS" -type f ! -newer "$newest" -delete
    [ "$(find "$GITHUB_LOGS" -type f | wc -l)" = "$(cat "$REPO"/tests/github*.bats | grep -c '^@test')" ]
}

setup_file() {
    CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/overseer/live-github-$(cksum <<<"$DESCRIPTION ${NPM_TOOLS[*]}" | cut -d' ' -f1)
    export CACHE
    mkdir -p "$CACHE" "$GITHUB_LOGS"
    [ -e "$CACHE/api.json" ] || install_description
    has_fresh_logs ||
        env -i PATH="${PATH#"$BATS_LIBEXEC":}" HOME="$HOME" "$REPO/tests/run" "$REPO"/tests/github*.bats 3>&-
}

validate() {
    NODE_PATH=$CACHE/node_modules node "$REPO/tests/live/github-validate.cjs" "$CACHE/api.json"
}

@test "each request and reply in the scripted suites is as GitHub's OpenAPI description has it" {
    run -0 validate < <(cat "$GITHUB_LOGS"/*)
    jq -r '"# \(.exchanges) exchanges, of \(.operations | length) operations"' <<<"$output" >&3
    holds "$output" '.exchanges > 500 and (.operations | length >= 20)'
}

@test "the validator notices a wrong path, parameter, request, status or reply" {
    local good
    good=$(jq -cs 'first(.[] | select(.method == "PUT" and .user == "overseer" and .status == 200))' "$GITHUB_LOGS"/*)
    run -1 validate < <(jq -c '(.path += "s"), (.query.state = "all"), (.request.merge_method = "fast"),
        (.request.hash = "1"), (.status = 201), del(.response.sha)' <<<"$good")
    holds "$output" '.faults | length == 6'
}
