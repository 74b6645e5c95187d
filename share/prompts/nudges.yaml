# What the model is told along the way. A file of your own needs only the keys that it changes.
idle: You called no tool. Call one now and write nothing after it, or call done if this phase is finished.
cut: Your reply hit the length limit, and the call that it was making was not run. Work in smaller pieces.
runaway: Your reply began to repeat itself, and was dropped. Be brief, and call a tool.
looping: You are repeating yourself, with the same result each time. Do something else.
masked: "[output dropped to save room]"
repeated: "[as above]"
not_run: Not run, because it came after a call that ended the turn.
no_parameter: "Not run: this tool has no parameter {{name}}. Call it without, or use edit or a command to the same end."
interrupted: This call was interrupted, and may have had its effect. Check before you repeat it.
answered: "The answer: {{answer}}"
unanswered: Nobody will answer. Go on by your own judgment, and say in your summary what you assumed.
waited: "The wait is over: the gate is {{status}}."
plan_only: Nothing may change while you plan. Call done with your plan first.
plan_undone: What this changed was undone, because nothing may change while you plan.
not_done: A call in this turn failed. Put that right, and then call done.
unproved: No test fails without your change. Write one that does. If none can, call done again.
conflicted: "There are still conflict markers in {{files}}."
passing: The tests pass now. Finish what else was asked, and call done.
failing: "The tests do not pass yet: {{reason}}"
