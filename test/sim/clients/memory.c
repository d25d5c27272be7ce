#include <sys/resource.h>

#include "client.h"

SCENARIO("size 0 copies nothing but cannot be allocated, and a copy may not exceed destMax") {
  void *memory;
  char bytes[64] = {0};
  open_device(0);
  OK(aclrtMemcpy(NULL, 0, NULL, 0, H2D));
  IS(aclrtMalloc(&memory, 0, 0), 100000);
  IS(aclrtMemcpy(device_memory(64), 32, bytes, 64, H2D), 107000);
  IS(aclrtMemcpy(device_memory(32), 64, bytes, 64, H2D), 107000);
}

SCENARIO("out of memory gives 207001 and a double free 107000") {
  void *memory;
  open_device(0);
  IS(aclrtMalloc(&memory, free_memory() + 1, 0), 207001);
  IS(aclrtMalloc(&memory, SIZE_MAX, 0), 207001);
  OK(aclrtFree(memory = device_memory(64)));
  IS(aclrtFree(memory), 107000);
  IS(aclrtFree(pinned_memory(64, 0)), 107000);
}

SCENARIO("padding makes an exact huge page cost two, and the system keeps some memory") {
  void *memory;
  open_device(0);
  size_t before = free_memory();
  HOLDS(before < 63000.0 * MIB && before > 60000.0 * MIB);
  device_memory(2 * MIB);
  IS(before - free_memory(), 4 * MIB);
  OK(aclrtMallocAlign32(&memory, 2 * MIB, 0));
  IS(before - free_memory(), 6 * MIB);
  IS((uintptr_t)memory % 64, 0);
}

SCENARIO_WITH("machine=310p", "310P has DDR behind ACL_HBM_MEM, no giant pages and no host registration") {
  size_t free_bytes, total_bytes;
  void *memory;
  open_device(0);
  OK(aclrtGetMemInfo(ACL_DDR_MEM, &free_bytes, &total_bytes));
  IS(free_bytes, free_memory());
  OK(aclrtGetMemInfo(ACL_HBM_MEM_HUGE, &free_bytes, &total_bytes));
  IS(total_bytes, 0);
  IS(aclrtGetMemInfo(18, &free_bytes, &total_bytes), 107016);
  IS(aclrtMalloc(&memory, 64, ACL_MEM_MALLOC_HUGE1G_ONLY), 207000);
  IS(aclrtHostRegister(&memory, 8, 0, &memory), 207000);
}

SCENARIO_WITH("machine=a3", "sixteen devices can be filled without backing their memory") {
  open_device(0);
  for (int device = 0; device < 16; device++) {
    OK(aclrtSetDevice(device));
    size_t bytes = free_memory() - 4 * MIB;
    OK(aclrtMemset((char *)device_memory(bytes) + bytes - 64, 64, 1, 64));
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  HOLDS(usage.ru_maxrss < 400 * KIB);
}

SCENARIO_WITH("machine=950", "touching more memory than the host has is refused before any is taken") {
  open_device(0);
  size_t bytes = (size_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
  void *memory;
  IS(aclrtMallocHost(&memory, bytes), 207001);
  if (bytes + 4 * MIB > free_memory()) return; /* this host could back a whole device */
  IS(aclrtMemset(device_memory(bytes), bytes, 0, bytes), 207001);
  SAYS("cannot back");
}

SCENARIO("new memory is not zeroed, and the host cannot read a device pointer") {
  int ends[2];
  open_device(0);
  void *memory = device_memory(256);
  IS(count_unlike(downloaded(memory, 256), 256, 0), 256);
  OK(pipe(ends));
  IS(write(ends[1], memory, 1), -1);
}

SCENARIO("a queued copy reads its source late, and a blocking copy does not wait for it") {
  aclrtStream stream = open_device(0);
  char *source = pinned_memory(KIB, 1), *target = uploaded(source, KIB);
  memset(source, 2, KIB);
  OK(aclrtMemcpyAsync(target, KIB, source, KIB, H2D, stream));
  memset(source, 3, KIB);
  IS(count_unlike(downloaded(target, KIB), KIB, 1), 0);
  OK(aclrtSynchronizeStream(stream));
  IS(count_unlike(downloaded(target, KIB), KIB, 3), 0);
}

SCENARIO("work that nobody waits for still runs in the end") {
  aclrtStream stream = open_device(0);
  volatile char *flag = pinned_memory(64, 0);
  OK(aclrtMemcpyAsync((void *)flag, 64, uploaded(pinned_memory(64, 7), 64), 64, D2H, stream));
  while (*flag == 0) usleep(10000);
  IS(*flag, 7);
}

SCENARIO("freeing memory that queued work uses fails") {
  aclrtStream stream = open_device(0);
  char *source = pinned_memory(KIB, 1), *target = device_memory(KIB);
  OK(aclrtMemcpyAsync(target, KIB, source, KIB, H2D, stream));
  IS(aclrtFree(target), 107000);
  IS(aclrtFreeHost(source), 107000);
  SAYS("queued work still uses");
  OK(aclrtSynchronizeStream(stream));
  OK(aclrtFree(target));
  OK(aclrtFreeHost(source));
}

SCENARIO("a queued copy of pageable memory drains the stream and blocks") {
  aclrtStream stream = open_device(0);
  char pageable[64] = {0}, *memory = device_memory(64);
  OK(aclrtMemsetAsync(memory, 64, 9, 64, stream));
  OK(aclrtMemcpyAsync(pageable, 64, memory, 64, D2H, stream));
  IS(count_unlike(pageable, 64, 9), 0);
}

SCENARIO_WITH("cann=8.1", "CANN 8.1 takes pageable memory only in the call that promises to") {
  aclrtStream stream = open_device(0);
  char pageable[64] = {0}, *memory = device_memory(64);
  IS(aclrtMemcpyAsync(memory, 64, pageable, 64, H2D, stream), 107000);
  OK(aclrtMemcpyAsyncWithCondition(memory, 64, pageable, 64, H2D, stream));
}

SCENARIO("queued copies refuse host to host, a wrong kind and unaligned device addresses") {
  aclrtStream stream = open_device(0);
  char *host = pinned_memory(256, 0), *memory = device_memory(256);
  IS(aclrtMemcpyAsync(host, 64, host + 64, 64, ACL_MEMCPY_HOST_TO_HOST, stream), 207000);
  IS(aclrtMemcpyAsync(memory, 64, host, 64, D2H, stream), 107000);
  IS(aclrtMemcpyAsync(memory, 64, memory + 96, 64, D2D, stream), 107008);
  OK(aclrtMemcpyAsync(memory + 1, 64, host + 3, 64, H2D, stream));
}

SCENARIO("a blocking copy goes by its addresses, and refuses a freed one") {
  open_device(0);
  char *host = pinned_memory(64, 4), *memory = device_memory(64);
  OK(aclrtMemcpy(memory, 64, host, 64, D2H));
  IS(count_unlike(downloaded(memory, 64), 64, 4), 0);
  OK(aclrtFree(memory));
  IS(aclrtMemcpy(memory, 64, host, 64, H2D), 107000);
}

SCENARIO("a peer copy needs access from both sides and P2P memory") {
  aclrtStream stream = open_device(0);
  void *near = uploaded(pinned_memory(KIB, 5), KIB), *closed;
  OK(aclrtDeviceEnablePeerAccess(1, 0));
  OK(aclrtSetDevice(1));
  void *far = device_memory(KIB);
  OK(aclrtMalloc(&closed, KIB, ACL_MEM_MALLOC_HUGE_FIRST));
  IS(aclrtMemcpy(far, KIB, near, KIB, D2D), 507899);
  OK(aclrtDeviceEnablePeerAccess(0, 0));
  IS(aclrtMemcpy(closed, KIB, near, KIB, D2D), 107000);
  OK(aclrtSetDevice(0));
  OK(aclrtMemcpyAsync(far, KIB, near, KIB, D2D, stream));
  OK(aclrtSynchronizeStream(stream));
  IS(count_unlike(downloaded(far, KIB), KIB, 5), 0);
}

SCENARIO_WITH("machine=910a", "910A's two groups have no peer access to each other") {
  int32_t can;
  open_device(0);
  OK(aclrtDeviceCanAccessPeer(&can, 0, 3));
  IS(can, 1);
  OK(aclrtDeviceCanAccessPeer(&can, 0, 4));
  IS(can, 0);
  IS(aclrtDeviceEnablePeerAccess(4, 0), 207000);
}

SCENARIO("reserved addresses work only where memory is mapped") {
  aclrtPhysicalMemProp where = {.memAttr = ACL_HBM_MEM_HUGE, .location = {0, ACL_MEM_LOCATION_TYPE_DEVICE}};
  aclrtDrvMemHandle memory;
  void *start;
  OK(aclrtDestroyStream(open_device(0)));
  OK(aclrtReserveMemAddress(&start, 4 * MIB, 0, NULL, 1));
  OK(aclrtMallocPhysical(&memory, 2 * MIB, &where, 0));
  OK(aclrtMapMem(start, 2 * MIB, 0, memory, 0));
  OK(aclrtMemset(start, 4 * MIB, 1, 2 * MIB));
  IS(aclrtMemset(start, 4 * MIB, 1, 2 * MIB + 1), 107000);
  IS(aclrtFreePhysical(memory), 107000);
  OK(aclrtUnmapMem(start));
  OK(aclrtFreePhysical(memory));
  OK(aclrtReleaseMemAddress(start));
  OK(aclrtResetDevice(0));
  OK(aclFinalize());
}

static size_t wrong_after_round_trip(int device, int value) {
  OK(aclrtSetDevice(device));
  void *memory = uploaded(pinned_memory(4 * KIB, value), 4 * KIB);
  size_t wrong = count_unlike(downloaded(memory, 4 * KIB), 4 * KIB, value);
  OK(aclrtFree(memory));
  return wrong;
}

SCENARIO_WITH("corrupt:device=1 nan:device=2 corrupt:device=3,stage=input",
              "corrupt and nan spoil only their device's copies") {
  open_device(0);
  IS(wrong_after_round_trip(0, 1), 0);
  IS(wrong_after_round_trip(1, 1), 1);
  IS(wrong_after_round_trip(2, 1), 4 * KIB);
  IS(wrong_after_round_trip(3, 1), 1);
}

SCENARIO_WITH("stuck-bit:device=1", "a stuck bit shows under one of two patterns, also in later allocations") {
  open_device(0);
  IS(wrong_after_round_trip(0, 0), 0);
  IS(wrong_after_round_trip(1, 0xff), 0);
  IS(wrong_after_round_trip(1, 0), 1);
}

SCENARIO_WITH("held-memory:device=1,bytes=50G", "held memory is not free") {
  open_device(0);
  size_t healthy = free_memory();
  OK(aclrtSetDevice(1));
  IS(healthy - free_memory(), 50.0 * KIB * MIB);
}
