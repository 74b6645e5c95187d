/* A chat as it goes to the server: a history that strict templates take, and its size. */
#pragma once

#include "model/chat.h"

/* The body of the request, but for `max_tokens`. The same history always gives the same bytes, and
 * a longer one only adds to them. */
jv prompt_body(const Model *model, const Chat *chat);
/* Adds a note of ours to the end of the body's last message. */
void prompt_add_note(jv *body, const char *note);

/* With no tokenizer: a weight, which is about four to a token and errs high, and the words, of
 * which each is at least one token. */
typedef struct {
    gint64 weight, words;
} PromptSize;

PromptSize prompt_size(jv body);
int prompt_estimate(const Model *model, PromptSize size);
/* The most tokens that it can be, whatever the text. */
gint64 prompt_ceiling(const Model *model, PromptSize size);

/* A file of prompts/, the project's own or ours; "" if there is none. */
char *prompt_load(const Model *model, const char *name);
