/* How alike two short texts are. */
#include "agent/likeness.h"

#include "agent/indent.h"

#include <string.h>

constexpr int LINES_COMPARED = 8;
constexpr int PATHS_SUGGESTED = 3;
constexpr double LEAST_LIKENESS = 0.3;

Sketch sketch_of(const char *text)
{
    Sketch sketch = {{}};
    guchar last = 0;
    for (; *text && *text != '\n'; text++) {
        if (g_ascii_isspace(*text))
            continue;
        guint8 bit = last * 31 + g_ascii_tolower(*text);
        sketch.bits[bit / 64] |= (guint64)1 << bit % 64;
        last = g_ascii_tolower(*text);
    }
    return sketch;
}

double likeness(const Sketch *a, const Sketch *b)
{
    int both = 0, either = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(a->bits); i++) {
        both += __builtin_popcountll(a->bits[i] & b->bits[i]);
        either += __builtin_popcountll(a->bits[i] | b->bits[i]);
    }
    return either ? (double)both / either : 0;
}

int likest_line(const char *text, const char *lines)
{
    Sketch wanted[LINES_COMPARED];
    int count = 0;
    for (lines += strspn(lines, "\n"); *lines && count < LINES_COMPARED; lines = line_after(lines))
        wanted[count++] = sketch_of(lines);

    /* scores[n % LINES_COMPARED] gathers the score of a match that begins at line n. */
    double scores[LINES_COMPARED], best = 0;
    int found = 0;
    for (int n = 0; *text; text = line_after(text), n++) {
        Sketch here = sketch_of(text);
        scores[n % LINES_COMPARED] = 0;
        for (int i = 0; i < count && i <= n; i++) {
            double score = scores[(n - i) % LINES_COMPARED] += likeness(&here, &wanted[i]);
            if (score > best) {
                best = score;
                found = n - i;
            }
        }
    }
    return found + 1;
}

char *likest_paths(const char *const *paths, const char *path)
{
    Sketch whole = sketch_of(path), name = sketch_of(basename(path));
    const char *found[PATHS_SUGGESTED + 1] = {nullptr};
    double scores[PATHS_SUGGESTED] = {};
    for (; *paths; paths++) {
        const char *other = *paths;
        Sketch other_whole = sketch_of(other), other_name = sketch_of(basename(other));
        double score = (likeness(&whole, &other_whole) + 2 * likeness(&name, &other_name)) / 3;
        for (int i = 0; i < PATHS_SUGGESTED && score >= LEAST_LIKENESS; i++) {
            if (score <= scores[i])
                continue;
            const char *displaced = found[i];
            double its_score = scores[i];
            found[i] = other, scores[i] = score;
            other = displaced, score = its_score;
        }
    }
    return g_strjoinv(", ", (char **)found);
}
