/* A3's zero-copy mode. Simulated ranks always read one another's buffers directly, so only its rules remain. */
#include "hcomm/communicator.h"

HcclResult HcclCommSetMemoryRange(HcclComm comm, void *baseVirPtr, size_t size, size_t alignment, uint64_t flags) {
  ENTER();
  WITH_COMMUNICATOR(communicator, comm);
  REQUIRE(sim_machine.family == SOC_A3, HCCL_E_NOT_SUPPORT, "%s has no zero-copy mode", sim_machine.soc);
  REQUIRE(alignment == 0 && flags == 0, HCCL_E_PARA, "alignment and flags must be 0");
  const Region *region = sim_region_at(baseVirPtr);
  REQUIRE(region != NULL && region->kind == REGION_RESERVED && region->address == baseVirPtr && size <= region->bytes,
          HCCL_E_PARA, "the range is not from aclrtReserveMemAddress");
  REQUIRE(communicator->memory_range == NULL, HCCL_E_NOT_SUPPORT, "the simulator takes one range per communicator");
  communicator->memory_range = baseVirPtr;
  return HCCL_SUCCESS;
}

HcclResult HcclCommUnsetMemoryRange(HcclComm comm, void *baseVirPtr) {
  ENTER();
  REQUIRE_HCCL_POINTER(baseVirPtr);
  WITH_COMMUNICATOR(communicator, comm);
  REQUIRE(baseVirPtr == communicator->memory_range, HCCL_E_PARA, "that range was not set");
  REQUIRE(communicator->active_memories == 0, HCCL_E_PARA, "deactivate the range's memory first");
  communicator->memory_range = NULL;
  return HCCL_SUCCESS;
}

static int check_in_range(const Communicator *communicator, const void *address) {
  const Region *region = sim_region_at(address);
  REQUIRE(region != NULL && region->address == communicator->memory_range, HCCL_E_PARA,
          "%p is outside the range that HcclCommSetMemoryRange set", address);
  return HCCL_SUCCESS;
}

HcclResult HcclCommActivateCommMemory(HcclComm comm, void *virPtr, size_t size, size_t offset, aclrtDrvMemHandle handle,
                                      uint64_t flags) {
  ENTER();
  WITH_COMMUNICATOR(communicator, comm);
  REQUIRE(offset == 0 && flags == 0 && sim_handle_object(HANDLE_PHYSICAL_MEMORY, handle) != NULL, HCCL_E_PARA,
          "offset and flags must be 0, and the handle from aclrtMallocPhysical");
  Span span;
  TRY(check_in_range(communicator, virPtr));
  TRY(sim_hccl_span(communicator, virPtr, size, &span));
  communicator->active_memories++;
  return HCCL_SUCCESS;
}

HcclResult HcclCommDeactivateCommMemory(HcclComm comm, void *virPtr) {
  ENTER();
  WITH_COMMUNICATOR(communicator, comm);
  TRY(check_in_range(communicator, virPtr));
  REQUIRE(communicator->active_memories > 0, HCCL_E_PARA, "no memory is active");
  communicator->active_memories--;
  return HCCL_SUCCESS;
}
