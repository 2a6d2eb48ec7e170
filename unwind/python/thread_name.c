/* Such a thread's outermost frame is Thread._bootstrap, so its name is `self._name` there. */
#include "unwind/python/thread_name.h"

#include "unwind/python/objects.h"

const char *python_thread_name(struct python_reader *reader, const struct python *python,
                               struct python_thread *thread)
{
    uint64_t frame = python_outermost_frame(reader, python, thread);
    if (!frame)
        return NULL;
    uint64_t code = python_reference(reader, frame + python->layout.at[PYTHON_FRAME_CODE]);
    if (!python_text_equals(reader, python_follow(reader, code, PYTHON_CODE_NAME), "_bootstrap"))
        return NULL;
    uint64_t name = python_attribute(reader, python_local(reader, frame, 0), "_name");
    char *text = (char *)reader->stack;
    return python_copy_text(reader, name, text) ? text : NULL;
}
