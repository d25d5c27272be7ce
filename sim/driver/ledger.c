#include "driver/ledger.h"

#include "driver/faults.h"

static _Atomic uint64_t held_bytes[MAX_DEVICES];

uint64_t sim_memory_total(void) { return sim_machine.memory_bytes - sim_machine.reserved_bytes; }

uint64_t sim_memory_held_by_us(int device) { return held_bytes[device]; }

uint64_t sim_memory_free(int device) {
  uint64_t used = held_bytes[device] + sim_memory_held_by_others(device);
  return sim_memory_total() - LESSER(used, sim_memory_total());
}

bool sim_memory_take(int device, uint64_t bytes) {
  if (bytes > sim_memory_free(device)) return false;
  held_bytes[device] += bytes;
  return true;
}

void sim_memory_give_back(int device, uint64_t bytes) { held_bytes[device] -= bytes; }
