/* Kernels built for the host; see include/host_kernel.h. */
#pragma once
#include "include/host_kernel.h"
#include "runtime/tasks.h"

enum { MAX_ARGUMENTS = 128, MAX_ARGUMENT_BYTES = 4 * KIB };

typedef struct {
  void *library;
  const Context *context;
  int queued_launches;
} Binary;

typedef struct {
  void *handle;
  Binary *binary;
  void (*entry)(const HostKernelCall *call);
} Function;

/* Each value starts on a multiple of eight bytes. */
typedef struct {
  uint32_t count, used_bytes;
  uint32_t offsets[MAX_ARGUMENTS], sizes[MAX_ARGUMENTS];
  _Alignas(8) char bytes[MAX_ARGUMENT_BYTES];
} Values;

typedef struct {
  void *handle;
  const Function *function;
  bool is_final;
  Values values;
} Arguments;
