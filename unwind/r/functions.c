#include "unwind/r/functions.h"

#include <string.h>

enum { NESTING_LIMIT = 64, SEARCH_READS = 4096, SHOWN_FORMALS = 4, SHOWN_CLASSES = 4 };

/* A namespace is enclosed by an environment named imports:PACKAGE, and that by base's namespace.
 * Code that is under neither that nor the global environment is the user's only if it has a file.
 */
static void find_package(struct r_heap *heap, uint64_t environment, bool has_file,
                         char out[R_NAME_BYTES])
{
    static const char prefix[] = "imports:";
    const uint64_t *known = heap->constants;
    struct r_node inner = {0};
    for (int i = 0; environment != known[R_BASE_NAMESPACE]; i++) {
        if (environment == known[R_GLOBAL_ENVIRONMENT])
            return;
        bool is_base = environment == known[R_BASE_ENVIRONMENT];
        inner = r_read_node(heap, environment);
        if (is_base || i == NESTING_LIMIT || r_type_of(&inner) != R_ENVIRONMENT) {
            if (!has_file)
                r_text_append(out, R_NAME_BYTES, is_base ? "base" : "<no package>");
            return;
        }
        environment = inner.environment.enclosure;
    }
    char name[R_NAME_BYTES] = "";
    r_append(heap, r_attribute(heap, &inner, "name"), name, sizeof name);
    bool is_imports = r_text_length(name) >= sizeof prefix && name[sizeof prefix - 2] == ':';
    r_text_append(out, R_NAME_BYTES, is_imports ? name + sizeof prefix - 1 : "base");
}

/* As R's help pages name a method: generic,Class,Class. */
static bool name_s4_method(struct r_heap *heap, const struct r_node *closure,
                           char out[R_NAME_BYTES])
{
    uint64_t signature = r_is_s4(closure) ? r_attribute(heap, closure, "defined") : 0, class_name;
    if (!signature || !r_append(heap, r_attribute(heap, closure, "generic"), out, R_NAME_BYTES))
        return false;
    for (size_t i = 0; i < SHOWN_CLASSES && r_items(heap, signature, R_STRINGS, i, 1, &class_name);
         i++) {
        r_text_append(out, R_NAME_BYTES, ",");
        r_append(heap, class_name, out, R_NAME_BYTES);
    }
    return true;
}

/* Takes f, package::f and object$f. */
static void name_as_called(struct r_heap *heap, uint64_t callee, char out[R_NAME_BYTES])
{
    struct r_node node = r_read_node(heap, callee), accessor, left, right;
    if (r_type_of(&node) == R_SYMBOL)
        r_append(heap, callee, out, R_NAME_BYTES);
    if (r_type_of(&node) != R_CALL || !r_next_cell(heap, &callee, &accessor) ||
        !r_next_cell(heap, &callee, &left) || !r_next_cell(heap, &callee, &right))
        return;
    char text[R_NAME_BYTES] = "";
    r_append(heap, accessor.pair.value, text, sizeof text);
    if (r_text_equal(text, "::") || r_text_equal(text, ":::") || r_text_equal(text, "$"))
        r_append(heap, right.pair.value, out, R_NAME_BYTES);
}

/* What lapply, Map, do.call, purrr and their like call the function that they are given. */
static bool is_parameter_name(const char *name)
{
    static const char *const names[] = {"", "FUN", "f", ".f", "fn", "fun", ".fun", "func", "what"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (r_text_equal(name, names[i]))
            return true;
    return false;
}

struct variable_search {
    uint64_t closure;
    bool is_lazy; /* a package's variables are promises to load the value */
    const char *as_called;
    char *name;
};

/* Of several names, it takes the one in the call, unless that says less than another. */
static bool note_variable(struct r_heap *heap, const struct r_node *cell, void *context)
{
    struct variable_search *search = context;
    uint64_t value = cell->pair.value;
    if (search->is_lazy && value != search->closure) {
        struct r_node promise = r_read_node(heap, value);
        value = r_type_of(&promise) == R_PROMISE ? promise.promise.value : 0;
    }
    char name[R_NAME_BYTES] = "";
    if (value != search->closure || !r_append(heap, cell->pair.tag, name, sizeof name))
        return false;
    bool is_as_called = r_text_equal(name, search->as_called), says_more = !is_parameter_name(name);
    if (is_parameter_name(search->name) ? says_more || !*search->name : is_as_called && says_more)
        memcpy(search->name, name, sizeof name);
    return says_more && (is_as_called || is_parameter_name(search->as_called));
}

/* A search that is cut short finds no name, but leaves the other reads to the rest of the stack. */
static void search_variables(struct r_heap *heap, uint64_t environment,
                             struct variable_search *search)
{
    size_t kept = heap->reads_left > SEARCH_READS ? heap->reads_left - SEARCH_READS : 0;
    heap->reads_left -= kept;
    r_find_binding(heap, environment, note_variable, search);
    heap->reads_left += kept;
}

/* As its author began it: function(i, j). */
static void name_by_formals(struct r_heap *heap, uint64_t formals, char out[R_NAME_BYTES])
{
    struct r_node cell;
    r_text_append(out, R_NAME_BYTES, "function(");
    for (int i = 0; i <= SHOWN_FORMALS && r_next_cell(heap, &formals, &cell); i++) {
        r_text_append(out, R_NAME_BYTES, i ? ", " : "");
        if (i == SHOWN_FORMALS)
            r_text_append(out, R_NAME_BYTES, "...");
        else
            r_append(heap, cell.pair.tag, out, R_NAME_BYTES);
    }
    r_text_append(out, R_NAME_BYTES, ")");
}

static void find_name(struct r_heap *heap, const struct r_node *closure, uint64_t address,
                      uint64_t callee, struct r_function *out)
{
    if (name_s4_method(heap, closure, out->name))
        return;
    char as_called[R_NAME_BYTES] = "";
    name_as_called(heap, callee, as_called);
    /* A package has thousands of variables, so they are searched only if the call says nothing. */
    struct variable_search search = {address, *out->package, as_called, out->name};
    if (!*out->package || is_parameter_name(as_called))
        search_variables(heap, closure->closure.environment, &search);
    if (!*out->name && !is_parameter_name(as_called))
        r_text_append(out->name, R_NAME_BYTES, as_called);
    if (!*out->name)
        name_by_formals(heap, closure->closure.formals, out->name);
}

void r_describe(struct r_heap *heap, const struct r_node *closure, uint64_t address,
                uint64_t callee, struct r_function *out)
{
    memset(out, 0, sizeof *out);
    out->span = r_span_of(heap, r_attribute(heap, closure, "srcref"));
    if (out->span.file)
        r_file_name(heap, out->span.file, out->file);
    if (!*out->file)
        out->span = (struct r_span){0};
    find_package(heap, closure->closure.environment, *out->file, out->package);
    find_name(heap, closure, address, callee, out);
}
