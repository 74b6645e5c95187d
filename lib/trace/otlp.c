/* Spans in OTLP's JSON, where ids are hex, enums are numbers and 64-bit integers are strings. */
#include "trace/span.h"

#include "base/cli.h"

constexpr int KIND_INTERNAL = 1;
constexpr int KIND_CLIENT = 3;
constexpr int STATUS_ERROR = 2;

static jv attribute(const char *name, jv value)
{
    jv pair = JV_OBJECT(jv_string("key"), jv_string(name));
    jv_kind kind = json_kind(value, "");
    g_autofree char *text = json_to_text(value);
    if (kind == JV_KIND_TRUE || kind == JV_KIND_FALSE)
        json_set(&pair, "value.boolValue", jv_copy(value));
    else if (kind != JV_KIND_NUMBER)
        json_set_str(&pair, "value.stringValue", text);
    else if (g_str_has_suffix(name, ".cost"))
        json_set(&pair, "value.doubleValue", jv_copy(value));
    else
        json_set_printf(&pair, "value.intValue", "%lld", (long long)json_int(value, ""));
    return pair;
}

static void add_attributes(jv *target, jv members)
{
    json_each_member(members, name, value)
        json_append(target, "attributes", attribute(name, value));
}

static jv otlp_span(jv span, bool content)
{
    jv out = jv_object();
    json_set_str(&out, "traceId", json_str(span, "trace"));
    json_set_str(&out, "spanId", json_str(span, "id"));
    if (json_has(span, "parent"))
        json_set_str(&out, "parentSpanId", json_str(span, "parent"));
    json_set_str(&out, "name", json_str(span, "name"));
    json_set_num(&out, "kind", json_is(span, "kind", "chat") ? KIND_CLIENT : KIND_INTERNAL);
    json_set_printf(&out, "startTimeUnixNano", "%lld000", (long long)json_int(span, "start"));
    json_set_printf(&out, "endTimeUnixNano", "%lld000", (long long)json_int(span, "end"));
    add_attributes(&out, json_peek(span, "attributes"));
    if (content)
        add_attributes(&out, json_peek(span, "content"));
    if (json_has(span, "error")) {
        json_append(&out, "attributes", attribute("error.type", json_peek(span, "error")));
        json_set_num(&out, "status.code", STATUS_ERROR);
    }
    return out;
}

jv spans_to_otlp(const Project *project, jv spans, bool content)
{
    g_autofree char *name = g_path_get_basename(project->root);
    auto_jv about = JV_OBJECT(jv_string("service.name"), jv_string("overseer"),
                              jv_string("overseer.project"), jv_string(name));
    jv resource = jv_object(), scope = jv_object();
    add_attributes(&resource, about);
    json_set_str(&scope, "scope.name", "ov-trace");
    json_set_str(&scope, "scope.version", OV_VERSION);
    json_each(spans, span)
        json_append(&scope, "spans", otlp_span(span, content));
    return JV_OBJECT(jv_string("resourceSpans"),
                     JV_ARRAY(JV_OBJECT(jv_string("resource"), resource, jv_string("scopeSpans"),
                                        JV_ARRAY(scope))));
}
