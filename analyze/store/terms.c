#include "analyze/store/terms.h"

#include <fnmatch.h>
#include <math.h>

#include "analyze/dates.h"
#include "proc/base/clock.h"
#include "proc/base/map.h"
#include "proc/base/text.h"

struct term {
    const char *key, *pattern; /* NULL for a period */
    double from_s, to_s;
};

bool parse_last(const char *text, size_t *back)
{
    const char *rest = text_after(text, "last");
    *back = rest && *rest == '~' ? strtoul(rest + 1, NULL, 10) : 0;
    return rest &&
           (!*rest || (*rest == '~' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]));
}

bool looks_like_terms(const char *text)
{
    if (strchr(text, '='))
        return true;
    bool starts_as_time =
        text_after(text, "now") || text_after(text, "..") || strspn(text, "0123456789") >= 4;
    return starts_as_time && !strchr(text, '/') && (strstr(text, "..") || strchr(text, ':'));
}

/* A date alone, at the end of a period, includes the whole of that day. */
static struct error *parse_moment(char *text, bool is_end, double *unix_s)
{
    double resolution_s = 0, shift_s = 0;
    if (!*text) {
        *unix_s = is_end ? INFINITY : -INFINITY;
        return NULL;
    }
    if (date_parse_iso(text, unix_s, &resolution_s)) {
        if (is_end)
            *unix_s += resolution_s - 1e-6;
        return NULL;
    }
    char *sign = text + strlen(text);
    while (sign > text && *sign != '+' && *sign != '-')
        sign--;
    AUTO_FREE char *base = sign > text ? text_slice(text, (size_t)(sign - text)) : text_copy(text);
    AUTO_ERROR struct error *error = sign > text ? parse_duration(sign + 1, &shift_s) : NULL;
    *unix_s = clock_seconds(CLOCK_REALTIME);
    if (error || !(text_equal(base, "now") || date_parse_iso(base, unix_s, NULL)))
        return error_format("'%s' is not a moment such as now, now-7d or 2026-01-31", text);
    *unix_s += *sign == '-' ? -shift_s : shift_s;
    return NULL;
}

static struct error *parse_term(char *text, struct term *term)
{
    char *equals = strchr(text, '='), *dots = strstr(text, ".."),
         *split = dots ? dots : strchr(text, ':');
    if (equals && equals != text) {
        *equals = '\0';
        *term = (struct term){text, equals + 1};
        return NULL;
    }
    if (equals || !split)
        return error_format("'%s' is neither KEY=VALUE nor a period such as now-7d..now", text);
    *split = '\0';
    TRY(parse_moment(text, false, &term->from_s));
    TRY(parse_moment(split + (dots ? 2 : 1), true, &term->to_s));
    return term->from_s <= term->to_s
               ? NULL
               : error_format("the period from %s ends before it starts", text);
}

static bool holds(const struct term *term, const struct entry *entry)
{
    if (!term->key)
        return entry->started_s >= term->from_s && entry->started_s <= term->to_s;
    const char *value = entry_field(entry, term->key);
    if (text_in_list(term->key, "commit id battery") && *term->pattern &&
        text_after(value, term->pattern))
        return true;
    return text_equal(term->pattern, value) ||
           ((*value || !*term->pattern) && fnmatch(term->pattern, value, 0) == 0);
}

/* battery=last and job=last name the group whose latest run is the most recent. */
static void resolve_last(struct term *term, const entry_list *all)
{
    size_t back;
    if (!term->key || !text_in_list(term->key, "battery job") || !parse_last(term->pattern, &back))
        return;
    struct names seen = {0};
    for (size_t i = all->count; i-- > 0 && seen.texts.count <= back;) {
        const char *value = entry_tag(all->items[i], term->key);
        if (value && names_intern(&seen, value) == back)
            term->pattern = value;
    }
    names_deinit(&seen);
}

struct error *terms_select(const entry_list *all, const char *text, entry_list *out)
{
    text_array pieces = {0};
    if (text)
        text_split_list(text, &pieces);
    AUTO_FREE struct term *terms = allocate(pieces.count, sizeof *terms);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < pieces.count; i++) {
        error = parse_term(text_trim(pieces.items[i]), &terms[i]);
        resolve_last(&terms[i], all);
    }
    for (size_t i = 0; !error && i < all->count; i++) {
        size_t held = 0;
        while (held < pieces.count && holds(&terms[held], all->items[i]))
            held++;
        if (held == pieces.count)
            *array_push(out) = all->items[i];
    }
    text_array_free(&pieces);
    return error;
}
