/* Accounts for device memory, by physical id. AscendCL, HCCL and DCMI all read this one ledger. */
#pragma once
#include "driver/support.h"

/* What the system leaves to applications. */
uint64_t sim_memory_total(void);
uint64_t sim_memory_free(int device);
uint64_t sim_memory_held_by_us(int device);
bool sim_memory_take(int device, uint64_t bytes);
void sim_memory_give_back(int device, uint64_t bytes);
