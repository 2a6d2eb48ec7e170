/* Asks runprof-analyze for the costliest finding about a finished recording. */
#pragma once

/* Its message, allocated. NULL if there is none, or if no answer comes within a few seconds. */
char *first_finding(const char *recording);
