#include "sampler/repeat/mpi_restart.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "sampler/info/variables.h"

/* A program names the functions that it imports near its start. */
enum { HEAD_BYTES = 1 << 20 };

bool mpi_starts_once(const struct rank_info *rank_info)
{
    if (!rank_info->launcher || !variable_text(rank_info->launcher->starts_mpi_once))
        return false;
    /* It is PMIx's store in shared memory that forgets a rank; this one does not. */
    const char *store = variable_text("PMIX_MCA_gds");
    return variable_text("PMI_FD") || !store || !text_equal(store, "hash");
}

static bool holds(const char *bytes, size_t length, const char *text)
{
    return memmem(bytes, length, text, strlen(text));
}

static bool shows_mpi(const char *bytes, size_t length)
{
    if (length >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0)
        return holds(bytes, length, "MPI_Init") || holds(bytes, length, "mpi_init_");
    return holds(bytes, length, "from mpi4py import MPI");
}

static bool is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool file_shows_mpi(const char *path)
{
    AUTO_CLOSE int file = is_regular(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    AUTO_FREE char *head = allocate(HEAD_BYTES, 1);
    ssize_t length = read(file, head, HEAD_BYTES);
    return length > 0 && shows_mpi(head, (size_t)length);
}

static bool program_shows_mpi(const char *name)
{
    AUTO_TEXTS text_array folders = {0};
    if (!strchr(name, '/') && variable_text("PATH"))
        text_split(variable_text("PATH"), ':', &folders);
    array_each (folder, &folders) {
        AUTO_FREE char *path = text_format("%s/%s", *folder, name);
        if (access(path, X_OK) == 0)
            return file_shows_mpi(path);
    }
    return false;
}

bool mpi_is_used_by(char *const *command)
{
    for (char *const *word = command; *word; word++)
        if (shows_mpi(*word, strlen(*word)) || file_shows_mpi(*word))
            return true;
    return program_shows_mpi(command[0]);
}

struct error *mpi_restart_error(const struct rank_info *rank_info)
{
    return error_format(
        "%s lets a rank start MPI only once, so repeat the launch instead: for i in "
        "1 2 3; do %s runprof COMMAND; done",
        rank_info->launcher->name, rank_info->launcher->is_srun ? "srun" : "mpirun");
}
