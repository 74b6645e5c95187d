# shellcheck shell=bash
# For suites about the model layer, which drive it through `ov-model chat`.

TOOLS=$(jq -nc '
    def tool($name; $properties; $required):
        {type: "function", function: {$name, parameters: {type: "object", $properties, $required}}};
    {type: "string"} as $text
    | [tool("read"; {path: $text, lines: {type: "integer"}, all: {type: "boolean"},
                     also: {type: "array"}}; ["path"]),
       tool("write"; {path: $text, content: $text}; ["path", "content"]),
       tool("edit"; {path: $text, old: $text, new: $text}; ["path", "old", "new"]),
       tool("run"; {command: $text}; ["command"])]')

setup() {
    new_project
}

# usage: request [MEMBERS]. A line for `ov-model chat`; the members are a jq object.
request() {
    jq -cn --argjson tools "$TOOLS" \
        "{messages: [{role: \"user\", content: \"Go on.\"}], \$tools} + ${1:-null}"
}

# usage: chat [MEMBERS [OPTION...]]
chat() {
    request "${1:-}" | ov-model chat "${@:2}"
}

# usage: chats COUNT. The replies to that many requests, as one list.
chats() {
    yes "$(request)" | head -n "$1" | ov-model chat | jq -cs .
}

# The requests that the scripted model has had, as one list.
requests() {
    jq -cs . "$MODEL_LOG"
}

# usage: words COUNT. A user's message of that many words, as jq.
words() {
    echo "{role: \"user\", content: (\"the \" * $1)}"
}
