/* Symmetric memory windows. Simulated ranks always read one another's buffers directly, so only their rules remain. */
#include "hcomm/communicator.h"
#include "include/hccl_v9.h"

HcclResult HcclCommSymWinRegister(HcclComm comm, void *addr, uint64_t size, HcclCommSymWindow *winHandle,
                                  uint32_t flag) {
  ENTER();
  REQUIRE_HCCL_POINTER(winHandle);
  WITH_COMMUNICATOR(communicator, comm);
  REQUIRE(sim_machine.family == SOC_A3 || sim_machine.family == SOC_950, HCCL_E_NOT_SUPPORT,
          "%s has no symmetric memory", sim_machine.soc);
  REQUIRE(size > 0 && flag == 1, HCCL_E_PARA, "size must be positive and flag 1");
  Span span;
  TRY(sim_hccl_span(communicator, addr, size, &span));
  *winHandle = sim_handle_open(HANDLE_WINDOW, addr);
  return HCCL_SUCCESS;
}

HcclResult HcclCommSymWinDeregister(HcclCommSymWindow winHandle) {
  ENTER();
  REQUIRE(sim_handle_object(HANDLE_WINDOW, winHandle) != NULL, HCCL_E_PARA, "the window is not registered");
  sim_handle_close(winHandle);
  return HCCL_SUCCESS;
}
