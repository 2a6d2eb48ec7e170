/* speedscope's own format, with one sampled profile. */
#include "analyze/export/export.h"
#include "analyze/model/call_tree.h"
#include "proc/base/version.h"

struct error *export_speedscope(struct run *run, const struct request *request,
                                struct answer *answer)
{
    struct buffer *out = &answer->file;
    AUTO_WEIGHTS struct weights weights;
    TRY(export_weights(run, request, answer, &weights));
    AUTO_JSON json_t *file =
        json_pack("{s:s,s:s}", "$schema", "https://www.speedscope.app/file-format-schema.json",
                  "exporter", "runprof " RUNPROF_VERSION);
    json_t *frames = json_list(json_section(file, "shared"), "frames"),
           *profile = json_add_object(json_list(file, "profiles"));
    json_t *samples = json_list(profile, "samples"), *seconds = json_list(profile, "weights");
    json_set_text(file, "name", json_text_at(run->summary, "name"));
    json_set_text(profile, "type", "sampled");
    json_set_text(profile, "name", clock_names[weights.clock]);
    json_set_text(profile, "unit", "seconds");
    json_set_number(profile, "startValue", 0);
    json_set_number(profile, "endValue", weights.total_s);

    merged_stacks stacks = {0};
    frame_path path = {0};
    struct map index = {0};
    call_tree_stacks(&weights, request->interpreter, 0, &stacks);
    array_each (merged, &stacks) {
        json_t *sample = json_array();
        profile_path(&weights.profile, merged->stack, request->interpreter, &path);
        for (size_t depth = path.count; depth-- > 0;) {
            const struct frame *frame = path.items[depth];
            uint64_t key = frame_key(frame, RANK_FUNCTION);
            if (!map_number(&index, key)) {
                json_t *entry = json_add_object(frames);
                json_set_text(entry, "name", frame->function);
                json_set_text(entry, "file",
                              frame->kind == FRAME_PYTHON ? frame->file : frame->module);
                if (frame->first_line > 0)
                    json_set_number(entry, "line", frame->first_line);
                map_set_number(&index, key, json_array_size(frames));
            }
            json_array_append_new(sample, json_integer((json_int_t)map_number(&index, key) - 1));
        }
        json_array_append_new(samples, sample);
        json_array_append_new(seconds, json_from_number(merged->seconds));
    }
    array_free(&stacks);
    array_free(&path);
    map_deinit(&index);
    export_json(out, file);
    return NULL;
}
