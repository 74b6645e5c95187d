# shellcheck shell=bash
# Each program knows its own commands, options and tasks, and gives them for --complete.

_overseer() {
    mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
}
complete -o default -F _overseer overseer \
    ov-{agent,fleet,gate,github,handoff,mcp,memory,merge,model,party,queue} \
    ov-{remote,report,review,run,screen,serve,slack,story,test,top,trace,watch}
