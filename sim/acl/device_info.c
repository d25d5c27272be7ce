/* A device's properties and settings, and access to its peers. */
#include "runtime/devices.h"

aclError aclGetDeviceCapability(uint32_t deviceId, aclDeviceInfo deviceInfo, int64_t *value) {
  ENTER_ON(deviceId);
  REQUIRE_POINTER(value);
  WITH_DEVICE(device, deviceId);
  switch (deviceInfo) {
    case ACL_DEVICE_INFO_AI_CORE_NUM: *value = sim_machine.cube_cores; break;
    case ACL_DEVICE_INFO_VECTOR_CORE_NUM: *value = sim_machine.vector_cores; break;
    case ACL_DEVICE_INFO_L2_SIZE: *value = sim_machine.l2_bytes; break;
    default: return sim_fail(ACL_ERROR_INVALID_PARAM, "%d is no aclDeviceInfo", deviceInfo);
  }
  return ACL_SUCCESS;
}

aclError aclrtQueryDeviceStatus(int32_t deviceId, aclrtDeviceStatus *deviceStatus) {
  ENTER_ON(deviceId);
  REQUIRE_POINTER(deviceStatus);
  WITH_DEVICE(device, deviceId);
  *deviceStatus = ACL_RT_DEVICE_STATUS_NORMAL;
  return ACL_SUCCESS;
}

aclError aclrtGetDeviceUtilizationRate(int32_t deviceId, aclrtUtilizationInfo *utilizationInfo) {
  ENTER_ON(deviceId);
  REQUIRE_POINTER(utilizationInfo);
  REQUIRE(utilizationInfo->utilizationExtend == NULL, ACL_ERROR_INVALID_PARAM, "utilizationExtend must be NULL");
  WITH_DEVICE(device, deviceId);
  *utilizationInfo =
      (aclrtUtilizationInfo){.vectorUtilization = sim_machine.vector_cores > 0 ? 0 : -1, .memoryUtilization = -1};
  return ACL_SUCCESS;
}

aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode) {
  ENTER();
  WITH_CONTEXT(context);
  REQUIRE((unsigned)mode <= ACL_RT_OVERFLOW_MODE_INFNAN, ACL_ERROR_RT_PARAM_INVALID, "%d is no overflow mode", mode);
  context->device->overflow_mode = mode;
  return ACL_SUCCESS;
}

aclError aclrtGetDeviceSatMode(aclrtFloatOverflowMode *mode) {
  ENTER();
  REQUIRE_POINTER(mode);
  WITH_CONTEXT(context);
  *mode = context->device->overflow_mode;
  return ACL_SUCCESS;
}

aclError aclrtSetOpWaitTimeout(uint32_t timeout) {
  ENTER();
  REQUIRE(sim_machine.family != SOC_310P, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "%s has no wait timeout", sim_machine.soc);
  sim_process.wait_timeout_s = timeout;
  return ACL_SUCCESS;
}

aclError aclrtSetOpExecuteTimeOut(uint32_t timeout) {
  ENTER();
  sim_process.kernel_timeout_s = timeout;
  return ACL_SUCCESS;
}

static int can_access(const Device *device, const Device *peer, int32_t *answer) {
  REQUIRE(device != peer, ACL_ERROR_INVALID_PARAM, "device %d cannot be its own peer", device->user);
  *answer = sim_machine.links[device->physical][peer->physical].copy_gbps > 0;
  return ACL_SUCCESS;
}

aclError aclrtDeviceCanAccessPeer(int32_t *canAccessPeer, int32_t deviceId, int32_t peerDeviceId) {
  ENTER_ON(deviceId);
  REQUIRE_POINTER(canAccessPeer);
  WITH_DEVICE(device, deviceId);
  WITH_DEVICE(peer, peerDeviceId);
  return can_access(device, peer, canAccessPeer);
}

static int set_peer_access(int32_t peer_id, bool is_enabled) {
  WITH_CONTEXT(context);
  WITH_DEVICE(peer, peer_id);
  int32_t is_possible = 0;
  TRY(can_access(context->device, peer, &is_possible));
  REQUIRE(is_possible, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "devices %d and %d have no peer access", context->device->user,
          peer_id);
  context->device->peer_enabled[peer->physical] = is_enabled;
  return ACL_SUCCESS;
}

aclError aclrtDeviceEnablePeerAccess(int32_t peerDeviceId, uint32_t flags) {
  ENTER();
  REQUIRE(flags == 0, ACL_ERROR_INVALID_PARAM, "flags must be 0");
  return set_peer_access(peerDeviceId, true);
}

aclError aclrtDeviceDisablePeerAccess(int32_t peerDeviceId) {
  ENTER();
  return set_peer_access(peerDeviceId, false);
}
