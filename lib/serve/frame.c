/* A view as server-sent events: written out once, however many clients get it. */
#include "serve/frame.h"

char *frame_text(const char *type, const char *id, jv data)
{
    if (!json_has(data, ""))
        return g_strdup("");
    g_autofree char *json = json_dump(data);
    return g_strconcat("event: ", type, id ? "\nid: " : "", id ?: "", "\ndata: ", json, "\n\n",
                       nullptr);
}

Frame frame_new(const char *type, const char *id, const View *view)
{
    return (Frame){frame_text(type, id, view->whole), frame_text(type, id, view->open),
                   g_strdup(view->reader)};
}

void frame_clear(Frame *frame)
{
    g_free(frame->whole);
    g_free(frame->open);
    g_free(frame->reader);
}

const char *frame_for(const Frame *frame, const Caller *caller)
{
    return caller_may_read(caller, frame->reader) ? frame->whole : frame->open;
}
