/* From a stream that ended well to a Reply. */
#pragma once

#include "model/chat.h"
#include "model/stream.h"

/* An empty reply that ends in this way. */
void reply_reset(Reply *reply, ReplyEnd end);
/* `max_tokens` is what the request allowed, and `estimate` our idea of its prompt. */
void reply_read(Reply *reply, Stream *stream, const Chat *chat, int max_tokens, int estimate);
