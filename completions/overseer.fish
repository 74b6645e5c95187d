# Each program knows its own commands, options and tasks, and gives them for --complete.

function __overseer_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    command $words[1] --complete $words[2..] "$word" 2>/dev/null | string match '*'
    or __fish_complete_path "$word"
end

for program in overseer \
    ov-{agent,fleet,gate,github,handoff,mcp,memory,merge,model,party,queue} \
    ov-{remote,report,review,run,screen,serve,slack,story,test,top,trace,watch}
    complete -c $program -f -a '(__overseer_complete)'
end
