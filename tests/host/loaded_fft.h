/* For hosts that load the library themselves. */
#pragma once

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "sheaf.h"

enum { kBatch = 4000, kLength = 64 };

#define FUNCTION(name) ((__typeof__(&(name)))dlsym(library, #name))

static float data[kBatch][kLength][2];

static inline int transforms(void* library, int threads) {
  const int64_t shape[] = {kBatch, kLength};
  const sheaf_fft_desc desc = {.struct_size = sizeof desc,
                               .flags = SHEAF_IN_PLACE,
                               .kind = SHEAF_FFT_FORWARD,
                               .precision = SHEAF_F32,
                               .rank = 2,
                               .axis_count = 1,
                               .shape = shape};
  sheaf_handle* handle = NULL;
  sheaf_plan* plan = NULL;
  memset(data, 0, sizeof data);
  data[kBatch - 1][0][0] = 1;
  const int done = FUNCTION(sheaf_handle_create)(SHEAF_BACKEND_CPU, 0, &handle) == SHEAF_OK &&
                   FUNCTION(sheaf_handle_set_threads)(handle, threads) == SHEAF_OK &&
                   FUNCTION(sheaf_fft_plan_create)(handle, &desc, &plan) == SHEAF_OK &&
                   FUNCTION(sheaf_fft_execute)(plan, data, data, NULL) == SHEAF_OK;
  if (!done) fprintf(stderr, "%s\n", FUNCTION(sheaf_last_error)());
  FUNCTION(sheaf_plan_destroy)(plan);
  FUNCTION(sheaf_handle_destroy)(handle);
  return done && data[kBatch - 1][kLength - 1][0] == 1;
}

static inline int thread_count(void) {
  FILE* status = fopen("/proc/self/status", "r");
  char line[256];
  int count = -1;
  while (fgets(line, sizeof line, status) != NULL && sscanf(line, "Threads: %d", &count) != 1) continue;
  fclose(status);
  return count;
}
