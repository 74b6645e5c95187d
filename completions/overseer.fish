# Each program knows its own commands and options, and gives them for --complete.

function __overseer_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    command $words[1] --complete $words[2..] "$word" 2>/dev/null
end

for program in overseer ov-{agent,gate,handoff,mcp,merge,model,queue,review,test,watch}
    complete -c $program -a '(__overseer_complete)'
end
