/* The conda or Debian package that a recorded program came from. Their lists take too long to
 * search while a job runs, so they are read here, and only if the same file is still in place. */
#pragma once

#include "writer/json.h"

/* For an entry of a summary's "software": sets "package", "version" and "version_source", if an
 * owner is found. */
void package_owner_find(json_t *software);
