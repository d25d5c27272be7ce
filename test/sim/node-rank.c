/* One rank on device 0 of its node: joins from a rank table and prints the microseconds of an all-reduce. */
#include <stdio.h>
#include <stdlib.h>

#include "hccl.h"

enum { COUNT = 1 << 18 };

int main(int count, char **arguments) {
  HcclComm comm;
  aclrtStream stream;
  aclrtEvent start, end;
  void *memory;
  float ms;
  if (count != 3 || aclInit(NULL) || aclrtSetDevice(0) || aclrtCreateStream(&stream) || aclrtCreateEvent(&start) ||
      aclrtCreateEvent(&end) || aclrtMalloc(&memory, 4 * COUNT, 0) ||
      HcclCommInitClusterInfo(arguments[1], atoi(arguments[2]), &comm) || aclrtRecordEvent(start, stream) ||
      HcclAllReduce(memory, memory, COUNT, HCCL_DATA_TYPE_INT32, HCCL_REDUCE_SUM, comm, stream) ||
      aclrtRecordEvent(end, stream) || aclrtSynchronizeStream(stream) || aclrtEventElapsedTime(&ms, start, end)) {
    fputs(aclGetRecentErrMsg(), stderr);
    return 1;
  }
  printf("%f\n", ms * 1e3);
  return 0;
}
