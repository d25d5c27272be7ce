#include "host_kernel.h"

HOST_KERNEL(number_blocks) { KERNEL_ARGUMENT(uint32_t *, 0)[call->block] = KERNEL_ARGUMENT(uint32_t, 1) + call->block; }

HOST_KERNEL_FOR_KEY(7) { KERNEL_ARGUMENT(uint32_t *, 0)[0] = call->block_count; }

HOST_KERNEL(overrun) { KERNEL_ARGUMENT(char *, 0)[KERNEL_ARGUMENT(uint32_t, 1) * call->block] = 1; }

HOST_KERNEL(spin) {
  while (call->block == 0) continue;
}
