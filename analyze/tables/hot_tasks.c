#include "analyze/tables/hot_tasks.h"

#include "analyze/model/frames.h"
#include "analyze/tables/hot_table.h"
#include "proc/task_frame.h"
#include "writer/reduce/own_places.h"

struct task_cost {
    const struct frame *marker; /* of a task, or of time with no stack; NULL for all else */
    double seconds, suspended_s;
    /* The line with most of its time, or else where it was suspended longest. */
    const struct frame *place;
    double place_s, place_suspended_s;
};

struct task_costs {
    ARRAY(struct task_cost) tasks;
    struct map positions; /* plus one */
    ARRAY(struct task_cost) places;
    struct map place_positions; /* by task and line; plus one */
};

/* The marker of the innermost task, or the remark that is the whole stack, or NULL. */
static const struct frame *marker_of(const frame_path *path)
{
    array_each (frame, path)
        if (frame_is_task(*frame))
            return *frame;
    return path->count == 1 && path->items[0]->kind == FRAME_MARKER ? path->items[0] : NULL;
}

/* Leaves the frames of the task, and of those that await it. */
static void drop_runner(frame_path *path)
{
    while (path->count && !frame_is_task(*array_last(path)))
        path->count--;
}

/* The innermost line of the user's, or else of Python. In dask that would be one of its
 * wrappers, which says less than the task's name. */
static const struct frame *line_of(const frame_path *path, const struct frame *marker)
{
    array_each (frame, path)
        if ((*frame)->is_own && (*frame)->line > 0)
            return *frame;
    if (!marker || text_equal(marker->module, "dask"))
        return NULL;
    array_each (frame, path)
        if ((*frame)->kind == FRAME_PYTHON)
            return *frame;
    return NULL;
}

static void add_place(struct task_costs *costs, struct task_cost *task, const struct frame *line,
                      double seconds, double suspended_s)
{
    uint64_t key = frame_key(line, RANK_LINE) + (uint64_t)(task - costs->tasks.items);
    if (!map_number(&costs->place_positions, key)) {
        array_extend(&costs->places, costs->places.count + 1);
        map_set_number(&costs->place_positions, key, costs->places.count);
    }
    struct task_cost *sum = &costs->places.items[map_number(&costs->place_positions, key) - 1];
    sum->seconds += seconds;
    sum->suspended_s += suspended_s;
    if (sum->seconds > task->place_s ||
        (task->place_s == 0 && sum->suspended_s > task->place_suspended_s)) {
        task->place = line;
        task->place_s = sum->seconds;
        task->place_suspended_s = sum->suspended_s;
    }
}

static void add_stack(struct task_costs *costs, frame_path *path, double seconds,
                      double suspended_s)
{
    const struct frame *marker = marker_of(path);
    drop_runner(path);
    const struct frame *line = line_of(path, marker);
    uint64_t key = marker ? frame_key(marker, RANK_FUNCTION) : 0;
    if (!map_number(&costs->positions, key)) {
        array_push(&costs->tasks)->marker = marker;
        map_set_number(&costs->positions, key, costs->tasks.count);
    }
    struct task_cost *task = &costs->tasks.items[map_number(&costs->positions, key) - 1];
    task->seconds += seconds;
    task->suspended_s += suspended_s;
    if (line)
        add_place(costs, task, line, seconds, suspended_s);
}

static int by_time(const void *left, const void *right)
{
    const struct task_cost *a = left, *b = right;
    int order = COMPARE(b->seconds, a->seconds);
    return order ? order : COMPARE(b->suspended_s, a->suspended_s);
}

static void find_costs(const struct weights *weights, struct task_costs *out)
{
    frame_path path = {0};
    for (size_t stack = 0; stack < weights->seconds.count; stack++) {
        double seconds = weights->seconds.items[stack];
        double suspended_s =
            stack < weights->suspended_s.count ? weights->suspended_s.items[stack] : 0;
        if (!(seconds > 0 || suspended_s > 0))
            continue;
        profile_path(&weights->profile, (long)stack, false, &path);
        add_stack(out, &path, seconds, suspended_s);
    }
    array_sort(&out->tasks, by_time);
    array_free(&path);
    array_free(&out->places);
    map_deinit(&out->positions);
    map_deinit(&out->place_positions);
}

static void set_row(json_t *row, const struct task_cost *task, const struct weights *weights)
{
    bool is_task = task->marker && frame_is_task(task->marker);
    AUTO_FREE char *name =
        is_task ? task_frame_name(task->marker->function)
                : text_copy(task->marker ? task->marker->function : "[not in a task]");
    AUTO_FREE char *place = task->place ? frame_caption(task->place) : NULL;
    json_set_text(row, "function", name);
    json_set_text(row, "module", is_task ? task->marker->module : "");
    json_set_text(row, "language", is_task ? "python" : "none");
    hot_set_time(row, "self", task->seconds, weights->total_s);
    hot_set_time(row, "total", task->seconds, weights->total_s);
    if (weights->clock != CLOCK_WAKEUPS)
        json_set_number(row, "suspended_s", task->suspended_s > 0 ? task->suspended_s : NAN);
    json_set_text(row, "where", place);
}

void hot_tasks_add(const struct weights *weights, size_t shown, struct answer *answer)
{
    struct task_costs costs = {0};
    find_costs(weights, &costs);
    bool has_tasks = false, has_suspended = false;
    array_each (task, &costs.tasks) {
        has_tasks |= task->marker && frame_is_task(task->marker);
        has_suspended |= task->suspended_s > 0;
    }
    const struct answer_column columns[] = {
        {"self_percent", "SELF", CELL_NUMBER, UNIT_PERCENT},
        {"self_s", "TIME", CELL_NUMBER, UNIT_SECONDS},
        {"suspended_s", has_suspended ? "SUSPENDED" : NULL, CELL_NUMBER, UNIT_SECONDS},
        {"function", "TASK", CELL_TEXT},
        {"where", "MOSTLY AT", CELL_TEXT},
        {"total_s"},
        {"total_percent"},
        {"module"},
        {"language"},
    };
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->shown = shown;
    array_each (task, &costs.tasks)
        set_row(json_add_object(table->rows), task, weights);
    array_free(&costs.tasks);
    if (has_suspended)
        answer_paragraph(answer,
                         "TIME divides an event loop's wait among the tasks that hold it up. "
                         "SUSPENDED counts that wait in full for every task, so it may add up to "
                         "more than the run.");
    else if (!has_tasks && weights->total_s > 0)
        answer_paragraph(answer,
                         "No sample fell in a task of dask or of asyncio's own event loop.");
}
