/* The release. The Makefile and the packaging recipes read it from here. */
#pragma once

#define RUNPROF_VERSION "0.1.0"
