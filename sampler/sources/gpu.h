/* NVIDIA's GPUs, from when a process of the job maps their driver. sampler/gpu/ has the parts. */
#pragma once

#include "sampler/sources/source.h"

extern const struct source gpu_source;
