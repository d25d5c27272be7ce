#include <limits.h>

#include "client.h"

static aclrtBinHandle binary;

static aclError load(const char *file) {
  char path[PATH_MAX];
  return aclrtBinaryLoadFromFile(realpath(file, path), NULL, &binary);
}

static aclrtFuncHandle function_named(const char *name) {
  aclrtFuncHandle function;
  OK(load("host-kernels.so"));
  OK(aclrtBinaryGetFunction(binary, name, &function));
  return function;
}

static void launch(aclrtFuncHandle function, aclrtStream stream, void *memory, uint32_t number) {
  aclrtArgsHandle arguments;
  aclrtParamHandle unused;
  OK(aclrtKernelArgsInit(function, &arguments));
  IS(aclrtKernelArgsAppend(arguments, memory, sizeof memory, &unused), 107000);
  OK(aclrtKernelArgsAppend(arguments, &memory, sizeof memory, &unused));
  OK(aclrtKernelArgsAppend(arguments, &number, sizeof number, &unused));
  IS(aclrtLaunchKernelWithConfig(function, 4, stream, NULL, arguments, NULL), 107000);
  OK(aclrtKernelArgsFinalize(arguments));
  IS(aclrtLaunchKernelWithConfig(function, 0, stream, NULL, arguments, NULL), 107000);
  OK(aclrtLaunchKernelWithConfig(function, 4, stream, NULL, arguments, NULL));
}

SCENARIO("a host kernel runs block by block, found by name or by tiling key") {
  aclrtStream stream = open_device(0);
  aclrtFuncHandle keyed;
  uint32_t *memory = device_memory(16);
  aclrtEvent start = start_timer(stream);
  launch(function_named("number_blocks"), stream, memory, 100);
  IS(aclrtBinaryGetFunction(binary, "printf", &keyed), 107000);
  OK(aclrtBinaryGetFunctionByEntry(binary, 7, &keyed));
  launch(keyed, stream, memory, 0);
  IS(aclrtBinaryUnLoad(binary), 107000);
  HOLDS(elapsed_us(start, stream) > 0);
  OK(memcmp(downloaded(memory, 16), (uint32_t[]){4, 101, 102, 103}, 16));
  OK(aclrtBinaryUnLoad(binary));
}

SCENARIO("a kernel that crashes fails the next synchronize and spares the process") {
  aclrtStream stream = open_device(0);
  launch(function_named("overrun"), stream, device_memory(16), getpagesize());
  IS(aclrtSynchronizeStream(stream), 507015);
  SAYS("block 1");
  OK(aclrtSynchronizeStream(stream));
}

SCENARIO("a kernel that hangs times out, or goes with its stream") {
  aclrtStream stream = open_device(0);
  launch(function_named("spin"), stream, device_memory(16), 0);
  IS(aclrtSynchronizeStreamWithTimeout(stream, 20), 507046);
  OK(aclrtDestroyStreamForce(stream));
  OK(aclrtSetOpExecuteTimeOut(1));
  launch(function_named("spin"), NULL, device_memory(16), 0);
  IS(aclrtSynchronizeStream(NULL), 507014);
}

SCENARIO("Ascend machine code is refused with the reason, and so is a relative path") {
  /* The header of an executable for machine 0x1029. */
  const char header[64] = "\177ELF\2\1\1\0\0\0\0\0\0\0\0\0\2\0\x29\x10";
  FILE *file = fopen("ascend.o", "wb");
  fwrite(header, sizeof header, 1, file);
  fclose(file);
  open_device(0);
  IS(load("ascend.o"), 207000);
  SAYS("cannot run Ascend machine code");
  IS(aclrtBinaryLoadFromFile("host-kernels.so", NULL, &binary), 107000);
}
