/* What the keys do. */
#include "top.h"

#include "serve/api.h"

#include <curses.h>

jv top_row(const Top *top)
{
    return json_peek_member(top->scene.rows, top->selected ?: "");
}

static void select_task(Top *top, jv row)
{
    g_free(top->selected);
    top->selected = g_strdup(task_id(row));
}

void top_select(Top *top, int step)
{
    auto_jv rows = scene_in_order(&top->scene);
    int index = 0, last = json_len(rows, "") - 1;
    json_each(rows, row)
        if (top->chosen && json_is(row, "id", top->selected ?: ""))
            index = row_index;
    jv row = json_peek_item(rows, MAX(MIN(index + step, last), 0));
    if (top->view == DIFF && !json_is(row, "id", top->selected)) /* its task has gone */
        top->view = OVERVIEW;
    select_task(top, row);
}

static void notify(Top *top, Style style, const char *text)
{
    g_free(top->notice);
    top->notice = g_strdup(text);
    top->notice_style = style;
    top->noticed = time_steady();
}

static bool is_open(const Top *, jv row)
{
    return json_has(row, "id") && !json_bool(row, "private");
}

static bool has_change(const Top *top, jv row)
{
    return is_open(top, row) && task_state(row) != TASK_PENDING &&
           !json_is(row, "needs", "admission");
}

static bool is_hosted(const Top *top, jv)
{
    return scene_is_hosted(&top->scene);
}

static bool wants_verdict(const Top *top, jv row)
{
    return is_hosted(top, row) &&
           (json_is(row, "needs", "approval") || json_is(row, "needs", "admission"));
}

static bool wants_answer(const Top *top, jv row)
{
    return is_open(top, row) && json_is(row, "needs", "answer");
}

static bool wants_clearing(const Top *top, jv row)
{
    return is_hosted(top, row) && json_is(row, "needs", "clearing");
}

static bool is_unfinished(const Top *top, jv row)
{
    return is_open(top, row) && !states[task_state(row)].finished;
}

static bool can_pause(const Top *top, jv row)
{
    return is_hosted(top, row) && is_unfinished(top, row);
}

static bool can_retry(const Top *top, jv row)
{
    return is_hosted(top, row) &&
           (task_state(row) == TASK_FAILED || task_state(row) == TASK_CANCELLED);
}

static bool has_guest(const Top *top, jv)
{
    return json_has(scene_guest(&top->scene), "");
}

/* The answer; invalid if it was a refusal, which is then the notice. */
static jv post(Top *top, const char *path, jv message)
{
    g_autoptr(GError) error = nullptr;
    jv answer = api_call(top->link.server, path, message, nullptr, &error);
    if (error)
        notify(top, RED, error->message);
    return answer;
}

static bool say(Top *top, jv row, const char *verb, jv message)
{
    g_autofree char *path = g_strdup_printf("/tasks/%s/%s", task_id(row), verb);
    auto_jv answer = post(top, path, message);
    g_autofree char *news =
        g_strdup_printf("%s is %s", task_id(row),
                        json_bool(answer, "paused") ? "paused" : json_str(answer, "state"));
    if (json_ok(answer))
        notify(top, GREEN, news);
    return json_ok(answer);
}

static void look_at(Top *top, ViewKind view, int scroll)
{
    top->view = view;
    top->scroll = scroll;
}

static void open_task(Top *top, const Action *)
{
    look_at(top, WHOLE_TASK, scene_group(&top->scene, top_row(top)) == RUNNING ? G_MAXINT : 0);
}

static void open_help(Top *top, const Action *)
{
    look_at(top, HELP, 0);
}

static void open_addresses(Top *top, const Action *)
{
    look_at(top, ADDRESSES, 0);
}

static void open_diff(Top *top, const Action *)
{
    g_autoptr(GError) error = nullptr;
    g_autofree char *path = g_strdup_printf("/tasks/%s/diff", top->selected);
    g_auto(HttpResponse) response = {};
    if (!api_send(top->link.server, path, (HttpRequest){}, &response, &error)) {
        notify(top, RED, error->message);
        return;
    }
    g_free(top->diff);
    top->diff = g_utf8_make_valid(response.body->str, (gssize)response.body->len);
    page_clear(&top->diff_lines);
    json_assign(&top->seen, jv_copy(top_row(top)));
    look_at(top, DIFF, 0);
}

/* The subject is fixed here, so that a yes is to what was seen, whatever has happened since. */
static void ask(Top *top, const Action *action)
{
    bool was_seen = json_is(top->seen, "id", top->selected ?: "");
    json_assign(&top->subject, jv_copy(was_seen ? top->seen : top_row(top)));
    entry_empty(&top->reply);
    top->asking = action;
}

static void ask_about_guest(Top *top, const Action *action)
{
    json_assign(&top->subject, jv_copy(scene_guest(&top->scene)));
    top->asking = action;
}

static void say_at_once(Top *top, const Action *action)
{
    auto_jv message = jv_object();
    say(top, top_row(top),
        action->verb
            ?: json_bool(top_row(top), "paused") ? "resume"
                                                 : "pause",
        message);
}

static void pause_queue(Top *top, const Action *)
{
    auto_jv message = jv_object();
    auto_jv answer =
        post(top, json_bool(top->scene.status, "paused") ? "/resume" : "/pause", message);
}

static void leave(Top *top, const Action *)
{
    top->leaving = top->view == OVERVIEW;
    look_at(top, OVERVIEW, 0);
}

const Action actions[] = {
    {'n', "n", "new", "Type a new request", .run = ask, .question = "Request", .takes_text = true},
    {'m', "m", "let in", "Let a guest into the party, or send them away", has_guest,
     ask_about_guest, .question = "Let in"},
    {'\r', "↵", "open", "See the whole of the task", is_open, .run = open_task},
    {'d', "d", "diff", "See its change", has_change, .run = open_diff},
    {'a', "a", "approve", "Let its change land, or a member's prompt start", wants_verdict, ask,
     "approve", .question = "Approve"},
    {'x', "x", "deny", "Send its change back with feedback; with none, fail it", wants_verdict, ask,
     "deny", "Deny, because", true},
    {'r', "r", "answer", "Answer its question", wants_answer, ask, "answer", "Answer", true},
    {'o', "o", "clear gate", "Clear the gate that it waits at", wants_clearing, ask, "clear",
     .question = "Clear the gate of"},
    {'t', "t", "retry", "Try a failed or cancelled task again", can_retry, say_at_once,
     .verb = "retry"},
    {'c', "c", "cancel", "Cancel it", is_unfinished, ask, "cancel", .question = "Cancel"},
    {'p', "p", nullptr, "Pause it, or resume it", can_pause, .run = say_at_once},
    {'P', "P", nullptr, "Pause the whole queue, or resume it", is_hosted, .run = pause_queue},
    {'i', "i", nullptr, "Show the dashboard's address, and the invite", .run = open_addresses},
    {'?', "?", "help", "Show these keys", .run = open_help},
    {'q', "q", "quit", "Go back; from the overview, quit", .run = leave},
    {},
};

static const Action *const new_request = &actions[0];

bool action_applies(const Action *action, const Top *top)
{
    return !action->applies || action->applies(top, top_row(top));
}

Entry *top_entry(Top *top)
{
    return top->asking == new_request ? &top->request : &top->reply;
}

static bool submit_request(Top *top)
{
    auto_jv message = JV_OBJECT(jv_string("prompt"), jv_string(top->request.text->str));
    auto_jv row = post(top, "/tasks", message);
    if (!json_ok(row))
        return false;
    g_autofree char *news = g_strdup_printf("%s is %s", task_id(row), json_str(row, "state"));
    notify(top, GREEN, news);
    if (!json_has(json_peek_member(top->scene.rows, task_id(row)), ""))
        scene_take(&top->scene, "task", row);
    select_task(top, row);
    return true;
}

static bool submit_verb(Top *top)
{
    auto_jv message = jv_object();
    if (top->reply.text->len)
        json_set_str(&message, "text", top->reply.text->str);
    if (top->asking->key == 'a' && *json_str(top->subject, "head"))
        json_set_str(&message, "commit", json_str(top->subject, "head"));
    json_assign(&top->seen, jv_null());
    return say(top, top->subject, top->asking->verb, message);
}

/* What was typed stays on the line if the server refuses it. */
static void submit(Top *top)
{
    bool taken = top->asking == new_request ? submit_request(top) : submit_verb(top);
    if (!taken && top->asking->takes_text)
        return;
    entry_empty(top_entry(top));
    top->asking = nullptr;
    look_at(top, OVERVIEW, 0);
}

static void answer_guest(Top *top, bool welcome)
{
    g_autofree char *name = g_uri_escape_string(json_str(top->subject, "name"), nullptr, false);
    g_autofree char *path =
        g_strdup_printf("/party/members/%s/%s", name, welcome ? "admit" : "dismiss");
    auto_jv message = jv_object(), answer = post(top, path, message);
}

static void press_while_asked(Top *top, Key key)
{
    if (top->asking->takes_text && key != ESCAPE && key != CONTROL('C')) {
        key == '\r' ? submit(top) : entry_edit(top_entry(top), key);
        return;
    }
    if (top->asking->run == ask_about_guest && (key == 'y' || key == 'n'))
        answer_guest(top, key == 'y');
    else if (key == 'y')
        submit(top);
    top->asking = nullptr;
}

/* Pasted text is never a command: with no line open to take it, it begins a request. */
static void paste(Top *top, Key key)
{
    if (!top->asking || !top->asking->takes_text)
        ask(top, new_request);
    if (key == '\r' || key == '\n' || key == '\t' || (key < FUNCTION && !g_unichar_iscntrl(key)))
        entry_insert(top_entry(top), key == '\r' ? '\n' : key);
}

static int distance_of(Key key, int page)
{
    constexpr int ALL_THE_WAY = G_MAXINT / 2;
    const struct {
        Key letter, function;
        int distance;
    } moves[] = {{'j', KEY_DOWN, 1},          {'k', KEY_UP, -1},
                 {' ', KEY_NPAGE, page},      {'b', KEY_PPAGE, -page},
                 {'G', KEY_END, ALL_THE_WAY}, {'g', KEY_HOME, -ALL_THE_WAY}};
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++)
        if (key == moves[i].letter || key == (FUNCTION | moves[i].function))
            return moves[i].distance;
    return 0;
}

static void move_by(Top *top, int distance)
{
    int line = MIN(top->scroll, top->last_scroll) + distance;
    if (top->view == OVERVIEW)
        top_select(top, distance);
    else
        top->scroll = line >= top->last_scroll ? G_MAXINT : MAX(line, 0);
}

static void command(Top *top, Key key)
{
    int distance = distance_of(key, MAX(top->page_height - 1, 1));
    const Action *action = actions;
    while (action->key && action->key != key)
        action++;
    top->chosen = true;
    if (distance)
        move_by(top, distance);
    else if (key == ESCAPE)
        look_at(top, OVERVIEW, 0);
    else if (key == CONTROL('C'))
        top->leaving = true;
    else if (key == CONTROL('L'))
        clearok(curscr, true);
    else if (action->key && action_applies(action, top))
        action->run(top, action);
    else if (action->key)
        notify(top, YELLOW, "That key does nothing for this task.");
}

void top_press(Top *top, Key key)
{
    if (key == (FUNCTION | KEY_RESIZE))
        return;
    key = key == (FUNCTION | KEY_ENTER) ? '\r' : key;
    g_clear_pointer(&top->notice, g_free);
    if (key == (FUNCTION | PASTE_BEGINS) || key == (FUNCTION | PASTE_ENDS))
        top->pasting = key == (FUNCTION | PASTE_BEGINS);
    else if (top->pasting)
        paste(top, key);
    else if (top->asking)
        press_while_asked(top, key);
    else
        command(top, key);
}
