#include "client.h"

SCENARIO("the profiler checks its path and its order, and writes nothing") {
  uint32_t device = 0;
  OK(aclInit(NULL));
  IS(aclprofStart(NULL), 100043);
  IS(aclprofInit("剖析", 2), 100000);
  IS(aclprofInit("a$b", 3), 100003);
  OK(aclprofInit("剖析", 6));
  IS(aclprofInit("剖析", 6), 100002);
  HOLDS(aclprofCreateConfig(&device, 1, 1, (void *)&device, 1) == NULL);
  aclprofConfig *empty = aclprofCreateConfig(&device, 1, 1, NULL, 0);
  aclprofConfig *unknown = aclprofCreateConfig(&device, 1, 1, NULL, 1ull << 50);
  aclprofConfig *config = aclprofCreateConfig(&device, 1, 1, NULL, ACL_PROF_ACL_API);
  IS(aclprofStart(empty), 100000);
  IS(aclprofStart(unknown), 200007);
  IS(aclprofStop(config), 100043);
  OK(aclprofStart(config));
  IS(aclprofStart(config), 100042);
  IS(aclprofDestroyConfig(config), 100042);
  IS(aclprofFinalize(), 100042);
  OK(aclprofStop(config));
  OK(aclprofDestroyConfig(config) || aclprofDestroyConfig(empty) || aclprofDestroyConfig(unknown));
  OK(aclprofFinalize());
  OK(aclFinalize());
  OK(rmdir("剖析"));
}

SCENARIO_WITH("cann=8.1", "finalizing AscendCL before the profiler fails") {
  OK(aclInit(NULL));
  OK(aclprofInit(".", 1));
  IS(aclFinalize(), 100042);
}
