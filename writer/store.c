#include "writer/store.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/map.h"
#include "proc/base/private.h"
#include "proc/base/text.h"
#include "writer/recording.h"

char *store_directory(const char *option)
{
    const char *chosen = option ? option : getenv("RUNPROF_STORE");
    return chosen && *chosen ? text_copy(chosen)
                             : private_directory("XDG_STATE_HOME", ".local/state");
}

struct short_text store_new_id(void)
{
    /* The kernel hands every program 16 random bytes, even where getrandom is refused. */
    struct {
        unsigned char random[16];
        double now;
        long pid;
    } seed = {.now = clock_now(), .pid = getpid()};
    memcpy(seed.random, (const void *)getauxval(AT_RANDOM), sizeof seed.random);
    return short_text_format("%016" PRIx64, hash_bytes(&seed, sizeof seed));
}

char *store_path(const char *directory, const char *id)
{
    return text_format("%s/%s.h5", directory, id);
}

struct error *store_check_replaceable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT ? NULL : error_errno("cannot write %s", path);
    if (S_ISREG(status.st_mode) && (!status.st_size || recording_recognise(path)))
        return NULL;
    return error_format("%s exists and is not a recording, so it is left alone", path);
}
