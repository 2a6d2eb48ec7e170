#include "writer/hdf5/seal.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "proc/base/file.h"

#define SEAL_MAGIC "RUNPROF SEAL"

struct seal {
    uint64_t length;
    uint32_t checksum;
    char magic[sizeof SEAL_MAGIC - 1];
};

static bool checksum(int descriptor, uint64_t length, uint32_t *out)
{
    unsigned char block[1 << 15];
    uLong sum = 0;
    for (uint64_t done = 0; done < length;) {
        ssize_t count =
            pread(descriptor, block, length - done < sizeof block ? length - done : sizeof block,
                  (off_t)done);
        if (count <= 0)
            return false;
        sum = crc32(sum, block, (uInt)count);
        done += (uint64_t)count;
    }
    *out = (uint32_t)sum;
    return true;
}

struct error *seal_append(const char *path)
{
    AUTO_CLOSE int descriptor = open(path, O_RDWR | O_APPEND | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return error_errno("cannot write the recording");
    struct seal seal = {.length = (uint64_t)status.st_size};
    memcpy(seal.magic, SEAL_MAGIC, sizeof seal.magic);
    if (!checksum(descriptor, seal.length, &seal.checksum) ||
        !file_write_all(descriptor, &seal, sizeof seal))
        return error_errno("cannot write the recording");
    return NULL;
}

static bool read_seal(int descriptor, struct seal *seal, off_t *offset)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return false;
    *offset = status.st_size - (off_t)sizeof *seal;
    return *offset > 0 && pread(descriptor, seal, sizeof *seal, *offset) == sizeof *seal &&
           memcmp(seal->magic, SEAL_MAGIC, sizeof seal->magic) == 0;
}

bool seal_present(int descriptor)
{
    struct seal seal;
    off_t offset;
    return read_seal(descriptor, &seal, &offset);
}

bool seal_intact(int descriptor)
{
    struct seal seal;
    off_t offset;
    uint32_t sum;
    if (!read_seal(descriptor, &seal, &offset))
        return true;
    return seal.length == (uint64_t)offset && checksum(descriptor, seal.length, &sum) &&
           sum == seal.checksum;
}
