/* The frame of the screen: the heading, the view in its middle, the prompt line and the keys. */
#include "overview.h"
#include "story.h"
#include "top.h"

#include "base/text.h"

/* A task that could run, and has not for this long, has no worker. */
constexpr Time UNATTENDED = 5 * SECOND;
/* A refusal stays until the next key; any other notice, this long. */
constexpr Time NOTICE = 3 * SECOND;

static bool lacks_worker(const Scene *scene)
{
    bool lacks = false;
    json_each_member(scene->rows, id, row) {
        if (json_bool(json_peek_member(scene->lives, id), "running"))
            return false;
        lacks |= (task_state(row) == TASK_PENDING || states[task_state(row)].active) &&
                 !json_has(row, "waiting") && !json_has(row, "needs") &&
                 time_now() - json_time(row, "updated_at") > UNATTENDED;
    }
    return lacks && scene_is_hosted(scene);
}

static void draw_heading(Area line, const Scene *scene)
{
    static const struct {
        const char *word;
        Style style;
    } tallies[] = {{"for you", YELLOW}, {"running", CYAN}, {"waiting", DIM}};
    int counts[GROUPS] = {[WAITING] = scene_unlisted(scene)};
    json_each_member(scene->rows, id, row)
        counts[scene_group(scene, row)]++;
    put(&line, BADGE, " overseer ");
    if (json_has(scene->party, "code"))
        put_right(&line, MAGENTA, "  party %s ", json_str(scene->party, "code"));
    if (json_bool(scene->status, "paused"))
        put_right(&line, YELLOW, "  paused ");
    put(&line, BOLD, " %s", json_str(scene->status, "project"));
    if (json_has(scene->status, "target"))
        put(&line, DIM, " → %s ", json_str(scene->status, "target"));
    for (Group group = NEEDS_YOU; group < FINISHED; group++)
        if (counts[group])
            put(&line, tallies[group].style, "  %d %s", counts[group], tallies[group].word);
    if (json_int(scene->status, "counts.completed"))
        put(&line, GREEN, "  %d landed", (int)json_int(scene->status, "counts.completed"));
}

static void draw_trouble(Area *screen, const Top *top)
{
    const Scene *scene = &top->scene;
    const char *trouble = nullptr;
    if (!scene->ready)
        trouble = top->link.trouble;
    else if (json_has(scene->status, "away"))
        trouble = json_str(scene->status, "away");
    else if (!json_bool(scene->status, "paused") && lacks_worker(scene))
        trouble = "No worker is running (start `overseer daemon`).";
    Area line = area_cut_top(screen, trouble != nullptr);
    put(&line, YELLOW, " ◆ %s", trouble ?: "");
}

static void add_help(Page *page, const char *keys, const char *help)
{
    g_autofree char *lead = g_strdup_printf("%s%*s", keys, 12 - cells_of(keys), "");
    page_add(page, (Paragraph){lead, .lead_style = CYAN}, help);
}

static void write_help(Page *page)
{
    add_help(page, "↑ ↓ j k", "Select a task, or scroll");
    add_help(page, "space b", "A page down, a page up");
    add_help(page, "g G", "The start, the end");
    for (const Action *action = actions; action->key; action++)
        add_help(page, action->name, action->help);
    add_help(page, "", "");
    add_help(page, "^J", "On the prompt line: begin a new line");
    add_help(page, "esc", "Leave the prompt line. A request is kept for the next n");
}

static void add_address(Page *page, const char *title, const char *address)
{
    page_add(page, (Paragraph){.style = BOLD}, title);
    page_add(page, (Paragraph){.style = CYAN, .verbatim = true}, address);
    page_add(page, (Paragraph){}, "");
}

static void write_addresses(Page *page, const Top *top)
{
    g_autofree char *dashboard = g_strdup_printf("%s/#token=%s", json_str(top->link.server, "url"),
                                                 json_str(top->link.server, "token"));
    add_address(page, "The dashboard. Whoever has this address can act as you.", dashboard);
    if (json_has(top->scene.party, "invite"))
        add_address(page, "The invite, for `overseer join`.", json_str(top->scene.party, "invite"));
}

static void write_task(Page *page, const Scene *scene, jv row)
{
    story_opening(page, scene, row, 0);
    page_add(page, (Paragraph){}, "");
    story_steps(page, scene, row, 0);
    page_add(page, (Paragraph){}, "");
    story_ending(page, scene, row, 0);
}

static void draw_scrolled(Box *box, Top *top, const Page *page)
{
    top->last_scroll = MAX(page_length(page) - box->inside.height, 0);
    int first = MIN(top->scroll, top->last_scroll);
    if (top->last_scroll)
        put_right(&box->foot, DIM, " %d-%d of %d ", first + 1, first + box->inside.height,
                  page_length(page));
    page_draw(page, first, box->inside);
}

static void draw_diff(Area area, Top *top)
{
    Box box = box_draw(area, CYAN);
    if (!top->diff_lines.lines || top->diff_lines.width != box.inside.width) {
        page_clear(&top->diff_lines);
        top->diff_lines = page_new(box.inside.width);
        story_diff(&top->diff_lines, top->diff);
    }
    draw_scrolled(&box, top, &top->diff_lines);
    overview_label(&box, &top->scene, top_row(top));
}

static void draw_task(Area area, Top *top)
{
    Box box = box_draw(area, CYAN);
    g_auto(Page) page = page_new(box.inside.width);
    write_task(&page, &top->scene, top_row(top));
    draw_scrolled(&box, top, &page);
    overview_label(&box, &top->scene, top_row(top));
}

static void draw_help(Area area, Top *top)
{
    Box box = box_draw(area, CYAN);
    g_auto(Page) page = page_new(box.inside.width);
    put(&box.head, BOLD, " Keys ");
    write_help(&page);
    draw_scrolled(&box, top, &page);
}

/* A border would be copied with them. */
static void draw_addresses(Area area, Top *top)
{
    g_auto(Page) page = page_new(area.width);
    write_addresses(&page, top);
    area_cut_top(&area, 1);
    draw_scrolled(&(Box){.inside = area}, top, &page);
}

static void draw_overview(Area area, Top *top)
{
    overview_draw(area, &top->scene, top->selected ?: "");
}

static void put_hint(Area *line, const char *key, const char *hint)
{
    if (cells_of(key) + cells_of(hint) + 2 > line->width)
        return;
    put(line, CYAN, " %s", key);
    put(line, DIM, " %s", hint);
    area_cut_left(line, 1);
}

static void draw_hints(Area line, const Top *top)
{
    if (top->notice && top->asking) {
        put(&line, top->notice_style, " %s", top->notice);
    } else if (top->asking && top->asking->takes_text) {
        bool fails = top->asking->key == 'x' && !top->reply.text->len;
        put_hint(&line, "↵", fails ? "fail the task" : "send");
        put_hint(&line, "^J", "new line");
        put_hint(&line, "esc", "back");
    } else if (top->asking) {
        put_hint(&line, "y", "yes");
        put_hint(&line, "n", top->asking->verb ? "no" : "send them away");
        put_hint(&line, "esc", "back");
    } else {
        for (const Action *action = actions; action->key; action++)
            if (action->hint && action_applies(action, top))
                put_hint(&line, action->name,
                         action->key == 'q' && top->view != OVERVIEW ? "back" : action->hint);
    }
}

/* Gives the place of the cursor. */
static Area draw_prompt(Area line, Top *top)
{
    const Action *asking = top->asking;
    jv subject = top->subject;
    if (!asking) {
        if (top->notice && (top->notice_style == RED || time_steady() < top->noticed + NOTICE))
            put(&line, top->notice_style, " %s", top->notice);
        else
            put(&line, DIM, " › %s",
                top->request.text->len ? top->request.text->str : "Press n to ask for a change");
        return (Area){};
    }
    put(&line, BOLD, " %s ", asking->question);
    if (asking->takes_text) {
        put(&line, CYAN, "› ");
        return entry_draw(top_entry(top), line);
    }
    g_autofree char *title =
        text_line(json_str(subject, asking->verb ? "title" : "name"), MAX(line.width - 20, 8));
    put(&line, PLAIN, "%s", title);
    if (asking->key == 'a' && *json_str(subject, "head"))
        put(&line, DIM, " at %.8s", json_str(subject, "head"));
    put(&line, BOLD, "? ");
    return line;
}

void top_draw(Top *top)
{
    static void (*const views[])(Area area, Top *top) = {[OVERVIEW] = draw_overview,
                                                         [WHOLE_TASK] = draw_task,
                                                         [DIFF] = draw_diff,
                                                         [ADDRESSES] = draw_addresses,
                                                         [HELP] = draw_help};
    Area screen = canvas_begin();
    draw_hints(area_cut_bottom(&screen, 1), top);
    Area cursor = draw_prompt(area_cut_bottom(&screen, 1), top);
    draw_heading(area_cut_top(&screen, 1), &top->scene);
    draw_trouble(&screen, top);
    top->page_height = screen.height - 2;
    views[top->view](screen, top);
    canvas_end(cursor);
}
