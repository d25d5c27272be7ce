#include "runtime/host_memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_SHARE = 8 };

#define CGROUP "/sys/fs/cgroup/"

static const struct {
  const char *limit, *usage, *statistics, *reclaimable;
} cgroup_versions[] = {
    {CGROUP "memory.max", CGROUP "memory.current", CGROUP "memory.stat", "inactive_file "},
    {CGROUP "memory/memory.limit_in_bytes", CGROUP "memory/memory.usage_in_bytes", CGROUP "memory/memory.stat",
     "total_inactive_file "},
};

/* The number after `label` at the start of a line, or 0. */
static double number_in(const char *path, const char *label) {
  FILE *file = fopen(path, "re");
  if (file == NULL) return 0;
  char line[MESSAGE_BYTES];
  double number = 0;
  while (number == 0 && fgets(line, sizeof line, file) != NULL) {
    if (strncmp(line, label, strlen(label)) == 0) number = strtod(line + strlen(label), NULL);
  }
  fclose(file);
  return number;
}

static bool fits(double bytes, double available, double total) {
  return total == 0 || available - bytes >= total / KEPT_SHARE;
}

bool sim_host_can_spare(uint64_t bytes) {
  for (size_t version = 0; version < COUNT_OF(cgroup_versions); version++) {
    double limit = number_in(cgroup_versions[version].limit, "");
    double used = number_in(cgroup_versions[version].usage, "") -
                  number_in(cgroup_versions[version].statistics, cgroup_versions[version].reclaimable);
    if (!fits(bytes, limit - used, limit)) return false;
  }
  return fits(bytes, KIB * number_in("/proc/meminfo", "MemAvailable:"), KIB * number_in("/proc/meminfo", "MemTotal:"));
}
