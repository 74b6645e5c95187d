/* The transcript: a task's conversation, as the entries of transcript.jsonl add up to it.
 *
 * Nothing here changes but by appending an entry, so a reader that comes after a crash has just
 * what the writer had. ov-agent(1) lists the entries. */
#pragma once

#include "task/project.h"

typedef struct {
    char *path;
    int length;  /* in entries */
    jv standing; /* what the agent keeps track of: the `set` of every entry, merged */
    jv latest;   /* the last entry that has `changes` to the record */
    jv known;    /* every call that has worked since the last restart, as keys */
    int novel;   /* the calls in this conversation that added to those */
    int barren;  /* the replies in this phase since the last such call */

    /* The conversation in hand. */
    jv messages, tools;
    bool replied; /* the model has added to its opening */
    jv outputs;   /* for each message, how many bytes at its start are a tool's and may be masked */
    jv calls;     /* those of the last reply that have no result yet */
    jv marks;     /* a digest of each step in this phase, for finding loops */
    jv seen;      /* path -> {digest, lines}: how far from its top the model was shown a file */
    jv shown_in;  /* path -> the last message that showed it, if that may be masked */
    jv answered;  /* `seen`, as it was at the model's last reply */
    jv tried;     /* a line for each command, and each call that failed */
} Transcript;

/* A task that has no transcript has an empty one. A line that was torn is skipped. */
bool transcript_load(Transcript *transcript, const Project *project, jv task, GError **error);
void transcript_clear(Transcript *transcript);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Transcript, transcript_clear)

bool transcript_append(Transcript *transcript, const char *type, jv entry, GError **error);
/* The same with no file: a transcript of no entries, and what one more does to it. */
Transcript transcript_empty();
void transcript_take(Transcript *transcript, jv entry);

/* The index of the model's last reply, or with `back`, of an earlier one; 0 if there is none. */
int transcript_reply(const Transcript *transcript, int back);
/* The messages, with `stub` for each long output that comes before message `end`. */
jv transcript_masked(const Transcript *transcript, int end, const char *stub);
/* {messages, seen}: the last turn, if it brought output that is worth more than making it again.
 * A turn is given only once, in case it is what the server chokes on. */
jv transcript_unanswered(const Transcript *transcript);
/* `text`, with `stub` after the first line of each long paragraph that the conversation has. */
char *transcript_abridge(const Transcript *transcript, const char *text, const char *stub);
