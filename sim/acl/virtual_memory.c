/* Addresses and physical memory, had apart and then mapped together. Bytes stay with the address, not the handle. */
#include <stdlib.h>

#include "driver/ledger.h"
#include "runtime/regions.h"

enum { GRANULARITY = 2 * MIB };

typedef struct {
  Device *device;
  uint64_t bytes;
  int mappings;
} Physical;

static int check_size(size_t size) {
  REQUIRE(size > 0 && size % GRANULARITY == 0, ACL_ERROR_INVALID_PARAM, "%zu is not a multiple of 2 MiB", size);
  return ACL_SUCCESS;
}

aclError aclrtMemGetAllocationGranularity(aclrtPhysicalMemProp *prop, aclrtMemGranularityOptions option,
                                          size_t *granularity) {
  ENTER();
  REQUIRE_POINTER(prop);
  REQUIRE_POINTER(granularity);
  REQUIRE((unsigned)option <= ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED, ACL_ERROR_INVALID_PARAM, "option is unknown");
  *granularity = GRANULARITY;
  return ACL_SUCCESS;
}

aclError aclrtReserveMemAddress(void **virPtr, size_t size, size_t alignment, void *expectPtr, uint64_t flags) {
  ENTER();
  REQUIRE_POINTER(virPtr);
  TRY(check_size(size));
  REQUIRE(alignment == 0 && expectPtr == NULL && flags <= 1, ACL_ERROR_INVALID_PARAM,
          "alignment must be 0, expectPtr NULL and flags 0 or 1");
  WITH_CONTEXT(context);
  Region *region = sim_region_on_device(REGION_RESERVED, context->device, size);
  REQUIRE(region != NULL, ACL_ERROR_RT_MEMORY_ALLOCATION, "the host has no address space for %zu more bytes", size);
  *virPtr = region->address;
  return ACL_SUCCESS;
}

aclError aclrtReleaseMemAddress(void *virPtr) {
  ENTER();
  REQUIRE_POINTER(virPtr);
  return sim_region_release(REGION_RESERVED, virPtr);
}

aclError aclrtMallocPhysical(aclrtDrvMemHandle *handle, size_t size, const aclrtPhysicalMemProp *prop, uint64_t flags) {
  ENTER();
  REQUIRE_POINTER(handle);
  REQUIRE_POINTER(prop);
  TRY(check_size(size));
  REQUIRE(flags == 0 && prop->location.type == ACL_MEM_LOCATION_TYPE_DEVICE, ACL_ERROR_INVALID_PARAM,
          "flags must be 0 and the location a device");
  WITH_DEVICE(device, prop->location.id);
  REQUIRE(sim_memory_take(device->physical, size), ACL_ERROR_RT_MEMORY_ALLOCATION,
          "out of memory: device %d cannot spare %zu bytes", device->user, size);
  Physical *memory = sim_allocate(sizeof *memory);
  *memory = (Physical){device, size, 0};
  *handle = sim_handle_open(HANDLE_PHYSICAL_MEMORY, memory);
  return ACL_SUCCESS;
}

aclError aclrtFreePhysical(aclrtDrvMemHandle handle) {
  ENTER();
  WITH_HANDLE(Physical, memory, HANDLE_PHYSICAL_MEMORY, handle);
  REQUIRE(memory->mappings == 0, ACL_ERROR_RT_PARAM_INVALID, "call aclrtUnmapMem first");
  sim_memory_give_back(memory->device->physical, memory->bytes);
  sim_handle_close(handle);
  free(memory);
  return ACL_SUCCESS;
}

static int find_reserved(const void *virPtr, Region **region) {
  *region = sim_region_at(virPtr);
  REQUIRE(*region != NULL && (*region)->kind == REGION_RESERVED, ACL_ERROR_RT_PARAM_INVALID,
          "%p is not from aclrtReserveMemAddress", virPtr);
  return ACL_SUCCESS;
}

aclError aclrtMapMem(void *virPtr, size_t size, size_t offset, aclrtDrvMemHandle handle, uint64_t flags) {
  ENTER();
  WITH_HANDLE(Physical, memory, HANDLE_PHYSICAL_MEMORY, handle);
  REQUIRE(offset == 0 && flags == 0 && size == memory->bytes, ACL_ERROR_INVALID_PARAM,
          "offset and flags must be 0, and size that of the physical memory");
  REQUIRE(memory->mappings == 0, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "the simulator maps memory at one address only");
  Region *region;
  TRY(find_reserved(virPtr, &region));
  uint64_t start = (char *)virPtr - region->address;
  REQUIRE(start + size <= region->bytes, ACL_ERROR_RT_PARAM_INVALID, "the mapping overruns the reserved addresses");
  for (const Mapping *other = region->mappings; other != NULL; other = other->next) {
    REQUIRE(start + size <= other->offset || other->offset + other->bytes <= start, ACL_ERROR_RT_PARAM_INVALID,
            "memory is already mapped there");
  }
  Mapping *mapping = sim_allocate(sizeof *mapping);
  *mapping = (Mapping){region->mappings, start, size, memory};
  region->mappings = mapping;
  memory->mappings++;
  return ACL_SUCCESS;
}

aclError aclrtUnmapMem(void *virPtr) {
  ENTER();
  Region *region;
  TRY(find_reserved(virPtr, &region));
  Mapping **place = &region->mappings;
  while (*place != NULL && region->address + (*place)->offset != virPtr) place = &(*place)->next;
  Mapping *mapping = *place;
  REQUIRE(mapping != NULL, ACL_ERROR_RT_PARAM_INVALID, "no mapping starts at %p", virPtr);
  REQUIRE(region->queued_users == 0, ACL_ERROR_RT_PARAM_INVALID, "queued work still uses these addresses");
  *place = mapping->next;
  ((Physical *)mapping->memory)->mappings--;
  free(mapping);
  return ACL_SUCCESS;
}
