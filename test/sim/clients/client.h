/*
 * C clients of the simulator. Each SCENARIO is one test in a process of its own: test/sim/scenarios.ts reads its
 * title, and the options that say what to simulate. Codes are written as the vendor's numbers on purpose.
 */
#pragma once
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "acl_prof.h"
#include "acl_v9.h"
#include "dcmi.h"
#include "hccl_v9.h"

enum { KIB = 1024, MIB = 1024 * KIB };
#define H2D ACL_MEMCPY_HOST_TO_DEVICE
#define D2H ACL_MEMCPY_DEVICE_TO_HOST
#define D2D ACL_MEMCPY_DEVICE_TO_DEVICE

void add_scenario(const char *title, void (*body)(void));

#define SCENARIO(title) SCENARIO_WITH("", title)
#define SCENARIO_WITH(options, title) SCENARIO_AT(__LINE__, title)
#define SCENARIO_AT(line, title) SCENARIO_NUMBERED(line, title)
#define SCENARIO_NUMBERED(line, title)                                                                \
  static void scenario_##line(void);                                                                  \
  __attribute__((constructor)) static void add_##line(void) { add_scenario(title, scenario_##line); } \
  static void scenario_##line(void)

void expect_near(double actual, double expected, double tolerance, const char *text, const char *file, int line);
#define NEAR(actual, expected, tolerance) expect_near(actual, expected, tolerance, #actual, __FILE__, __LINE__)
#define IS(actual, expected) NEAR(actual, expected, 0)
#define OK(call) IS(call, 0)
#define HOLDS(condition) IS(!!(condition), 1)
#define SAYS(text) HOLDS(strstr(aclGetRecentErrMsg(), text))

/* Initialises AscendCL, opens a device and returns a stream on it. */
aclrtStream open_device(int device);
aclrtStream new_stream(void);
aclrtEvent new_event(void);
aclrtEvent new_flag_event(uint32_t flags);
aclrtEvent new_ex_event(uint32_t flags);
void *device_memory(size_t bytes);
void *pinned_memory(size_t bytes, int fill);
void *uploaded(const void *data, size_t bytes);
/* Pinned, and so never freed here. */
void *downloaded(const void *memory, size_t bytes);
size_t count_unlike(const void *data, size_t bytes, int value);
size_t free_memory(void);
aclrtEvent start_timer(aclrtStream stream);
double elapsed_us(aclrtEvent start, aclrtStream stream);

typedef struct {
  uint32_t rank, ranks;
  HcclComm comm;
  aclrtStream stream;
} Rank;

/* Runs `body` in one new process for each rank, on the device of the same number. */
void run_processes(uint32_t ranks, void (*body)(Rank self));
/* The same, with all ranks in one communicator. */
void run_ranks(uint32_t ranks, void (*body)(Rank self));
/* Joins a further communicator. Its ranks agree on a `group` number that no other has used. */
HcclResult join_group(int group, uint32_t rank, uint32_t ranks, HcclComm *comm);
/* Waits for all processes, without HCCL. */
void meet_processes(void);
