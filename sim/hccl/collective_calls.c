/* The collectives, each as a pattern of trades. */
#include "hcomm/collective.h"

#define COPY_ONLY HCCL_REDUCE_RESERVED
#define FOR_EACH_RANK(plan, rank) for (uint32_t rank = 0; rank < (plan).communicator->ranks; rank++)

/* Block `index` of a buffer of equal blocks. */
static Extent block(const Plan *plan, uint32_t index) {
  uint64_t bytes = plan->signature.count * plan->element_bytes;
  return (Extent){index * bytes, bytes};
}

static int listed_extent(const Plan *plan, const void *counts, const void *displacements, uint32_t rank,
                         Extent *extent) {
  REQUIRE_HCCL_POINTER(counts);
  REQUIRE_HCCL_POINTER(displacements);
  return sim_plan_extent(plan, ((const uint64_t *)displacements)[rank], ((const uint64_t *)counts)[rank], extent);
}

/* Ranks must pass the same counts, so those stand in the signature in place of a single count. */
static void sign_counts(Plan *plan, const uint64_t *counts) {
  FOR_EACH_RANK(*plan, rank) plan->signature.count = sim_scramble(plan->signature.count + counts[rank]);
}

HcclResult HcclAllReduce(void *sendBuf, void *recvBuf, uint64_t count, HcclDataType dataType, HcclReduceOp op,
                         HcclComm comm, aclrtStream stream) {
  ENTER();
  if (count == 0) return HCCL_SUCCESS;
  Plan plan;
  TRY(sim_plan_begin(&plan, comm, (Signature){OP_ALL_REDUCE, dataType, op, 0, count}));
  FOR_EACH_RANK(plan, rank) plan.trades[rank] = (Trade){block(&plan, 0), block(&plan, 0)};
  return sim_plan_queue(&plan, sendBuf, recvBuf, stream);
}

HcclResult HcclReduce(void *sendBuf, void *recvBuf, uint64_t count, HcclDataType dataType, HcclReduceOp op,
                      uint32_t root, HcclComm comm, aclrtStream stream) {
  ENTER();
  if (count == 0) return HCCL_SUCCESS;
  REQUIRE_HCCL_POINTER(recvBuf); /* on every rank, though only the root's is written */
  REQUIRE(sendBuf != recvBuf, HCCL_E_PARA, "this operation cannot run in place");
  Plan plan;
  TRY(sim_plan_begin(&plan, comm, (Signature){OP_REDUCE, dataType, op, root, count}));
  plan.trades[root].offer = block(&plan, 0);
  if (plan.communicator->rank == root) {
    FOR_EACH_RANK(plan, rank) plan.trades[rank].take = block(&plan, 0);
  }
  return sim_plan_queue(&plan, sendBuf, recvBuf, stream);
}

HcclResult HcclReduceScatter(void *sendBuf, void *recvBuf, uint64_t recvCount, HcclDataType dataType, HcclReduceOp op,
                             HcclComm comm, aclrtStream stream) {
  ENTER();
  if (recvCount == 0) return HCCL_SUCCESS;
  Plan plan;
  TRY(sim_plan_begin(&plan, comm, (Signature){OP_REDUCE_SCATTER, dataType, op, 0, recvCount}));
  FOR_EACH_RANK(plan, rank) plan.trades[rank] = (Trade){block(&plan, rank), block(&plan, 0)};
  return sim_plan_queue(&plan, sendBuf, recvBuf, stream);
}

HcclResult HcclReduceScatterV(void *sendBuf, const void *sendCounts, const void *sendDispls, void *recvBuf,
                              uint64_t recvCount, HcclDataType dataType, HcclReduceOp op, HcclComm comm,
                              aclrtStream stream) {
  ENTER();
  Plan plan;
  TRY(sim_plan_begin(&plan, comm, (Signature){OP_REDUCE_SCATTER_V, dataType, op, 0, 0}));
  FOR_EACH_RANK(plan, rank) {
    TRY(listed_extent(&plan, sendCounts, sendDispls, rank, &plan.trades[rank].offer));
    TRY(sim_plan_extent(&plan, 0, recvCount, &plan.trades[rank].take));
  }
  REQUIRE(((const uint64_t *)sendCounts)[plan.communicator->rank] == recvCount, HCCL_E_PARA,
          "recvCount differs from this rank's entry in sendCounts");
  sign_counts(&plan, sendCounts);
  return sim_plan_queue(&plan, sendBuf, recvBuf, stream);
}

HcclResult HcclBroadcast(void *buf, uint64_t count, HcclDataType dataType, uint32_t root, HcclComm comm,
                         aclrtStream stream) {
  ENTER();
  if (count == 0) return HCCL_SUCCESS;
  Plan plan;
  TRY(sim_plan_begin(&plan, comm, (Signature){OP_BROADCAST, dataType, COPY_ONLY, root, count}));
  REQUIRE_HCCL_POINTER(buf);
  if (plan.communicator->rank == root) {
    FOR_EACH_RANK(plan, rank) plan.trades[rank].offer = rank == root ? (Extent){0} : block(&plan, 0);
  } else {
    plan.trades[root].take = block(&plan, 0);
  }
  return sim_plan_queue(&plan, buf, buf, stream);
}

HcclResult HcclScatter(void *sendBuf, void *recvBuf, uint64_t recvCount, HcclDataType dataType, uint32_t root,
                       HcclComm comm, aclrtStream stream) {
  ENTER();
  if (recvCount == 0) return HCCL_SUCCESS;
  Plan plan;
  TRY(sim_plan_begin(&plan, comm, (Signature){OP_SCATTER, dataType, COPY_ONLY, root, recvCount}));
  if (plan.communicator->rank == root) {
    FOR_EACH_RANK(plan, rank) plan.trades[rank].offer = block(&plan, rank);
  }
  plan.trades[root].take = block(&plan, 0);
  return sim_plan_queue(&plan, sendBuf, recvBuf, stream);
}

HcclResult HcclAllGather(void *sendBuf, void *recvBuf, uint64_t sendCount, HcclDataType dataType, HcclComm comm,
                         aclrtStream stream) {
  ENTER();
  if (sendCount == 0) return HCCL_SUCCESS;
  Plan plan;
  TRY(sim_plan_begin(&plan, comm, (Signature){OP_ALL_GATHER, dataType, COPY_ONLY, 0, sendCount}));
  FOR_EACH_RANK(plan, rank) plan.trades[rank] = (Trade){block(&plan, 0), block(&plan, rank)};
  return sim_plan_queue(&plan, sendBuf, recvBuf, stream);
}

HcclResult HcclAllGatherV(void *sendBuf, uint64_t sendCount, void *recvBuf, const void *recvCounts,
                          const void *recvDispls, HcclDataType dataType, HcclComm comm, aclrtStream stream) {
  ENTER();
  Plan plan;
  TRY(sim_plan_begin(&plan, comm, (Signature){OP_ALL_GATHER_V, dataType, COPY_ONLY, 0, 0}));
  FOR_EACH_RANK(plan, rank) {
    TRY(sim_plan_extent(&plan, 0, sendCount, &plan.trades[rank].offer));
    TRY(listed_extent(&plan, recvCounts, recvDispls, rank, &plan.trades[rank].take));
  }
  REQUIRE(((const uint64_t *)recvCounts)[plan.communicator->rank] == sendCount, HCCL_E_PARA,
          "sendCount differs from this rank's entry in recvCounts");
  sign_counts(&plan, recvCounts);
  return sim_plan_queue(&plan, sendBuf, recvBuf, stream);
}

HcclResult HcclAlltoAll(const void *sendBuf, uint64_t sendCount, HcclDataType sendType, const void *recvBuf,
                        uint64_t recvCount, HcclDataType recvType, HcclComm comm, aclrtStream stream) {
  ENTER();
  REQUIRE(sendCount == recvCount && sendType == recvType, HCCL_E_PARA, "send and receive counts and types must match");
  if (sendCount == 0) return HCCL_SUCCESS;
  Plan plan;
  TRY(sim_plan_begin(&plan, comm, (Signature){OP_ALL_TO_ALL, sendType, COPY_ONLY, 0, sendCount}));
  FOR_EACH_RANK(plan, rank) plan.trades[rank] = (Trade){block(&plan, rank), block(&plan, rank)};
  return sim_plan_queue(&plan, sendBuf, recvBuf, stream);
}

HcclResult HcclAlltoAllV(const void *sendBuf, const void *sendCounts, const void *sdispls, HcclDataType sendType,
                         const void *recvBuf, const void *recvCounts, const void *rdispls, HcclDataType recvType,
                         HcclComm comm, aclrtStream stream) {
  ENTER();
  REQUIRE(sendType == recvType, HCCL_E_PARA, "the simulator needs the send and receive types to match");
  Plan plan;
  TRY(sim_plan_begin(&plan, comm, (Signature){OP_ALL_TO_ALL_V, sendType, COPY_ONLY, 0, 0}));
  FOR_EACH_RANK(plan, rank) {
    TRY(listed_extent(&plan, sendCounts, sdispls, rank, &plan.trades[rank].offer));
    TRY(listed_extent(&plan, recvCounts, rdispls, rank, &plan.trades[rank].take));
  }
  return sim_plan_queue(&plan, sendBuf, recvBuf, stream);
}
