#include "proc/base/flags.h"

#include <getopt.h>

#include "proc/base/buffer.h"
#include "proc/base/text.h"
#include "proc/base/units.h"

enum { FIRST_LONG_CODE = 256, HELP_COLUMN = 26 };

static struct error *store(const struct flag *flag, const char *value, void *field)
{
    switch (flag->type) {
    case FLAG_SWITCH:
        *(bool *)field = true;
        return NULL;
    case FLAG_LIST:
        *array_push((text_array *)field) = text_copy(value);
        return NULL;
    case FLAG_COUNT:
        return parse_integer(value, 0, 1000000000, field);
    case FLAG_NUMBER:
        if (!parse_number(value, field) || *(double *)field <= 0)
            return error_format("'%s' is not a number above 0", value);
        return NULL;
    case FLAG_DURATION:
        return parse_duration(value, field);
    case FLAG_SIZE:
        return parse_size(value, field);
    case FLAG_PERCENT:
        return parse_percent(value, field);
    default:
        *(const char **)field = flag->type == FLAG_PRESET ? flag->preset : value;
        return NULL;
    }
}

static const struct flag *find(const struct flag_set *set, int code)
{
    if (code >= FIRST_LONG_CODE)
        return &set->flags[code - FIRST_LONG_CODE];
    for (size_t i = 0; code && i < set->count; i++)
        if (set->flags[i].letter == code)
            return &set->flags[i];
    return NULL;
}

static struct option *describe(const struct flag_set *set, struct buffer *letters)
{
    struct option *options = allocate(set->count + 1, sizeof *options), *next = options;
    buffer_add_text(letters, set->stop_at_operand ? "+:" : ":");
    for (size_t i = 0; i < set->count; i++) {
        const struct flag *flag = &set->flags[i];
        if (flag->type == FLAG_HEADING)
            continue;
        int colons = !flag->argument               ? no_argument
                     : flag->type == FLAG_OPTIONAL ? optional_argument
                                                   : required_argument;
        *next++ = (struct option){flag->name, colons, NULL, FIRST_LONG_CODE + (int)i};
        if (flag->letter)
            buffer_format(letters, "%c%.*s", flag->letter, colons, "::");
    }
    return options;
}

static struct error *misuse(const struct flag_set *set, int code, const char *word)
{
    const struct flag *flag = find(set, optopt);
    if (flag)
        return error_format("--%s %s", flag->name,
                            code == ':' ? "needs a value" : "takes no value");
    if (optopt)
        return error_format("unknown option '-%c' (see --help)", optopt);
    return error_format("unknown option '%s' (see --help)", word);
}

struct error *flags_parse(const struct flag_set *set, int argc, char **argv, void *values,
                          int *operands)
{
    AUTO_BUFFER struct buffer letters = {0};
    AUTO_FREE struct option *options = describe(set, &letters);
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, letters.data, options, NULL)) != -1;) {
        const struct flag *flag = find(set, code);
        if (!flag)
            return misuse(set, code, argv[optind - 1]);
        struct error *error = store(flag, optarg ? optarg : "", (char *)values + flag->offset);
        if (error)
            return error_wrap(error, "--%s", flag->name);
    }
    *operands = optind;
    return NULL;
}

void flags_print_help(const struct flag_set *set, FILE *out)
{
    for (const struct flag *flag = set->flags; flag < set->flags + set->count; flag++) {
        if (flag->type == FLAG_HEADING) {
            fprintf(out, "\n%s:\n", flag->help);
            continue;
        }
        int width = flag->letter ? fprintf(out, "  -%c, ", flag->letter) : fprintf(out, "      ");
        width += fprintf(out, "--%s", flag->name);
        if (flag->argument)
            width += fprintf(out, flag->type == FLAG_OPTIONAL ? "[=%s]" : " %s", flag->argument);
        if (width >= HELP_COLUMN) {
            fputc('\n', out);
            width = 0;
        }
        fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", flag->help);
    }
}
