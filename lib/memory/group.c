/* Grouping changes into features, by FTS5 or by embeddings. */
#include "memory/group.h"

#include "base/yaml.h"
#include "memory/embed.h"
#include "memory/words.h"

#include <math.h>

/* The share of a change's own score that an earlier one must reach, to be of the same feature. */
constexpr double LEAST_MATCH = 0.25;
/* The cosine between unrelated titles up to which a model's vectors are used as they come. */
constexpr double HARMLESS_BIAS = 0.25;
constexpr int TITLE_WORDS = 16;
constexpr int FILES_COMPARED = 4;
constexpr int CHANGES_COMPARED = 200;
constexpr int BATCH = 32;

/* FTS5 gives no weight to a word that half the rows have, as any shared word is in a young
 * project. So the index starts with rows that match nothing. */
const char group_schema[] =
    "CREATE TABLE changes (n INTEGER PRIMARY KEY AUTOINCREMENT, hash, tasks, title, time, files,"
    " feature INTEGER, model, vector);"
    "CREATE TABLE tip (hash);"
    "CREATE VIRTUAL TABLE words USING fts5 (text, tokenize = 'porter unicode61');"
    "WITH RECURSIVE blank (n) AS (VALUES (-1) UNION SELECT n - 1 FROM blank WHERE n > -30)"
    " INSERT INTO words (rowid, text) SELECT n, '0 0 0 0' FROM blank;";

/* A path is one word, however many parts it has. */
static jv terms_of(jv change)
{
    jv terms = words_of(json_str(change, "title"), TITLE_WORDS), files = json_peek(change, "files");
    json_each(files, file) {
        g_autofree char *term = g_strdup_printf("f%08x", g_str_hash(json_str(file, "")));
        if (file_index < FILES_COMPARED)
            json_set_member(&terms, term, jv_string(term));
    }
    return terms;
}

void group_add(Sql *story, jv change)
{
    auto_jv terms = terms_of(change), values = jv_copy(change);
    g_autofree char *query = query_any(terms);
    g_autoptr(GString) text = g_string_new(nullptr);
    json_each_member(terms, stem, word)
        g_string_append_printf(text, "%s ", json_str(word, ""));
    json_set_str(&values, "text", text->str);
    json_set_str(&values, "query", *query ? query : "\"\"");
    json_set_num(&values, "least", LEAST_MATCH);
    json_set_num(&values, "compared", CHANGES_COMPARED);
    sql_run(story,
            "INSERT INTO changes (hash, tasks, title, time, files)"
            " VALUES (:commit, :tasks, :title, :time, :files)",
            values);
    sql_run(story, "INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), :text)", values);
    sql_run(
        story,
        "WITH scores AS MATERIALIZED (SELECT rowid AS n, -bm25(words) AS score FROM words"
        "  WHERE words MATCH :query ORDER BY rowid DESC LIMIT :compared)"
        " UPDATE changes SET feature = coalesce(("
        "  SELECT feature FROM scores CROSS JOIN changes USING (n) WHERE n != last_insert_rowid()"
        "  AND score >= :least * (SELECT score FROM scores WHERE n = last_insert_rowid())"
        "  ORDER BY score DESC LIMIT 1), n) WHERE n = last_insert_rowid()",
        values);
}

/* The sum of the unit vectors of a feature's changes. */
typedef struct {
    gint64 number;
    GArray *sum;
} Feature;

static void feature_clear(void *feature)
{
    g_array_unref(((Feature *)feature)->sum);
}

static double dot(const GArray *a, const GArray *b)
{
    double sum = 0;
    for (guint i = 0; i < MIN(a->len, b->len); i++)
        sum += g_array_index(a, float, i) * g_array_index(b, float, i);
    return sum;
}

static void add_scaled(GArray *sum, const GArray *vector, double factor)
{
    for (guint i = 0; i < MIN(sum->len, vector->len); i++)
        g_array_index(sum, float, i) += (float)factor * g_array_index(vector, float, i);
}

static void normalize(GArray *vector)
{
    float length = (float)sqrt(dot(vector, vector));
    for (guint i = 0; i < vector->len && length > 0; i++)
        g_array_index(vector, float, i) /= length;
}

static GArray *vector_of(jv numbers)
{
    GArray *vector = g_array_new(false, false, sizeof(float));
    json_each(numbers, number)
        g_array_append_vals(vector, &(float){(float)json_num(number, "")}, 1);
    normalize(vector);
    return vector;
}

static GArray *vector_decode(const char *text)
{
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(text, &size);
    return g_array_append_vals(g_array_new(false, false, sizeof(float)), bytes,
                               size / sizeof(float));
}

static void join(GArray *features, gint64 number, GArray *vector)
{
    for (guint i = 0; i < features->len; i++) {
        Feature *feature = &g_array_index(features, Feature, i);
        if (feature->number == number)
            return add_scaled(feature->sum, vector, 1);
    }
    g_array_append_val(features, ((Feature){number, g_array_copy(vector)}));
}

/* 0 if no feature is as near as `least`. */
static gint64 nearest(const GArray *features, const GArray *vector, double least)
{
    gint64 number = 0;
    for (guint i = 0; i < features->len; i++) {
        const Feature *feature = &g_array_index(features, Feature, i);
        double cosine = dot(feature->sum, vector) / sqrt(dot(feature->sum, feature->sum));
        if (cosine >= least) {
            least = cosine;
            number = feature->number;
        }
    }
    return number;
}

/* Many models put all texts close together, which would make one feature of everything. The bias
 * is the mean vector of some unrelated titles; it is empty if the model has little. */
static GArray *measure_bias(const Project *project, jv source, GError **error)
{
    g_autofree char *path = project_resource(project, "unrelated.yaml");
    g_auto(Origin) origin = {.name = path};
    auto_jv titles = yaml_read_file(path, &origin, error);
    auto_jv vectors = json_ok(titles) ? embed_texts(source, titles, error) : jv_invalid();
    if (!json_ok(vectors))
        return nullptr;
    GArray *mean = g_array_new(false, true, sizeof(float));
    json_each(vectors, numbers) {
        g_autoptr(GArray) vector = vector_of(numbers);
        add_scaled(g_array_set_size(mean, vector->len), vector, 1.0 / json_len(vectors, ""));
    }
    return dot(mean, mean) > HARMLESS_BIAS ? mean : g_array_set_size(mean, 0);
}

static jv embed_titles(jv source, jv changes, GError **error)
{
    auto_jv titles = jv_array();
    json_each(changes, change)
        json_append(&titles, "", jv_string(json_str(change, "title")));
    return embed_texts(source, titles, error);
}

static void regroup(Sql *story, GArray *features, jv change, GArray *vector, double least)
{
    gint64 feature = nearest(features, vector, least) ?: json_int(change, "n");
    join(features, feature, vector);
    g_autofree char *text = g_base64_encode((guchar *)vector->data, vector->len * sizeof(float));
    auto_jv values = jv_copy(change);
    json_set_num(&values, "feature", (double)feature);
    json_set_str(&values, "vector", text);
    sql_run(story,
            "UPDATE changes SET (feature, model, vector) = (:feature, :model, :vector)"
            " WHERE n = :n",
            values);
}

static jv next_batch(Sql *story, jv values)
{
    return sql_rows(story,
                    "SELECT n, title, :model AS model FROM changes WHERE model IS NOT :model"
                    " ORDER BY n LIMIT :batch",
                    values);
}

static GArray *known_features(Sql *story, jv values)
{
    GArray *features = g_array_new(false, false, sizeof(Feature));
    g_array_set_clear_func(features, feature_clear);
    auto_jv known =
        sql_rows(story, "SELECT feature, vector FROM changes WHERE model = :model", values);
    json_each(known, change) {
        g_autoptr(GArray) vector = vector_decode(json_str(change, "vector"));
        join(features, json_int(change, "feature"), vector);
    }
    return features;
}

bool group_by_embeddings(Sql *story, const Project *project, GError **error)
{
    auto_jv source = embed_source(project->config), values = jv_object();
    json_set_num(&values, "batch", BATCH);
    json_set_printf(&values, "model", "%s %s", json_str(source, "url"), json_str(source, "model"));
    auto_jv batch = json_has(source, "") ? next_batch(story, values) : jv_array();
    if (!json_len(batch, ""))
        return true;
    g_autoptr(GArray) features = known_features(story, values);
    g_autoptr(GArray) bias = measure_bias(project, source, error);
    for (; json_len(batch, ""); json_assign(&batch, next_batch(story, values))) {
        auto_jv vectors = bias ? embed_titles(source, batch, error) : jv_invalid();
        if (!json_ok(vectors))
            return fail_within(error, "no embeddings, so the story is grouped by words");
        json_each(batch, change) {
            g_autoptr(GArray) vector = vector_of(json_peek_item(vectors, change_index));
            add_scaled(vector, bias, -1);
            normalize(vector);
            regroup(story, features, change, vector,
                    json_num(project->config, "memory.similarity"));
        }
    }
    return true;
}
