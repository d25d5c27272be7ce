/* Loading a kernel and gathering its arguments. */
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "acl/kernels.h"

static int check_file(const char *path) {
  REQUIRE(path[0] == '/', ACL_ERROR_RT_PARAM_INVALID, "%s is not an absolute path", path);
  FILE *file = fopen(path, "rbe");
  REQUIRE(file != NULL, ACL_ERROR_RT_PARAM_INVALID, "cannot read %s: %s", path, strerror(errno));
  Elf64_Ehdr header;
  bool is_elf = fread(&header, sizeof header, 1, file) == 1 && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
  fclose(file);
  REQUIRE(is_elf, ACL_ERROR_RT_PARAM_INVALID, "%s is not an ELF file", path);
  REQUIRE(header.e_type == ET_DYN && (header.e_machine == EM_X86_64 || header.e_machine == EM_AARCH64),
          ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
          "the simulator cannot run Ascend machine code, only a shared object built for this host with "
          "sim/include/host_kernel.h, and %s is not one",
          path);
  return ACL_SUCCESS;
}

aclError aclrtBinaryLoadFromFile(const char *binPath, aclrtBinaryLoadOptions *options, aclrtBinHandle *binHandle) {
  ENTER();
  (void)options; /* they choose among kinds of core, and the host has one */
  REQUIRE_POINTER(binPath);
  REQUIRE_POINTER(binHandle);
  WITH_CONTEXT(context);
  TRY(check_file(binPath));
  void *library = dlopen(binPath, RTLD_NOW | RTLD_LOCAL);
  REQUIRE(library != NULL, ACL_ERROR_RT_PARAM_INVALID, "%s", dlerror());
  Binary *binary = sim_allocate(sizeof *binary);
  *binary = (Binary){.library = library, .context = context};
  *binHandle = sim_handle_open(HANDLE_BINARY, binary);
  return ACL_SUCCESS;
}

/* AscendCL has no call that frees functions or arguments; they go with their binary. */
static void forget_functions(const Binary *binary) {
  FOR_EACH_HANDLE(Arguments, arguments, HANDLE_ARGUMENTS) {
    if (arguments->function->binary != binary) continue;
    sim_handle_close(arguments->handle);
    free(arguments);
  }
  FOR_EACH_HANDLE(Function, function, HANDLE_FUNCTION) {
    if (function->binary != binary) continue;
    sim_handle_close(function->handle);
    free(function);
  }
}

aclError aclrtBinaryUnLoad(aclrtBinHandle binHandle) {
  ENTER();
  WITH_HANDLE(Binary, binary, HANDLE_BINARY, binHandle);
  WITH_CONTEXT(context);
  REQUIRE(binary->context == context, ACL_ERROR_RT_PARAM_INVALID, "unload a binary in the context that loaded it");
  REQUIRE(binary->queued_launches == 0, ACL_ERROR_RT_PARAM_INVALID, "a launch from this binary is still queued");
  forget_functions(binary);
  dlclose(binary->library);
  sim_handle_close(binHandle);
  free(binary);
  return ACL_SUCCESS;
}

static int find_function(aclrtBinHandle binHandle, const char *prefix, const char *name, aclrtFuncHandle *funcHandle) {
  REQUIRE_POINTER(funcHandle);
  WITH_HANDLE(Binary, binary, HANDLE_BINARY, binHandle);
  char symbol[MESSAGE_BYTES];
  snprintf(symbol, sizeof symbol, "%s%s", prefix, name);
  void *entry = dlsym(binary->library, symbol);
  REQUIRE(entry != NULL, ACL_ERROR_RT_PARAM_INVALID, "the binary has no kernel %s", name);
  Function *function = sim_allocate(sizeof *function);
  *function = (Function){sim_handle_open(HANDLE_FUNCTION, function), binary, entry};
  *funcHandle = function->handle;
  return ACL_SUCCESS;
}

aclError aclrtBinaryGetFunction(aclrtBinHandle binHandle, const char *kernelName, aclrtFuncHandle *funcHandle) {
  ENTER();
  REQUIRE_POINTER(kernelName);
  return find_function(binHandle, "host_kernel_named_", kernelName, funcHandle);
}

aclError aclrtBinaryGetFunctionByEntry(aclrtBinHandle binHandle, uint64_t funcEntry, aclrtFuncHandle *funcHandle) {
  ENTER();
  char key[NAME_BYTES];
  snprintf(key, sizeof key, "%" PRIu64, funcEntry);
  return find_function(binHandle, "host_kernel_keyed_", key, funcHandle);
}

aclError aclrtKernelArgsInit(aclrtFuncHandle funcHandle, aclrtArgsHandle *argsHandle) {
  ENTER();
  REQUIRE_POINTER(argsHandle);
  WITH_HANDLE(Function, function, HANDLE_FUNCTION, funcHandle);
  Arguments *arguments = sim_allocate(sizeof *arguments);
  arguments->function = function;
  *argsHandle = arguments->handle = sim_handle_open(HANDLE_ARGUMENTS, arguments);
  return ACL_SUCCESS;
}

static int check_value(const void *param, size_t paramSize) {
  REQUIRE_POINTER(param);
  REQUIRE(paramSize > 0, ACL_ERROR_INVALID_PARAM, "paramSize is 0");
  REQUIRE(sim_span_device((Span){.region = sim_region_at(param)}) == NULL, ACL_ERROR_RT_PARAM_INVALID,
          "param is a device pointer; pass the address of the pointer");
  return ACL_SUCCESS;
}

aclError aclrtKernelArgsAppend(aclrtArgsHandle argsHandle, void *param, size_t paramSize,
                               aclrtParamHandle *paramHandle) {
  ENTER();
  REQUIRE_POINTER(paramHandle);
  TRY(check_value(param, paramSize));
  WITH_HANDLE(Arguments, arguments, HANDLE_ARGUMENTS, argsHandle);
  Values *values = &arguments->values;
  REQUIRE(!arguments->is_final, ACL_ERROR_RT_PARAM_INVALID, "the arguments were finalized");
  REQUIRE(values->count < MAX_ARGUMENTS && paramSize <= MAX_ARGUMENT_BYTES - values->used_bytes,
          ACL_ERROR_RT_PARAM_INVALID, "the simulator takes %d arguments of %d bytes in all", MAX_ARGUMENTS,
          MAX_ARGUMENT_BYTES);
  memcpy(values->bytes + values->used_bytes, param, paramSize);
  values->offsets[values->count] = values->used_bytes;
  values->sizes[values->count] = paramSize;
  values->used_bytes += sim_round_up(paramSize, sizeof(uint64_t));
  *paramHandle = &values->sizes[values->count++];
  return ACL_SUCCESS;
}

aclError aclrtKernelArgsParaUpdate(aclrtArgsHandle argsHandle, aclrtParamHandle paramHandle, void *param,
                                   size_t paramSize) {
  ENTER();
  TRY(check_value(param, paramSize));
  WITH_HANDLE(Arguments, arguments, HANDLE_ARGUMENTS, argsHandle);
  Values *values = &arguments->values;
  uintptr_t index = ((uintptr_t)paramHandle - (uintptr_t)values->sizes) / sizeof *values->sizes;
  REQUIRE(index < values->count && values->sizes[index] == paramSize, ACL_ERROR_RT_PARAM_INVALID,
          "the parameter is not one of these arguments, or has another size");
  memcpy(values->bytes + values->offsets[index], param, paramSize);
  arguments->is_final = false;
  return ACL_SUCCESS;
}

aclError aclrtKernelArgsFinalize(aclrtArgsHandle argsHandle) {
  ENTER();
  WITH_HANDLE(Arguments, arguments, HANDLE_ARGUMENTS, argsHandle);
  arguments->is_final = true;
  return ACL_SUCCESS;
}
