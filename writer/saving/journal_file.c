#include "writer/saving/journal_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/private.h"
#include "proc/base/text.h"
#include "writer/store.h"

static int create_new(const char *path)
{
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

/* Creates the journal for the recording at `path`, and gives its name even after a failure. */
static int create_beside(const char *path, const char *id, char **journal_path)
{
    *journal_path = text_format("%s" JOURNAL_SUFFIX, path);
    int descriptor = create_new(*journal_path);
    if (descriptor >= 0 || errno != EEXIST)
        return descriptor;
    /* Another run's, live or killed: it is not ours to remove. */
    free(*journal_path);
    *journal_path = text_format("%s.%.*s" JOURNAL_SUFFIX, path, SHORT_ID_LENGTH, id);
    return create_new(*journal_path);
}

/* The description says where the file is to go, for `recover`. */
static struct error *note_destination(const char *path, json_t *description)
{
    AUTO_FREE char *directory = file_directory(path), *whole = realpath(directory, NULL);
    if (!whole || access(whole, W_OK) != 0)
        return error_errno("cannot write %s", path);
    AUTO_FREE char *destination = text_format("%s/%s", whole, text_basename(path));
    json_set_text(description, "destination", destination);
    return NULL;
}

static struct error *start(struct journal_file *file, const char *path,
                           const char *journal_directory, json_t *description)
{
    AUTO_FREE char *distant = NULL, *journal_path = NULL;
    if (journal_directory) {
        TRY(note_destination(path, description));
        TRY(file_make_directories(journal_directory));
        distant = store_path(journal_directory, file->id);
    }
    file->descriptor = create_beside(distant ? distant : path, file->id, &journal_path);
    if (file->descriptor < 0)
        return error_errno("cannot write %s", distant ? journal_path : path);
    file->path = text_copy(path);
    file->journal_path = text_copy(journal_path);
    file->place = distant ? JOURNAL_DISTANT : JOURNAL_AT_HOME;
    return NULL;
}

static struct error *start_in_store(struct journal_file *file, const char *store,
                                    const char *journal_directory, json_t *description)
{
    if (!store)
        return error_format("there is no store, since HOME is not set");
    TRY(file_make_directories(store));
    AUTO_FREE char *path = store_path(store, file->id);
    TRY(start(file, path, journal_directory, description));
    file->store = text_copy(store);
    return NULL;
}

static void start_in_default_store(struct journal_file *file, const struct destination *destination,
                                   json_t *description)
{
    AUTO_FREE char *store = store_directory(NULL), *fallback = NULL;
    AUTO_ERROR struct error *error =
        start_in_store(file, store, destination->journal_directory, description);
    file->in_default_store = !error;
    if (!error)
        return;
    AUTO_ERROR struct error *second = private_temporary(&fallback);
    if (!second)
        second = start_in_store(file, fallback, NULL, description);
    if (destination->quiet)
        return;
    if (second)
        error_report(error_format("warning: %s; nothing is recorded", error->message));
    else
        error_report(error_format("warning: %s; recording to %s", error->message, file->path));
}

struct error *journal_file_create(struct journal_file *file, const struct destination *destination,
                                  json_t *description)
{
    *file =
        (struct journal_file){.descriptor = -1, .id = text_copy(json_text_at(description, "id"))};
    if (destination->none)
        return NULL;
    if (destination->file) {
        TRY(store_check_replaceable(destination->file));
        claim_note(&file->claim, destination->file);
        /* Write through a link, rather than replace it. */
        AUTO_FREE char *target = realpath(destination->file, NULL);
        return start(file, target ? target : destination->file, destination->journal_directory,
                     description);
    }
    if (destination->store)
        return start_in_store(file, destination->store, destination->journal_directory,
                              description);
    start_in_default_store(file, destination, description);
    return NULL;
}

bool journal_file_was_removed(const struct journal_file *file)
{
    struct stat status;
    return fstat(file->descriptor, &status) == 0 && status.st_nlink == 0;
}

static bool copy_contents(int from, int to)
{
    off_t done = 0;
    ssize_t count;
    do
        count = sendfile(to, from, &done, 1 << 30);
    while (count > 0);
    return count == 0;
}

/* Gives the journal's former path, allocated. */
static struct error *move_beside(struct journal_file *file, const char *path, const void *rest,
                                 size_t length, char **former)
{
    AUTO_FREE char *journal_path = NULL;
    AUTO_CLOSE int copy = create_beside(path, file->id, &journal_path);
    if (copy < 0)
        return error_errno("cannot create %s", journal_path);
    if (!copy_contents(file->descriptor, copy) || !file_write_all(copy, rest, length) ||
        !file_check_written(copy) || dup3(copy, file->descriptor, O_CLOEXEC) < 0) {
        struct error *error = error_errno("cannot write %s", journal_path);
        unlink(journal_path);
        return error;
    }
    *former = file->journal_path;
    file->journal_path = text_copy(journal_path);
    return NULL;
}

struct error *journal_file_move_home(struct journal_file *file, const void *rest, size_t length)
{
    /* A directory that the user named may be the job's, which may be about to make it itself. */
    if (file->in_default_store)
        TRY(file_make_directories(file->store));
    bool was_removed = journal_file_was_removed(file);
    AUTO_FREE char *former = NULL;
    TRY(move_beside(file, file->path, rest, length, &former));
    if (!was_removed)
        unlink(former);
    file->place = JOURNAL_AT_HOME;
    return NULL;
}

struct error *journal_file_take_refuge(struct journal_file *file, const void *rest, size_t length)
{
    AUTO_FREE char *directory = NULL, *former = NULL;
    TRY(private_temporary(&directory));
    AUTO_FREE char *path = store_path(directory, file->id);
    bool was_removed = journal_file_was_removed(file);
    TRY(move_beside(file, path, rest, length, &former));
    /* A node's temporary files may not outlast the job, so the first part stays for now. */
    if (!was_removed)
        text_replace(&file->left_behind, former);
    file->place = JOURNAL_IN_REFUGE;
    return NULL;
}

void journal_file_delete(const struct journal_file *file)
{
    if (file->journal_path && !journal_file_was_removed(file))
        unlink(file->journal_path);
    if (file->left_behind)
        unlink(file->left_behind);
}

void journal_file_deinit(struct journal_file *file)
{
    descriptor_close(&file->descriptor);
    free(file->id);
    free(file->path);
    free(file->journal_path);
    free(file->store);
    free(file->left_behind);
    *file = (struct journal_file){.descriptor = -1};
}
