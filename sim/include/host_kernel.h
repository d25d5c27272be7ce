/*
 * A kernel for the ascend-rt simulator, which cannot run Ascend machine code. Build it for the host:
 *
 *     cc -shared -fPIC -I "<ascend-rt>/sim/include" add.c -o add.so
 *
 * and load and launch it as you would a real one. It is called once for each block, in order.
 */
#ifndef ASCEND_RT_HOST_KERNEL_H
#define ASCEND_RT_HOST_KERNEL_H
#include <stdint.h>

typedef struct {
  uint32_t block;
  uint32_t block_count;
  uint32_t argument_count;
  /* The address of each argument's value. A device pointer has been replaced by one that the host can follow. */
  const void *const *arguments;
} HostKernelCall;

#ifdef __cplusplus
#define HOST_KERNEL_LINKAGE extern "C" __attribute__((visibility("default")))
#else
#define HOST_KERNEL_LINKAGE __attribute__((visibility("default")))
#endif

/* Opens the kernel that aclrtBinaryGetFunction finds under `name`. Its body sees `call`. */
#define HOST_KERNEL(name) HOST_KERNEL_LINKAGE void host_kernel_named_##name(const HostKernelCall *call)

/* Opens the kernel that aclrtBinaryGetFunctionByEntry finds under a tiling key, written in decimal. */
#define HOST_KERNEL_FOR_KEY(key) HOST_KERNEL_LINKAGE void host_kernel_keyed_##key(const HostKernelCall *call)

/* The value of an argument: KERNEL_ARGUMENT(float *, 0). */
#define KERNEL_ARGUMENT(Type, index) (*(Type const *)call->arguments[index])

#endif
