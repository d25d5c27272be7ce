/* Runs a host kernel on a thread of its own, where a crash fails the task, as on a device, and not the process. */
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "acl/kernels.h"

enum { STILL_RUNNING = -1, STOP_SIGNAL = SIGTRAP, HANDLER_STACK_BYTES = 64 * KIB, STOP_POLL_US = 100 };

typedef struct {
  Task task;
  const Function *function;
  uint32_t blocks;
  Values values;
  bool has_started, has_timed_out;
  pthread_t thread;
  volatile uint32_t block;
  _Atomic int outcome; /* 0, or the signal that ended it */
} Launch;

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
static struct sigaction earlier_actions[NSIG];
static _Thread_local sigjmp_buf *escape;

static void on_crash(int number, siginfo_t *info, void *context) {
  if (escape != NULL) siglongjmp(*escape, number);
  if (earlier_actions[number].sa_flags & SA_SIGINFO) {
    earlier_actions[number].sa_sigaction(number, info, context);
    return;
  }
  sigaction(number, &earlier_actions[number], NULL);
  raise(number);
}

static void catch_crashes(void) {
  struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (size_t index = 0; index < COUNT_OF(crash_signals); index++) {
    sigaction(crash_signals[index], &action, &earlier_actions[crash_signals[index]]);
  }
}

static void run_blocks(Launch *launch) {
  const void *addresses[MAX_ARGUMENTS] = {0};
  const Values *values = &launch->values;
  for (uint32_t index = 0; index < values->count; index++) addresses[index] = values->bytes + values->offsets[index];
  sigset_t crashes;
  sigemptyset(&crashes);
  for (size_t index = 0; index < COUNT_OF(crash_signals); index++) sigaddset(&crashes, crash_signals[index]);
  pthread_sigmask(SIG_UNBLOCK, &crashes, NULL);
  for (; launch->block < launch->blocks; launch->block++) {
    launch->function->entry(&(HostKernelCall){launch->block, launch->blocks, values->count, addresses});
  }
  pthread_sigmask(SIG_BLOCK, &crashes, NULL);
}

static void *run_thread(void *launch) {
  char handler_stack[HANDLER_STACK_BYTES]; /* for a kernel that overflows its own */
  stack_t earlier_stack;
  sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, &earlier_stack);
  sigjmp_buf landing;
  escape = &landing;
  int outcome = sigsetjmp(landing, true);
  if (outcome == 0) run_blocks(launch);
  sigaltstack(&earlier_stack, NULL);
  ((Launch *)launch)->outcome = outcome;
  /* Taking the lock last also keeps this thread alive for whoever holds the lock and signals it. */
  sim_lock();
  sim_wake_sleepers();
  sim_unlock();
  return NULL;
}

/* A launch's latency, plus one pass over each buffer that it was given at the speed of the device's memory. */
static double duration_us(const Task *task) {
  double bytes = 0;
  for (size_t index = 0; index < task->region_count; index++) bytes += task->regions[index]->bytes;
  return sim_machine.kernel_latency_us + sim_transfer_us(bytes, 2 * sim_machine.d2d_gbps);
}

static bool step(Task *task, Stream *stream) {
  Launch *launch = (Launch *)task;
  if (!launch->has_started) launch->thread = sim_start_thread(run_thread, launch);
  launch->has_started = true;
  uint32_t limit_s = sim_process.kernel_timeout_s;
  if (limit_s == 0) limit_s = sim_limits()->kernel_timeout_s;
  if (launch->outcome == STILL_RUNNING) {
    launch->has_timed_out = sim_task_has_run_for(task, limit_s);
    if (launch->has_timed_out) pthread_kill(launch->thread, STOP_SIGNAL);
    return false;
  }
  for (size_t index = 0; index < task->region_count; index++) sim_span_written((Span){.region = task->regions[index]});
  stream->clock_us += sim_jittered(duration_us(task), stream->jitter);
  if (launch->has_timed_out) {
    return sim_task_fail(stream, ACL_ERROR_RT_AICORE_TIMEOUT, "the kernel ran past %u s", limit_s);
  }
  return launch->outcome == 0 ||
         sim_task_fail(stream, ACL_ERROR_RT_AICORE_EXCEPTION, "block %u of the kernel crashed: %s", launch->block,
                       strsignal(launch->outcome));
}

static void release(Task *task) {
  Launch *launch = (Launch *)task;
  if (launch->has_started && launch->outcome == STILL_RUNNING) {
    pthread_kill(launch->thread, STOP_SIGNAL);
    while (launch->outcome == STILL_RUNNING) usleep(STOP_POLL_US);
  }
  launch->function->binary->queued_launches--;
}

static const TaskType launch_type = {.step = step, .release = release};

static void translate_pointers(Launch *launch) {
  Values *values = &launch->values;
  for (uint32_t index = 0; index < values->count; index++) {
    char *address, *value = values->bytes + values->offsets[index];
    Span span;
    memcpy(&address, value, sizeof address);
    if (values->sizes[index] != sizeof address || sim_span(address, 0, &span) != ACL_SUCCESS) continue;
    address = sim_span_data(span);
    memcpy(value, &address, sizeof address);
    sim_task_uses(&launch->task, span);
  }
}

aclError aclrtLaunchKernelWithConfig(aclrtFuncHandle funcHandle, uint32_t numBlocks, aclrtStream stream,
                                     aclrtLaunchKernelCfg *cfg, aclrtArgsHandle argsHandle, void *reserve) {
  ENTER();
  (void)cfg; /* it tunes scheduling on the cores, which the host does not have */
  WITH_HANDLE(Function, function, HANDLE_FUNCTION, funcHandle);
  WITH_HANDLE(Arguments, arguments, HANDLE_ARGUMENTS, argsHandle);
  WITH_STREAM(queue, stream);
  REQUIRE(reserve == NULL, ACL_ERROR_INVALID_PARAM, "reserve must be NULL");
  REQUIRE(numBlocks > 0, ACL_ERROR_RT_PARAM_INVALID, "numBlocks is 0");
  REQUIRE(arguments->function == function && arguments->is_final, ACL_ERROR_RT_PARAM_INVALID,
          "the arguments are another kernel's, or aclrtKernelArgsFinalize was not called");
  TRY(sim_stream_admit(queue));
  static pthread_once_t caught = PTHREAD_ONCE_INIT;
  pthread_once(&caught, catch_crashes);

  Launch *launch = sim_task_new(&launch_type, sizeof *launch);
  launch->function = function;
  launch->blocks = numBlocks;
  launch->values = arguments->values;
  launch->outcome = STILL_RUNNING;
  function->binary->queued_launches++;
  translate_pointers(launch);
  sim_task_queue(&launch->task, queue);
  return ACL_SUCCESS;
}
