/* The overview. */
#include "overview.h"

#include "story.h"

constexpr int SIDE_BY_SIDE = 96; /* columns from which the queue stands beside the panels */
constexpr int PANEL_HEIGHT = 9;  /* the least of each */
constexpr int PANEL_WIDTH = 64;
constexpr int PANELS_STACKED =
    3; /* before they spread to another column, if there is room for one */
constexpr int METER_WIDTH = 12;
constexpr int FINISHED_SHOWN = 5; /* before the news gets any room */

static const char *const group_names[] = {"Needs you", "Running", "Waiting", "Finished"};

typedef struct {
    const char *glyph, *word;
    Style style;
} Badge;

static Badge badge_of(const Scene *scene, jv row)
{
    static const char *const spinner[] = {"⠋", "⠙", "⠸", "⠴", "⠦", "⠇"};
    const char *word = json_str(row, json_has(row, "needs") ? "needs" : "state");
    const char *end = json_has(row, "parent_task_id") ? "done" : "landed";
    bool moves = json_bool(json_peek_member(scene->lives, task_id(row)), "running");
    switch (scene_group(scene, row)) {
    case NEEDS_YOU:
        return (Badge){"◆", word, YELLOW};
    case RUNNING:
        return (Badge){moves ? spinner[time_now() / (SECOND / 4) % G_N_ELEMENTS(spinner)] : "●",
                       word, CYAN};
    case WAITING:
        return (Badge){"○", json_bool(row, "paused") ? "paused" : word, DIM};
    default:
        return task_state(row) == TASK_COMPLETED ? (Badge){"✓", end, GREEN}
               : task_state(row) == TASK_FAILED  ? (Badge){"✗", word, RED}
                                                 : (Badge){"✗", word, DIM};
    }
}

static void draw_row(Area line, const Scene *scene, jv row, bool selected)
{
    Badge badge = badge_of(scene, row);
    put(&line, CYAN, "%s", selected ? "▌" : " ");
    put(&line, badge.style, "%s ", badge.glyph);
    put_right(&line, badge.style, " %s", badge.word);
    if (json_has(row, "parent_task_id"))
        put(&line, DIM, "↳ ");
    put(&line,
        selected                    ? BOLD
        : json_bool(row, "private") ? DIM
                                    : PLAIN,
        "%s", json_str(row, "title"));
}

/* The lines of the queue: each a row, a group's number for its heading, or null for a gap. */
static jv queue_lines(const Scene *scene, jv rows, bool airy)
{
    jv lines = jv_array();
    Group last = GROUPS;
    json_each(rows, row) {
        Group group = scene_group(scene, row);
        if (airy && group != last && last != GROUPS)
            json_append(&lines, "", jv_null());
        if (airy && group != last)
            json_append(&lines, "", jv_number(group));
        json_append(&lines, "", jv_copy(row));
        last = group;
    }
    return lines;
}

static Box titled_box(Area area, const char *title)
{
    Box box = box_draw(area, DIM);
    put(&box.head, BOLD, " %s ", title);
    return box;
}

static void draw_queue(Area area, const Scene *scene, jv lines, const char *selected)
{
    Box box = titled_box(area, "Queue");
    Area list = {box.inside.top, box.inside.left - 1, box.inside.height, box.inside.width + 1};
    int count = json_len(lines, ""), next = 0;
    json_each(lines, line)
        if (json_is(line, "id", selected))
            next = MAX(MIN(line_index - list.height / 2, count - list.height), 0);
    if (next)
        put_right(&box.head, DIM, " ↑ ");
    for (; next < count && list.height; next++) {
        jv line = json_peek_item(lines, next);
        Area place = area_cut_top(&list, 1);
        if (json_has(line, "id"))
            draw_row(place, scene, line, json_is(line, "id", selected));
        else if (json_has(line, ""))
            put(&place, DIM, " %s", group_names[json_int(line, "")]);
    }
    if (next < count)
        put_right(&box.foot, DIM, " ↓ more ");
    if (!count)
        put(&box.inside, DIM, "Nothing yet.");
}

static void put_member(Area *line, jv member)
{
    bool knocks = json_is(member, "role", "guest"), online = json_bool(member, "online");
    put(line, knocks ? YELLOW : online ? GREEN : DIM, "%s ", knocks ? "◆" : online ? "●" : "○");
    put(line, online || knocks ? PLAIN : DIM, "%s  ", json_str(member, "name"));
}

static void draw_members(Area area, const Scene *scene)
{
    Box box = titled_box(area, "Members");
    if (json_has(scene->party, "invite"))
        put_right(&box.foot, DIM, " i shows the invite ");
    json_each(json_peek(scene->party, "members"), member) {
        Area line = area_cut_top(&box.inside, 1);
        if (json_is(member, "role", "guest"))
            put_right(&line, YELLOW, " asks to join");
        else if (json_is(member, "name", json_str(scene->you, "name")))
            put_right(&line, DIM, " you");
        else if (!json_bool(member, "online"))
            put_right(&line, DIM, " away");
        put_member(&line, member);
    }
}

static Style style_of_event(jv event)
{
    if (json_is(event, "type", "completed"))
        return GREEN;
    return json_is(event, "level", "error") ? RED : json_is(event, "level", "warn") ? YELLOW : DIM;
}

static void draw_news(Area area, const Scene *scene)
{
    Box box = titled_box(area, "News");
    for (int i = json_len(scene->log, ""); i-- > 0 && box.inside.height;) {
        jv event = json_peek_item(scene->log, i);
        jv row = json_peek_member(scene->rows, json_str(event, "task"));
        Area line = area_cut_top(&box.inside, 1);
        g_autofree char *time = time_show(json_time(event, "time"), "%H:%M");
        put(&line, DIM, "%s ", time);
        if (json_has(row, ""))
            put(&line, style_of_event(event), "%-9s ", json_str(event, "type"));
        put(&line, PLAIN, "%s",
            json_has(row, "") ? json_str(row, "title") : json_str(event, "message"));
    }
}

static char *tokens_shown(double count)
{
    return count < 1000 ? g_strdup_printf("%.0f", count) : g_strdup_printf("%.1fk", count / 1000);
}

static void draw_meter(Area *foot, jv live)
{
    double share = json_num(live, "context_used") / json_num(live, "context_size");
    int filled = (int)CLAMP(share * METER_WIDTH + 0.5, 1, METER_WIDTH);
    g_autofree char *used = tokens_shown(json_num(live, "context_used"));
    g_autofree char *size = tokens_shown(json_num(live, "context_size"));
    if (json_num(live, "tokens_per_sec") > 0)
        put_right(foot, PLAIN, " %.1f tok/s ", json_num(live, "tokens_per_sec"));
    put(foot, DIM, " context ");
    if (foot->width > 2 * METER_WIDTH + 4) {
        put_repeated(foot, share < 0.75 ? CYAN : YELLOW, "━", filled);
        put_repeated(foot, DIM, "·", METER_WIDTH - filled);
        put(foot, DIM, " ");
    }
    put(foot, PLAIN, "%s of %s ", used, size);
}

static void draw_usage(Area *foot, jv usage)
{
    double read = json_num(usage, "prompt_tokens");
    g_autofree char *in = tokens_shown(read);
    g_autofree char *out = tokens_shown(json_num(usage, "completion_tokens"));
    put(foot, DIM, " %s tokens in, %.0f%% cached, %s out ", in,
        100 * json_num(usage, "cached_tokens") / read, out);
}

void overview_label(Box *box, const Scene *scene, jv row)
{
    Badge badge = badge_of(scene, row);
    jv live = json_peek_member(scene->lives, task_id(row));
    put_right(&box->head, badge.style, " %s %s ", badge.glyph, badge.word);
    if (*json_str(live, "node"))
        put_right(&box->head, DIM, " on %.16s", json_str(live, "node"));
    if (json_has(scene->party, "") && box->head.width > PANEL_WIDTH / 2)
        put_right(&box->head, MAGENTA, " %s", json_str(row, "by"));
    if (box->head.width > PANEL_WIDTH / 2)
        put(&box->head, DIM, " %.11s", task_id(row));
    put(&box->head, BOLD, " %s ", json_str(row, "title"));
    if (json_bool(live, "running") && json_num(live, "context_size") > 0)
        draw_meter(&box->foot, live);
    else if (json_num(row, "usage.prompt_tokens") > 0)
        draw_usage(&box->foot, json_peek(row, "usage"));
}

/* The opening and the ending always show. The steps scroll between them. */
static void draw_panel(Area area, const Scene *scene, jv row, bool selected)
{
    Box box = box_draw(area, selected ? CYAN : DIM);
    Area rest = box.inside;
    int lines = MAX(rest.height, 1);
    overview_label(&box, scene, row);
    g_auto(Page) opening = page_new(rest.width), steps = page_new(rest.width),
                 ending = page_new(rest.width);
    story_opening(&opening, scene, row, lines);
    story_steps(&steps, scene, row, lines);
    story_ending(&ending, scene, row, lines);
    bool airy = lines > PANEL_HEIGHT;
    int gap = airy && page_length(&opening) && page_length(&steps);
    int body = page_length(&opening) + gap + page_length(&steps);
    rest.height = MIN(rest.height, body + (airy && body) + page_length(&ending));
    page_draw(&ending, 0, area_cut_bottom(&rest, page_length(&ending)));
    if (page_length(&opening) > rest.height)
        put_right(&box.foot, YELLOW, " ↵ shows the rest ");
    page_draw(&opening, 0, area_cut_top(&rest, page_length(&opening)));
    area_cut_top(&rest, gap);
    area_cut_bottom(&rest, airy && page_length(&ending));
    page_draw(&steps, page_length(&steps) - rest.height, rest);
}

/* The selected task always gets one, and then as many of those that run as there is room for. */
static void draw_panels(Area area, const Scene *scene, jv rows, const char *selected)
{
    int most_columns = MAX(area.width / PANEL_WIDTH, 1);
    int most_rows = MAX(area.height / PANEL_HEIGHT, 1), others = most_columns * most_rows - 1;
    auto_jv shown = jv_array();
    json_each(rows, row)
        if (json_is(row, "id", selected) || (scene_group(scene, row) == RUNNING && others-- > 0))
            json_append(&shown, "", jv_copy(row));
    int count = json_len(shown, ""), next = 0;
    int stack = MIN(most_rows, PANELS_STACKED);
    for (int columns = MIN(most_columns, (count + stack - 1) / stack); columns > 0; columns--) {
        Area column = area_cut_left(&area, area.width / columns);
        for (int left = (count - next + columns - 1) / columns; left > 0; left--) {
            jv row = json_peek_item(shown, next++);
            draw_panel(area_cut_top(&column, column.height / left), scene, row,
                       json_is(row, "id", selected));
        }
    }
}

static void draw_side(Area side, const Scene *scene, jv rows, const char *selected)
{
    auto_jv lines = queue_lines(scene, rows, side.height > 2 * PANEL_HEIGHT);
    int members = json_len(scene->party, "members");
    if (members)
        draw_members(area_cut_bottom(&side, MIN(members + 2, side.height / 3)), scene);
    int old = -FINISHED_SHOWN;
    json_each(rows, row)
        old += states[task_state(row)].finished;
    int wanted = json_len(lines, "") - MAX(old, 0) + 2;
    int news = MIN(side.height - wanted, json_len(scene->log, "") + 2);
    if (news >= 3)
        draw_news(area_cut_bottom(&side, MIN(news, side.height / 2)), scene);
    draw_queue(side, scene, lines, selected);
}

static void draw_top(Area *area, const Scene *scene, jv rows, const char *selected)
{
    Area line = area_cut_top(area, json_has(scene->party, ""));
    put(&line, PLAIN, " ");
    json_each(json_peek(scene->party, "members"), member)
        put_member(&line, member);
    int wanted = MAX(json_len(rows, ""), 1) + 2, most = MAX(area->height / 3, 3);
    draw_queue(area_cut_top(area, MIN(wanted, most)), scene, rows, selected);
}

static void draw_welcome(Area area)
{
    static const char text[] = "Each running task gets a panel here.";
    area_cut_top(&area, area.height / 2);
    area_cut_left(&area, (area.width - cells_of(text)) / 2);
    put(&area, DIM, text);
}

void overview_draw(Area area, const Scene *scene, const char *selected)
{
    auto_jv rows = scene_in_order(scene);
    if (area.width >= SIDE_BY_SIDE)
        draw_side(area_cut_left(&area, MIN(area.width * 3 / 8, 50)), scene, rows, selected);
    else
        draw_top(&area, scene, rows, selected);
    if (json_len(rows, ""))
        draw_panels(area, scene, rows, selected);
    else
        draw_welcome(area);
}
