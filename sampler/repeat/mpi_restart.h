/* Most launchers let each rank start MPI once, so an MPI program cannot be repeated inside them. */
#pragma once

#include "sampler/info/rank_info.h"

bool mpi_starts_once(const struct rank_info *rank_info);
/* Whether the command's words, or the files that they name, show that it starts MPI. It may do so
 * without showing it. */
bool mpi_is_used_by(char *const *command);
/* Says so, and what to do instead. */
struct error *mpi_restart_error(const struct rank_info *rank_info);
