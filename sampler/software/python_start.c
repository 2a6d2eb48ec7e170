#include "sampler/software/python_start.h"

#include "proc/base/file.h"
#include "proc/base/text.h"

enum { SMALL_FILE_BYTES = 8192 };
#define DIGITS "0123456789"

/* What follows "python" in the file's name, such as "3.13t"; NULL if it is not Python's. */
static const char *edition_of(const char *executable)
{
    const char *name = text_basename(executable);
    const char *edition = text_after(name, "platform-python");
    edition = edition ? edition : text_after(name, "python");
    return edition && !edition[strspn(edition, DIGITS ".tdm")] ? edition : NULL;
}

bool python_is_interpreter(const char *executable)
{
    return edition_of(executable);
}

/* `letters` gets the options that take no value. */
static void parse_words(const text_array *words, struct buffer *letters, struct python_start *out)
{
    for (size_t i = 1; i < words->count; i++) {
        const char *word = words->items[i];
        if (*word != '-' || !word[1]) {
            out->script = *word && *word != '-' ? word : NULL;
            return;
        }
        if (word[1] == '-') {
            i += text_equal(word, "--check-hash-based-pycs");
            continue;
        }
        const char *valued = word + strcspn(word, "cmWX");
        buffer_append(letters, word, (size_t)(valued - word));
        if (!*valued)
            continue;
        const char *value = valued + 1;
        if (!*value && i + 1 < words->count)
            value = words->items[++i];
        if (*valued == 'm')
            out->module = value;
        if (*valued == 'm' || *valued == 'c')
            return;
    }
}

struct python_start python_start_of_words(const text_array *words)
{
    struct python_start start = {0};
    AUTO_BUFFER struct buffer letters = {0};
    parse_words(words, &letters, &start);
    return start;
}

/* PREFIX, for PREFIX/bin/NAME. */
static char *prefix_of(const char *program)
{
    AUTO_FREE char *folder = file_directory(program);
    return file_directory(folder);
}

/* The interpreter's path with its links, which is what tells a virtual environment; or NULL. */
static char *path_as_started(const struct launch *launch)
{
    const char *name = launch->words.count ? launch->words.items[0] : "";
    if (strchr(name, '/'))
        return launch_path(launch, name);
    AUTO_TEXTS text_array folders = {0};
    if (launch_variable(launch, "PATH"))
        text_split(launch_variable(launch, "PATH"), ':', &folders);
    array_each (folder, &folders) {
        AUTO_FREE char *relative = text_format("%s/%s", **folder ? *folder : ".", name);
        AUTO_FREE char *path = launch_path(launch, relative);
        if (launch_has_file(launch, path, NULL))
            return text_copy(path);
    }
    return NULL;
}

struct installation {
    char *prefix;
    char *edition;     /* "3.13t"; empty if unknown */
    char *environment; /* the prefix of a virtual one, or NULL */
    char *settings;    /* that one's pyvenv.cfg */
};

static void find_installation(const struct launch *launch, struct installation *out)
{
    AUTO_FREE char *started = path_as_started(launch);
    AUTO_FREE char *environment = started ? prefix_of(started) : NULL;
    if (environment)
        out->settings = launch_read(launch, environment, "pyvenv.cfg", SMALL_FILE_BYTES);
    out->environment = out->settings ? text_copy(environment) : NULL;
    /* An environment that was made with copies names the interpreter that they are of. */
    AUTO_FREE char *original = launch_line_after(out->settings, "executable = ");
    AUTO_FREE char *own_prefix = prefix_of(launch->executable);
    bool is_copy = original && edition_of(original) && text_equal(own_prefix, environment);
    const char *executable = is_copy ? original : launch->executable;
    out->prefix = prefix_of(executable);
    out->edition = text_copy(strchr(edition_of(executable), '.') ? edition_of(executable) : "");
}

/* The header that is installed with the interpreter has the whole version. */
static char *version_in_header(const struct launch *launch, const struct installation *python)
{
    static const char *const variants[] = {"", "t", "m"};
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        AUTO_FREE char *name =
            text_format("include/python%s%s/patchlevel.h", python->edition, variants[i]);
        AUTO_FREE char *header = launch_read(launch, python->prefix, name, SMALL_FILE_BYTES);
        AUTO_FREE char *rest = launch_line_after(header, "#define PY_VERSION ");
        const char *quote = rest ? strchr(rest, '"') : NULL;
        if (quote)
            return text_slice(quote + 1, strcspn(quote + 1, "\""));
    }
    return NULL;
}

static void find_version(const struct launch *launch, const struct installation *python,
                         struct python_start *out)
{
    if (!*python->edition)
        return;
    out->version = version_in_header(launch, python);
    out->version_source = out->version ? "patchlevel.h" : "file name";
    if (!out->version)
        out->version = text_slice(python->edition, strspn(python->edition, DIGITS "."));
}

static void add_sites(const char *prefix, const char *edition, text_array *out)
{
    static const char *const libraries[] = {"lib", "lib64"};
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        *array_push(out) =
            text_format("%s/%s/python%s/site-packages", prefix, libraries[i], edition);
}

static void add_installed(const struct launch *launch, const struct installation *python,
                          bool with_user, text_array *out)
{
    if (python->environment)
        add_sites(python->environment, python->edition, out);
    if (python->environment && !strstr(python->settings, "include-system-site-packages = true"))
        return;
    const char *base = launch_variable(launch, "PYTHONUSERBASE");
    const char *home = launch_variable(launch, "HOME");
    if (with_user && (base || home))
        *array_push(out) = text_format("%s%s/lib/python%s/site-packages", base ? base : home,
                                       base ? "" : "/.local", python->edition);
    if (text_equal(python->prefix, "/usr")) {
        add_sites("/usr/local", python->edition, out);
        *array_push(out) = text_format("/usr/local/lib/python%s/dist-packages", python->edition);
        *array_push(out) = text_copy("/usr/lib/python3/dist-packages");
    }
    add_sites(python->prefix, python->edition, out);
}

static void find_search_path(const struct launch *launch, const struct installation *python,
                             const char *letters, struct python_start *out)
{
    bool reads_variables = !strpbrk(letters, "IE");
    if (!strpbrk(letters, "IP")) {
        AUTO_FREE char *script = out->script ? launch_path(launch, out->script) : NULL;
        *array_push(&out->search_path) =
            script ? file_directory(script) : text_copy(launch->directory);
    }
    AUTO_TEXTS text_array given = {0};
    if (reads_variables && launch_variable(launch, "PYTHONPATH"))
        text_split(launch_variable(launch, "PYTHONPATH"), ':', &given);
    array_each (folder, &given)
        *array_push(&out->search_path) = launch_path(launch, *folder);
    bool without_user =
        strpbrk(letters, "Is") || (reads_variables && launch_variable(launch, "PYTHONNOUSERSITE"));
    bool is_elsewhere = reads_variables && launch_variable(launch, "PYTHONHOME");
    if (!strchr(letters, 'S') && !is_elsewhere)
        add_installed(launch, python, !without_user, &out->search_path);
}

void python_start_read(const struct launch *launch, struct python_start *out)
{
    *out = (struct python_start){0};
    AUTO_BUFFER struct buffer letters = {0};
    parse_words(&launch->words, &letters, out);
    struct installation python = {0};
    find_installation(launch, &python);
    find_version(launch, &python, out);
    find_search_path(launch, &python, buffer_text(&letters), out);
    free(python.prefix);
    free(python.edition);
    free(python.environment);
    free(python.settings);
}

void python_start_deinit(struct python_start *start)
{
    free(start->version);
    text_array_free(&start->search_path);
}
