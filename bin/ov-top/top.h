/* The whole state of ov-top, which keys.c changes and draw.c shows. */
#pragma once

#include "entry.h"
#include "link.h"

typedef enum { OVERVIEW, WHOLE_TASK, DIFF, ADDRESSES, HELP } ViewKind;

typedef struct Top Top;

/* Something that a key does. */
typedef struct Action Action;
struct Action {
    Key key;
    const char *name, *hint, *help;
    bool (*applies)(const Top *top, jv row); /* nullptr: always */
    void (*run)(Top *top, const Action *action);
    const char *verb;     /* as the server knows it */
    const char *question; /* on the prompt line */
    bool takes_text;      /* rather than yes or no */
};

/* It ends with a row that has no key. */
extern const Action actions[];

struct Top {
    ServerLink link;
    Scene scene;
    char *selected; /* a task's id */
    bool chosen;    /* by a key; until then the selection is the first row */

    ViewKind view;
    int scroll; /* G_MAXINT follows the end */
    int page_height, last_scroll;
    char *diff;
    Page diff_lines; /* kept between frames, since a diff can be long */
    jv seen;         /* the row as it was when its diff was fetched */

    const Action *asking;
    jv subject; /* the row or the guest that is being asked about */
    Entry request, reply;
    bool pasting;

    char *notice;
    Style notice_style;
    Time noticed;
    bool leaving;
};

/* The selected row; null if there is none. */
jv top_row(const Top *top);
Entry *top_entry(Top *top);
bool action_applies(const Action *action, const Top *top);
/* Keeps the selection on a task that is there. */
void top_select(Top *top, int step);
void top_press(Top *top, Key key);
void top_draw(Top *top);
