/* The collective that only CANN 9 has. */
#include "hcomm/collective.h"
#include "include/hccl_v9.h"

HcclResult HcclAlltoAllVC(const void *sendBuf, const void *sendCountMatrix, HcclDataType sendType, const void *recvBuf,
                          HcclDataType recvType, HcclComm comm, aclrtStream stream) {
  ENTER();
  REQUIRE_HCCL_POINTER(sendCountMatrix);
  REQUIRE(sendType == recvType, HCCL_E_PARA, "the simulator needs the send and receive types to match");
  Plan plan;
  TRY(sim_plan_begin(&plan, comm, (Signature){OP_ALL_TO_ALL_VC, sendType, HCCL_REDUCE_RESERVED, 0, 0}));
  const uint64_t *counts = sendCountMatrix;
  uint32_t ranks = plan.communicator->ranks, own = plan.communicator->rank;
  uint64_t sent = 0, received = 0;
  for (uint32_t rank = 0; rank < ranks; rank++) {
    TRY(sim_plan_extent(&plan, sent, counts[own * ranks + rank], &plan.trades[rank].offer));
    TRY(sim_plan_extent(&plan, received, counts[rank * ranks + own], &plan.trades[rank].take));
    sent += counts[own * ranks + rank];
    received += counts[rank * ranks + own];
  }
  return sim_plan_queue(&plan, sendBuf, recvBuf, stream);
}
