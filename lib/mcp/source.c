/* A source of tools: one server, or one executable. */
#include "mcp/source.h"

#include "base/file.h"
#include "base/time.h"
#include "mcp/script.h"

/* A server that would not start rests this long, or so many times as long as it kept us. */
constexpr Time LEAST_REST = 5 * MINUTE;
constexpr int REST_FACTOR = 30;

Source *source_new(const Site *site, jv entry)
{
    Source *source = g_new(Source, 1);
    *source = (Source){
        .entry = jv_copy(entry), .listing = jv_invalid(), .client = {.site = site, .entry = entry}};
    return source;
}

void source_free(Source *source)
{
    client_disconnect(&source->client);
    json_clear(&source->entry);
    json_clear(&source->listing);
    g_free(source);
}

static char *listing_path(const Source *source)
{
    return project_path(source->client.site->project, "cache/mcp/%s.json",
                        json_str(source->entry, "name"));
}

static void recall(Source *source)
{
    g_autofree char *path = listing_path(source);
    g_autofree char *stamp = launch_stamp(source->client.site, source->entry);
    g_autoptr(GString) text = file_read(path, 16 * MIB, nullptr);
    auto_jv kept = text ? json_parse(text->str, text->len, nullptr) : jv_null();
    json_assign(&source->listing, json_is(kept, "stamp", stamp) ? jv_copy(kept) : jv_object());
    json_set_str(&source->listing, "stamp", stamp);
    source->client.wants_handshake = json_bool(source->listing, "handshake");
}

static void remember(Source *source, jv listing)
{
    json_set_str(&listing, "stamp", json_str(source->listing, "stamp"));
    g_autofree char *path = listing_path(source), *text = json_dump(listing);
    if (!json_equal(listing, source->listing))
        file_write(path, text, -1, nullptr); /* without it we are only slower */
    json_assign(&source->listing, listing);
}

static bool ask_server(Source *source, GError **error)
{
    g_autoptr(GError) cause = nullptr;
    if (!project_prepare(source->client.site->project, error))
        return false;
    Time began = time_now();
    auto_jv tools = client_list(&source->client, &cause), listing = jv_object();
    source->fresh = json_ok(tools);
    if (source->fresh) {
        json_set(&listing, "tools", jv_copy(tools));
        json_set_bool(&listing, "handshake", source->client.wants_handshake);
        remember(source, jv_copy(listing));
        return true;
    }
    /* A list that we have outlasts an outage, so that the tools stay the same within a task. */
    if (error_code(cause) != OV_STOPPED && !json_has(source->listing, "tools")) {
        json_set_str(&listing, "error", cause->message);
        Time now = time_now();
        json_set_time(&listing, "until", now + MAX(LEAST_REST, REST_FACTOR * (now - began)));
        remember(source, jv_copy(listing));
    }
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static bool have_listing(Source *source, bool anew, GError **error)
{
    if (!json_ok(source->listing))
        recall(source);
    if (source->fresh || (!anew && json_has(source->listing, "tools")))
        return true;
    if (!anew && time_now() < json_time(source->listing, "until"))
        return fail(error, "%s", json_str(source->listing, "error"));
    return ask_server(source, error);
}

jv source_list(Source *source, bool anew, GError **error)
{
    if (json_has(source->entry, "error"))
        fail(error, "%s", json_str(source->entry, "error"));
    else if (json_bool(source->entry, "script"))
        return JV_ARRAY(jv_copy(json_peek(source->entry, "definition")));
    else if (have_listing(source, anew, error))
        return jv_copy(json_peek(source->listing, "tools"));
    return jv_invalid();
}

jv source_call(Source *source, jv definition, jv arguments, GError **error)
{
    if (json_bool(source->entry, "script"))
        return script_call(source->client.site, source->entry, arguments, error);

    /* Once the server runs anyway its list costs little, and so the one on disk stays true. */
    if (!have_listing(source, true, error))
        return jv_invalid();
    json_each(json_peek(source->listing, "tools"), current)
        if (json_is(current, "name", json_str(definition, "name")))
            return client_call(&source->client, current, arguments, error);
    fail(error, "it no longer has the tool '%s'", json_str(definition, "name"));
    return jv_invalid();
}
