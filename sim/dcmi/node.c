/* Init, and the facts about a node that do not change. */
#include <stdio.h>
#include <string.h>

#include "dcmi/readings.h"

enum { HUAWEI_PCI_VENDOR = 0x19e5 };

static _Atomic bool is_initialised;

static int begin(const char *call, Api api, int device) {
  double late_us = 0;
  TRY(sim_call_faults(call, device, &late_us));
  REQUIRE_SUPPORT((api == SECOND_API) == (sim_machine.family == SOC_950));
  return DCMI_OK;
}

int sim_dcmi_init(const char *call, Api api) {
  TRY(begin(call, api, NO_DEVICE));
  REFUSE_UNLESS(sim_machine.device_count > 0, DCMI_ERR_CODE_INNER_ERR);
  int busy_count = 0;
  for (int logical = 0; logical < sim_machine.device_count; logical++) {
    busy_count += sim_fault_strikes(FAULT_BUSY, sim_physical_id(logical));
  }
  REFUSE_UNLESS(busy_count < sim_machine.device_count, DCMI_ERR_CODE_RESOURCE_OCCUPIED);
  is_initialised = true;
  return DCMI_OK;
}

int sim_dcmi_enter(const char *call, Api api, int device) {
  TRY(begin(call, api, device));
  REFUSE_UNLESS(is_initialised, DCMI_ERR_CODE_NOT_REDAY);
  return DCMI_OK;
}

int sim_dcmi_driver_version(char *version, unsigned length) {
  REQUIRE_ARGUMENT(version != NULL && length > strlen(sim_machine.driver_version));
  strcpy(version, sim_machine.driver_version);
  return DCMI_OK;
}

int sim_dcmi_give(unsigned value, unsigned *result) {
  REQUIRE_ARGUMENT(result != NULL);
  *result = value;
  return DCMI_OK;
}

static void set_name(unsigned char *field, const char *name) {
  snprintf((char *)field, MAX_CHIP_NAME_LEN, "%.*s", MAX_CHIP_NAME_LEN - 1, name);
}

/* DCMI's names are not AscendCL's: "Ascend910B3" is "910B3", and "Ascend910_9391" is "Ascend910" with "9391". */
int sim_dcmi_chip_info(dcmi_chip_info_v2 *info) {
  REQUIRE_ARGUMENT(info != NULL);
  const char *soc = sim_machine.soc;
  const char *suffix = strchr(soc, '_');
  size_t prefix = strncmp(soc, "Ascend", strlen("Ascend")) == 0 ? strlen("Ascend") : 0;
  *info = (dcmi_chip_info_v2){"Ascend", "", "V1", sim_machine.cube_cores, ""};
  set_name(info->chip_name, suffix == NULL ? soc + prefix : soc);
  if (suffix != NULL) {
    info->chip_name[LESSER(suffix - soc, MAX_CHIP_NAME_LEN - 1)] = '\0';
    set_name(info->npu_name, suffix + 1);
  }
  return DCMI_OK;
}

int sim_dcmi_pcie_info(int device, dcmi_pcie_info_all *info) {
  REQUIRE_ARGUMENT(info != NULL);
  *info = (dcmi_pcie_info_all){.venderid = HUAWEI_PCI_VENDOR,
                               .subvenderid = HUAWEI_PCI_VENDOR,
                               .deviceid = sim_machine.pci_device_id,
                               .bdf_busid = sim_machine.slots[device].pci_bus};
  return DCMI_OK;
}

int sim_dcmi_affinity(int device, char *cpus, int *length) {
  REQUIRE_ARGUMENT(cpus != NULL && length != NULL);
  REQUIRE_SUPPORT(sim_machine.family == SOC_A2 || sim_machine.family == SOC_950);
  *length = strlen(strcpy(cpus, sim_machine.slots[device].cpus));
  return DCMI_OK;
}

int sim_dcmi_topology(int device, int other, int *kind) {
  REQUIRE_ARGUMENT(kind != NULL);
  REQUIRE_SUPPORT(sim_machine.family != SOC_910A && sim_machine.family != SOC_310P);
  *kind = sim_machine.links[device][other].kind;
  return DCMI_OK;
}
