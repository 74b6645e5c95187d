# The tools, in the order in which the model sees them. A parameter is a required string unless it
# says otherwise.
read:
  description: Show a file, or list a folder or a glob.
  parameters:
    path:
    line: {type: integer, description: First line to show, optional: true}
search:
  description: Find the lines that match a regular expression.
  parameters:
    pattern:
    path: {optional: true}
edit:
  description: Replace old by new in a file. Copy old exactly; it must occur once.
  parameters: {path: , old: , new: }
write:
  description: Create a file, or replace all of a small one that you have read.
  parameters: {path: , content: }
run:
  description: Run a bash command. Nothing that it starts outlives it.
  parameters: {command: }
ask:
  description: Ask the owner, only if you cannot go on without an answer.
  parameters: {question: }
done:
  description: End this phase.
  parameters: {summary: }
use:
  description: Call one of the listed extra tools. With no arguments, shows how.
  parameters:
    tool:
    arguments: {type: object, optional: true}
wait:
  description: Pause until a gate opens.
  parameters:
    type:
    ref: {description: "A time such as +2h, or a command's name", optional: true}
    reason:
