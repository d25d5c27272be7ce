/* z = x + y over `count` floats, for the simulator. Each block adds its own share, as an Ascend C kernel would. */
#include "host_kernel.h"

HOST_KERNEL(add) {
  const float *x = KERNEL_ARGUMENT(float *, 0);
  const float *y = KERNEL_ARGUMENT(float *, 1);
  float *z = KERNEL_ARGUMENT(float *, 2);
  uint64_t count = KERNEL_ARGUMENT(uint32_t, 3);

  uint64_t first = count * call->block / call->block_count;
  uint64_t end = count * (call->block + 1) / call->block_count;
  for (uint64_t index = first; index < end; index++) z[index] = x[index] + y[index];
}
