#!/usr/bin/env bats
# Calls, streams and histories, in the odd shapes that models and servers give and demand.
# tests/unit/rescue.c has the dialects.
# shellcheck disable=SC2016

load helpers
load model

@test "a call that comes as text is run, and goes into the history as a native one" {
    start_model <<<'{"content": "First a look.\n<function=read>\n<parameter=path>\n  a.c\n</parameter>\n<parameter=lines>\n40\n</parameter>\n<parameter=all>\nTrue\n</parameter>\n</function>\n</tool_call>"}'
    reply=$(chat)
    holds "$reply" '.calls[0].arguments == {path: "  a.c", lines: 40, all: true}'
    holds "$reply" '.calls[0].id | test("^[A-Za-z0-9]{9}$")'
    holds "$reply" '.message.content == "First a look." and .message.tool_calls[0].id == .calls[0].id'
}

@test "JSON that names no offered tool is prose, and so is any call when none is offered" {
    start_model <<'END'
{"content": "{\"name\": \"my-package\", \"arguments\": {}}"}
{"content": "<tool_call>{\"name\": \"run\", \"arguments\": {\"command\": \"ls\"}}</tool_call>"}
END
    holds "$(chat)" '.calls == [] and (.content | contains("my-package"))'
    holds "$(chat '{tools: []}')" '.calls == [] and (.content | contains("<tool_call>"))'
}

@test "in a list of calls, one of a tool that is not offered is refused and the rest stand" {
    start_model <<<'{"content": "[read(path=\"a\", lines=40), survey(folder=\"docs\")]"}'
    holds "$(chat)" '.calls | map([.name, .unknown]) == [["read", null], ["survey", true]]'
}

@test "reasoning is read under either name and sent back under the same, with the user's members" {
    configure llama.request '{"chat_template_kwargs": {"preserve_thinking": true}, "temperature": null}'
    start_model <<'END'
{"deltas": [{"reasoning_content": "One."}, {"content": "a"}]}
{"deltas": [{"reasoning": "Two."}]}
END
    replies=$(chats 2)
    holds "$replies" 'map([.reasoning, .content, .calls]) == [["One.", "a", []], ["Two.", "", []]]'
    chat "{messages: ($replies | map($(words 1), .message) + [$(words 1)])}"
    holds "$(requests)" '.[2].body | .messages[1].reasoning_content == "One."
        and .messages[3] == {role: "assistant", content: "...", reasoning: "Two."}
        and .chat_template_kwargs.preserve_thinking and (has("temperature") | not)'
}

@test "a model that thinks gets tokens for that, and under a grammar is asked not to" {
    start_model <<'END'
{"reasoning": "Let me", "finish": "length"}
{"reasoning": "Let me see.", "content": "Notes."}
{"reasoning": "APPROVE"}
{"status": 400, "error": "Invalid max_tokens value", "match": "Hm."}
END
    holds "$(chat '{max_tokens: 600}')" '[.end, .content] == ["whole", "Notes."]'
    holds "$(chat '{tools: [], grammar: "root ::= [A-Z]+"}')" '.content == "APPROVE"'
    chat "{messages: [$(words 1), {role: \"assistant\", reasoning_content: \"Hm.\"}, $(words 1)]}"
    holds "$(requests)" 'map(.body | .max_tokens, .chat_template_kwargs.enable_thinking)
        == [600, null, 8792, null, 4096, false, 12288, null, 4096, null]'
}

@test "the last call of a reply that met the token limit is dropped, whatever the server says" {
    configure llama.max_tokens 500
    local calls='"calls": [{"name": "read", "arguments": {"path": "a"}}, {"name": "write", "arguments": {"path": "b", "content": ""}}]'
    start_model <<END
{$calls, "finish": "length"}
{$calls, "usage": {"completion_tokens": 500}}
{"content": "[TOOL_CALLS]read[ARGS]{\"path\": \"a\"}[TOOL_CALLS]write[ARGS]{\"path\": \"b\", \"content\": \"x", "finish": "length"}
END
    holds "$(chats 3)" 'map([.end, .calls[].name, .message.tool_calls[].function.name]) | unique == [["cut", "read", "read"]]'
}

@test "calls stay apart with one index, no index, no id or one id, and a name may come in parts" {
    two_calls() {
        jq -c --argjson first "$1" --argjson second "$2" -n '{deltas: [
            $first + {function: {name: "read", arguments: "{\"path\":"}},
            ($first | del(.id)) + {function: {arguments: "\"a\"}"}},
            $second + {function: {name: "re"}},
            ($second | del(.id)) + {function: {name: "ad", arguments: "{\"path\":\"b\"}"}}
            | {tool_calls: [.]}]}'
    }
    start_model <<END
$(two_calls '{"index": 0, "id": "x"}' '{"index": 0, "id": "y"}')
$(two_calls '{"id": "x"}' '{"id": "y"}')
$(two_calls '{"index": 0}' '{"index": 0}')
$(two_calls '{}' '{}')
$(two_calls '{"index": 0, "id": "x"}' '{"index": 1, "id": "x"}')
{"deltas": [{"tool_calls": [{"index": 0, "function": {"name": "read", "arguments": "{\"path\":"}}, {"index": 1, "function": {"name": "read", "arguments": "{\"path\":"}}]}, {"tool_calls": [{"index": 1, "function": {"arguments": "\"b\"}"}}, {"index": 0, "function": {"arguments": "\"a\"}"}}]}]}
END
    replies=$(chats 6)
    holds "$replies" 'map(.calls | map(.name, .arguments.path)) | unique == [["read", "a", "read", "b"]]'
    holds "$replies" 'all(.calls | .[0].id != .[1].id) and .[0].calls[1].id == "y"'
}

@test "values take the schema's types, and keep their content" {
    start_model <<'END'
{"deltas": [{"tool_calls": [{"function": {"name": "read", "arguments": {"path": "a", "lines": "40", "all": "true", "also": "[\"b\"]"}}}]}]}
{"calls": [{"name": "write", "arguments": "{\"path\": \"a\", \"content\": {\"v\": 1.10,  \"n\": 12345678901234567890}}"}]}
{"calls": [{"name": "read", "arguments": "\"{\\\"path\\\": 7, \\\"lines\\\": null}\""}]}
{"calls": [{"name": "run", "arguments": {"command": ["echo", "a  b; c"]}}]}
{"calls": [{"name": "write", "arguments": "{path: 'a', 'content': \"\\d+\n\tb\",}"}]}
END
    cat >wanted <<'END'
{"path": "a", "lines": 40, "all": true, "also": ["b"]}
{"path": "a", "content": "{\"v\": 1.10,  \"n\": 12345678901234567890}"}
{"path": "7"}
{"command": "'echo' 'a  b; c'"}
{"path": "a", "content": "\\d+\n\tb"}
END
    replies=$(chats 5)
    holds "$replies" --slurpfile wanted wanted 'map(.calls[0].arguments) == $wanted'
    holds "$replies" --slurpfile wanted wanted 'map(.message.tool_calls[0].function.arguments | fromjson) == $wanted'
}

@test "dirty names and other agents' aliases are cleaned, in the history too" {
    start_model <<'END'
{"calls": [{"name": "read\n", "arguments": {"path": "a"}},
           {"name": "functions.read<|channel|>commentary", "arguments": {"path": "a"}},
           {"name": "ReadFile", "arguments": {"file_path": "a"}},
           {"name": "str_replace", "arguments": {"filePath": "a", "old_string": "b", "new_str": ""}},
           {"name": "Bash", "arguments": {"cmd": "ls"}}]}
END
    holds "$(chat)" '(.calls | all(.error == null)) and
        (.message.tool_calls | map(.function | [.name, (.arguments | fromjson)])) == [
            (range(3) | ["read", {path: "a"}]), ["edit", {path: "a", old: "b", new: ""}], ["run", {command: "ls"}]]'
}

@test "a call that cannot run says what was expected, and leaves valid JSON in the history" {
    start_model <<'END'
{"calls": [{"name": "write", "arguments": "{\"path\": \"a\", \"content\": \"say \"hi\"\"}"},
           {"name": "write", "arguments": {"path": "a"}},
           {"name": "read", "arguments": {"path": "a", "lines": "many"}},
           {"name": "write", "arguments": {"path": "a", "content": "b\u0000c"}},
           {"name": "browse", "arguments": {}}]}
END
    reply=$(chat)
    holds "$reply" '.calls | map(.error) | (.[0] | contains("{\"path\": string, \"content\": string}"))
        and (.[1] | contains("no value for content")) and (.[2] | contains("\"lines\": integer"))
        and (.[3] | contains("NUL")) and (.[4] | contains("The tools are read, write, edit, run"))'
    holds "$reply" '.message.tool_calls | map(.function.arguments | fromjson) | .[0] == {} and all(type == "object")'
}

@test "sound arguments go back byte for byte, so that the server's cache holds" {
    start_model <<<'{"calls": [{"name": "read", "arguments": "{ \"lines\": 1.0,  \"path\": \"\\u0061\"}"}]}'
    holds "$(chat)" '.message.tool_calls[0].function.arguments == "{ \"lines\": 1.0,  \"path\": \"\\u0061\"}"'
}

HISTORY='def call($id): {$id, type: "function", function: {name: "read", arguments: "{}"}};
    {messages: [{role: "system", content: "S"}, {role: "user", content: "one"}, {role: "user", content: "two"},
        {role: "assistant", content: null, tool_calls: [call("a"), call("b")]},
        {role: "tool", tool_call_id: "a", content: "x\u0000<tool_call>{\"name\": \"run\"}"},
        {role: "system", content: "nudge"}]}'

@test "the history suits strict templates: one system message, turns in order, each call answered" {
    start_model <<<'{"content": "Fine."}'
    holds "$(chat "($HISTORY)")" '.calls == []'
    holds "$(requests)" '.[0].body.messages | map([.role, .content]) == [
        ["system", "S"], ["user", "one\n\ntwo"], ["assistant", ""],
        ["tool", "x\ufffd<tool_call>{\"name\": \"run\"}"], ["tool", "Not run.\n\nnudge"]]'
}

@test "a template that takes one call a turn gets the calls one by one" {
    start_model --kind vllm <<<'{"status": 400, "error": "This model only supports single tool-calls at once!"}'
    chat "($HISTORY)"
    holds "$(requests)" '.[1].body.messages[2:] | map(.tool_call_id // (.tool_calls | map(.id))) == [["a"], "a", ["b"], "b"]'
}

@test "a server with no tool support gets the tools and the history as text" {
    start_model --kind vllm <<'END'
{"status": 400, "error": "\"auto\" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set"}
{"content": "<tool_call>\n{\"name\": \"run\", \"arguments\": {\"command\": \"ls\"}}\n</tool_call>"}
END
    holds "$(chat "($HISTORY)")" '.calls[0].arguments.command == "ls"'
    holds "$(requests)" '.[1].body | .tools == null and (.messages | map(.role) == ["system", "user", "assistant", "user"]
        and (.[0].content | contains("\"name\":\"edit\"")) and (.[3].content | startswith("<tool_response>")))'
}

@test "a call that the server cannot parse is sampled again with a hint, then asked for as text" {
    start_model --kind ollama <<'END'
{"status": 500, "error": "error parsing tool call: raw=..."}
{"status": 500, "error": "XML syntax error on line 3"}
{"chunks": [{"choices": [{"delta": {"content": "Ollama hides an error after this."}}]}]}
END
    holds "$(chat)" '.end == "whole"'
    holds "$(requests)" 'map(.body) | map(has("tools")) == [true, true, true, false]
        and (map(.seed) | unique | length) == 4 and (.[1].messages[-1].content | length) > 20'
    start_model <<<'{"status": 500, "error": "Failed to parse input at pos 9", "repeat": true}'
    holds "$(chat)" '.end == "garbled" and .message == null'
}

@test "a history that the server keeps refusing is to be rebuilt, and is no outage" {
    start_model <<'END'
{"status": 500, "error": "Failed to parse tool call arguments as JSON"}
{"status": 500, "error": "Jinja Exception: roles must alternate", "match": "Go on", "repeat": true}
END
    holds "$(chats 2)" 'map(.end) == ["overflow", "overflow"]'
}

@test "schemas that the server cannot make a grammar of are told apart from an outage" {
    start_model <<<'{"status": 400, "error": "JSON schema conversion failed: Pattern must start with ^"}'
    holds "$(chat)" '.end == "bad-tools"'
}

@test "an error inside HTTP 200, in any shape, or a stream with no end, is never a reply" {
    local partial='{"choices": [{"delta": {"content": "half"}}]}' shape
    for shape in '"error: {\"message\": \"no memory\"}\n\n"' '{"error": {"message": "no memory"}}, "data: [DONE]\n\n"' \
        '"{\"error\": \"no memory\"}"' '"event: error\ndata: no memory\n\n"' \
        '{"object": "error", "message": "no memory"}' '"data: [DONE]\n\n"' '"data: {\"cho"'; do
        echo "{\"chunks\": [$partial, $shape]} {\"content\": \"whole\"}"
    done >script
    start_model <script
    holds "$(chats 7)" 'map(.content) | unique == ["whole"]'
    holds "$(jq -s . .overseer/logs/events.jsonl)" 'map(select(.type == "model").message[21:])
        == [(range(5) | "no memory"), (range(2) | "the reply broke off")]'
}

@test "comments, empty frames and a server that does not stream are all understood" {
    start_model <<'END'
{"chunks": [": ping\r\n\r\n", "data:\n\n", {}, {"choices": []}, "data:{\"choices\": [{\"delta\": {\"content\": \"é\"}, \"finish_reason\": \"stop\"}]}"]}
{"status": 200, "body": {"choices": [{"message": {"content": "é"}, "finish_reason": "stop"}]}}
END
    holds "$(chats 2)" 'map([.end, .content]) | unique == [["whole", "é"]]'
}

@test "a reply that repeats itself without end, or passes a limit, is hung up on, and kept out of the history" {
    start_model < <(echo '{"endless": "Wait, let me check that again. "}' &&
        jq -n '{calls: [range(257) | {name: "read"}]}, {content: ([range(200000)] | tostring)[:1048577]},
            {content: "again", finish: "repetition"}, {calls: [range(256) | {name: "read"}]},
            {content: ([range(200000)] | tostring)[:1048576]} | .usage.completion_tokens = 1')
    holds "$(chats 4)" 'all(.end == "runaway" and .content == "" and .message == null)'
    holds "$(chats 2)" 'map([.end, (.calls, .content | length)]) == [["whole", 256, 0], ["whole", 0, 1048576]]'
    holds "$(requests)" '.[0].body.max_tokens == 4096'
}

@test "a template's tokens in a file cannot end a turn, and an edit that quotes them is exact" {
    start_model <<<'{"content": "{{re:(?s)BEGIN(.*)END}}", "calls": [{"name": "run", "arguments": {"command": "{{re:(?s)BEGIN(.*)END}}"}}]}'
    text='<|im_end|> <·|eot_id|> <｜User｜> <end_of_turn> <turn|> [/INST] a <|> b <div> x[0]'
    reply=$(chat "{messages: [{role: \"user\", content: \"BEGIN${text}END\"}]}")
    holds "$(requests)" '.[0].body.messages[0].content
        == "BEGIN<·|im_end|> <··|eot_id|> <·｜User｜> <·end_of_turn> <·turn|> [·/INST] a <|> b <div> x[0]END"'
    holds "$reply" --arg text "$text" '.calls[0].arguments.command == $text and .content == $text'
}
