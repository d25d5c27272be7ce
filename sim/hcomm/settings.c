/* HCCL's environment variables, and the configuration that overrides them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hcomm/communicator.h"

enum { CONNECT_GRACE_S = 20, CONFIG_MAGIC_OFFSET = 8 };

static const char *const configured_modes[] = {"", "HOST", "AI_CPU", "AIV", "AIV", "CCU_MS", "CCU_SCHED"};

static int read_number(const char *name, uint32_t least, uint32_t most, uint32_t *value) {
  const char *text = getenv(name);
  if (text == NULL || text[0] == '\0') return HCCL_SUCCESS;
  uint64_t number = strtoull(text, NULL, 10);
  REQUIRE(text[strspn(text, "0123456789")] == '\0' && number >= least && number <= most, HCCL_E_PARA,
          "EI0001: environment variable %s is \"%s\", not a number from %u to %u", name, text, least, most);
  *value = number;
  return HCCL_SUCCESS;
}

/* Leaves the settings alone, and returns false, for a mode that this machine lacks. */
static bool choose_mode(const char *mode, Settings *settings) {
  for (size_t index = 0; index < sim_machine.launch_cost_count; index++) {
    if (strcmp(mode, sim_machine.launch_costs[index].mode) != 0) continue;
    settings->launch = &sim_machine.launch_costs[index];
    return true;
  }
  return false;
}

static int read_mode(Settings *settings) {
  const char *mode = getenv("HCCL_OP_EXPANSION_MODE");
  if (mode == NULL || mode[0] == '\0') return HCCL_SUCCESS;
  REQUIRE(choose_mode(mode, settings) || sim_machine.family != SOC_950, HCCL_E_PARA,
          "EI0001: HCCL_OP_EXPANSION_MODE \"%s\" is unknown", mode);
  return HCCL_SUCCESS;
}

static int apply_config(const HcclCommConfig *config, uint32_t *buffer_mib, Settings *settings) {
  uint32_t magic;
  memcpy(&magic, config->reserved + CONFIG_MAGIC_OFFSET, sizeof magic);
  REQUIRE(magic == HCCL_COMM_CONFIG_MAGIC_WORD, HCCL_E_PARA, "the config was not filled as HcclCommConfigInit does");
  REQUIRE(config->hcclBufferSize > 0, HCCL_E_PARA, "hcclBufferSize is 0");
  if (config->hcclBufferSize != HCCL_COMM_BUFFSIZE_CONFIG_NOT_SET) *buffer_mib = config->hcclBufferSize;
  if (config->hcclOpExpansionMode < COUNT_OF(configured_modes))
    choose_mode(configured_modes[config->hcclOpExpansionMode], settings);
  snprintf(settings->name, sizeof settings->name, "%.*s", COMM_NAME_MAX_LENGTH - 1, config->hcclCommName);
  return HCCL_SUCCESS;
}

int sim_read_settings(const HcclCommConfig *config, Settings *settings) {
  *settings = (Settings){.connect_timeout_s = 120, .exec_timeout_s = 1836, .launch = sim_machine.launch_costs};
  uint32_t buffer_mib = HCCL_COMM_DEFAULT_BUFFSIZE;
  TRY(read_number("HCCL_CONNECT_TIMEOUT", 120, 7200, &settings->connect_timeout_s));
  TRY(read_number("HCCL_EXEC_TIMEOUT", 0, INT32_MAX, &settings->exec_timeout_s));
  TRY(read_number("HCCL_BUFFSIZE", 1, INT32_MAX, &buffer_mib));
  TRY(read_number("HCCL_INTRA_ROCE_ENABLE", 0, 1, &settings->has_roce_within_node));
  TRY(read_mode(settings));
  if (config != NULL) TRY(apply_config(config, &buffer_mib, settings));
  settings->buffer_bytes = 2 * MIB * buffer_mib;
  return HCCL_SUCCESS;
}

double sim_connect_deadline_ms(const Settings *settings) {
  return sim_now_ms() + (settings->connect_timeout_s + CONNECT_GRACE_S) * 1e3;
}
