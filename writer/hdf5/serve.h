/* The worker's side of reading: the only calls of the HDF5 library on a file that may be damaged.
 * Private to this folder. */
#pragma once

#include "writer/hdf5/protocol.h"

/* A `worker_service`. The file stays open until another is asked for. */
void serve_request(int socket, const struct read_request *request);
