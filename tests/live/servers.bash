# shellcheck shell=bash
# For suites that run real model servers. Downloads go to the user's own cache, and stay there.

# Sets GGUF to the 135M model, and puts the servers in PATH.
setup_file() {
    GGUF=$(PATH=$BUILD/bin:$PATH "$REPO/share/examples/small-model" 135M 3>&-)
    local cache=${XDG_CACHE_HOME:-$HOME/.cache}/overseer
    export GGUF PATH=$PATH:$cache/tools/bin:$cache/ollama/bin
}

# usage: try_lengths WINDOW. Offers prose and far denser texts: short, borderline and too long.
try_lengths() {
    local text length
    for text in '"the kiln is hot "' '"1907"' '"窯業鬱"' '"😀🪨"' '"{;]%^~"' \
        "\"$(head -c 600 "$GGUF" | gzip | base64 -w0)\""; do
        for length in $(($1 / 8)) $(($1 * 3 / 2)) $(($1 * 6)); do
            request "{tools: [], max_tokens: 1, messages: [{role: \"user\", content: ($text * $length)[:$length]}]}"
        done
    done | ov-model chat | jq -cs 'map(.end)' >ends
    holds "$(cat ends)" '. as $ends | all(range(0; 18; 3); $ends[.] != "overflow" and $ends[. + 2] == "overflow")'
}
