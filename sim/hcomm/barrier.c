/* The one collective that CANN 9 keeps with the communicator calls. */
#include "hcomm/collective.h"

HcclResult HcclBarrier(HcclComm comm, aclrtStream stream) {
  ENTER();
  Plan plan;
  TRY(sim_plan_begin(&plan, comm, (Signature){OP_BARRIER, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_RESERVED, 0, 0}));
  return sim_plan_queue(&plan, NULL, NULL, stream);
}
