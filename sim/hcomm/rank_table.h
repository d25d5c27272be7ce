/* As much of a rank table as the simulator needs: how many ranks it has, and which device each must be on. */
#pragma once
#include "hcomm/communicator.h"

typedef struct {
  uint32_t ranks;
  int devices[MAX_RANKS]; /* physical ids, by rank */
  uint64_t digest;        /* of the whole text, which must be the same on all ranks */
} RankTable;

int sim_read_rank_table(const char *path, RankTable *table);
