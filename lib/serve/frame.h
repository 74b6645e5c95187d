/* A view as server-sent events: written out once, however many clients get it. */
#pragma once

#include "serve/privacy.h"

typedef struct {
    char *whole, *open; /* "" where the view has nothing */
    char *reader;
} Frame;

/* `id` may be nullptr. */
char *frame_text(const char *type, const char *id, jv data);
Frame frame_new(const char *type, const char *id, const View *view);
void frame_clear(Frame *frame);
const char *frame_for(const Frame *frame, const Caller *caller);
