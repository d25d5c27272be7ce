/* Which devices of a node HCCL can link. A 910A node and the 16-device A2 box are each two meshes, joined in pairs. */
#include "hcomm/communicator.h"

/* 0 where any two devices of a node can be linked. */
static int paired_mesh_size(const Communicator *communicator) {
  if (sim_machine.family == SOC_910A) return 4;
  return sim_machine.family == SOC_A2 && !communicator->settings.has_roce_within_node ? A2_MESH_SIZE : 0;
}

static bool includes_device(const Communicator *communicator, int physical) {
  for (uint32_t rank = 0; rank < communicator->ranks; rank++) {
    if (communicator->shared->members[rank].physical == physical) return true;
  }
  return false;
}

bool sim_is_one_mesh(const Communicator *communicator, int mesh_size) {
  const Member *members = communicator->shared->members;
  for (uint32_t rank = 1; rank < communicator->ranks; rank++) {
    if (members[rank].physical / mesh_size != members[0].physical / mesh_size) return false;
  }
  return communicator->nodes == 1;
}

int sim_check_wiring(const Communicator *communicator) {
  int size = paired_mesh_size(communicator);
  if (size == 0 || communicator->nodes > 1 || sim_is_one_mesh(communicator, size)) return HCCL_SUCCESS;
  for (uint32_t rank = 0; rank < communicator->ranks; rank++) {
    int physical = communicator->shared->members[rank].physical;
    REQUIRE(includes_device(communicator, physical ^ size),
            sim_machine.family == SOC_910A ? HCCL_E_PARA : HCCL_E_NOT_SUPPORT,
            "the ranks span both meshes, so physical device %d needs physical device %d", physical, physical ^ size);
  }
  return HCCL_SUCCESS;
}

int sim_check_message_link(const Communicator *communicator, uint32_t peer) {
  const Member *own = &communicator->shared->members[communicator->rank], *other = &communicator->shared->members[peer];
  if (paired_mesh_size(communicator) != A2_MESH_SIZE || own->node != other->node) return HCCL_SUCCESS;
  REQUIRE(own->physical / A2_MESH_SIZE == other->physical / A2_MESH_SIZE ||
              own->physical % A2_MESH_SIZE == other->physical % A2_MESH_SIZE,
          HCCL_E_NOT_SUPPORT, "EI0010: only HCCL_INTRA_ROCE_ENABLE=1 links physical devices %d and %d", own->physical,
          other->physical);
  return HCCL_SUCCESS;
}
