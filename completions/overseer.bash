# shellcheck shell=bash
# Each program knows its own commands and options, and gives them for --complete.

_overseer() {
    mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
}
complete -o default -F _overseer overseer ov-{agent,gate,handoff,mcp,merge,model,queue,review,test,watch}
