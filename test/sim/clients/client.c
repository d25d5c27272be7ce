#include "client.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { MAX_SCENARIOS = 256, MAX_GROUPS = 64 };

static struct {
  const char *title;
  void (*body)(void);
} scenarios[MAX_SCENARIOS];
static int scenario_count;

static struct {
  pthread_barrier_t barrier;
  _Atomic bool is_ready[MAX_GROUPS];
  HcclRootInfo roots[MAX_GROUPS];
} * shared;
static void (*rank_body)(Rank self);

void add_scenario(const char *title, void (*body)(void)) {
  scenarios[scenario_count].title = title;
  scenarios[scenario_count++].body = body;
}

void expect_near(double actual, double expected, double tolerance, const char *text, const char *file, int line) {
  if (fabs(actual - expected) <= tolerance) return;
  const char *message = aclGetRecentErrMsg();
  fprintf(stderr, "%s:%d: %s is %.12g, not %.12g\n%s", file, line, text, actual, expected, message ? message : "");
  _exit(1);
}

aclrtStream open_device(int device) {
  OK(aclInit(NULL));
  OK(aclrtSetDevice(device));
  return new_stream();
}

aclrtStream new_stream(void) {
  aclrtStream stream;
  OK(aclrtCreateStream(&stream));
  return stream;
}

aclrtEvent new_event(void) {
  aclrtEvent event;
  OK(aclrtCreateEvent(&event));
  return event;
}

aclrtEvent new_flag_event(uint32_t flags) {
  aclrtEvent event;
  OK(aclrtCreateEventWithFlag(&event, flags));
  return event;
}

aclrtEvent new_ex_event(uint32_t flags) {
  aclrtEvent event;
  OK(aclrtCreateEventExWithFlag(&event, flags));
  return event;
}

void *device_memory(size_t bytes) {
  void *memory;
  OK(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST_P2P));
  return memory;
}

void *pinned_memory(size_t bytes, int fill) {
  void *memory;
  OK(aclrtMallocHost(&memory, bytes));
  return memset(memory, fill, bytes);
}

void *uploaded(const void *data, size_t bytes) {
  void *memory = device_memory(bytes);
  OK(aclrtMemcpy(memory, bytes, data, bytes, ACL_MEMCPY_HOST_TO_DEVICE));
  return memory;
}

void *downloaded(const void *memory, size_t bytes) {
  void *data = pinned_memory(bytes, 0);
  OK(aclrtMemcpy(data, bytes, memory, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
  return data;
}

size_t count_unlike(const void *data, size_t bytes, int value) {
  size_t count = 0;
  for (size_t index = 0; index < bytes; index++) count += ((const unsigned char *)data)[index] != value;
  return count;
}

size_t free_memory(void) {
  size_t free_bytes, total_bytes;
  OK(aclrtGetMemInfo(ACL_HBM_MEM, &free_bytes, &total_bytes));
  return free_bytes;
}

aclrtEvent start_timer(aclrtStream stream) {
  aclrtEvent event = new_ex_event(ACL_EVENT_TIME_LINE);
  OK(aclrtRecordEvent(event, stream));
  return event;
}

double elapsed_us(aclrtEvent start, aclrtStream stream) {
  aclrtEvent end = start_timer(stream);
  float ms;
  OK(aclrtSynchronizeEvent(end));
  OK(aclrtEventElapsedTime(&ms, start, end));
  return ms * 1e3;
}

HcclResult join_group(int group, uint32_t rank, uint32_t ranks, HcclComm *comm) {
  if (rank == 0) {
    OK(HcclGetRootInfo(&shared->roots[group]));
    shared->is_ready[group] = true;
  }
  while (!shared->is_ready[group]) usleep(1000);
  return HcclCommInitRootInfo(ranks, &shared->roots[group], rank, comm);
}

void meet_processes(void) { pthread_barrier_wait(&shared->barrier); }

void run_processes(uint32_t ranks, void (*body)(Rank self)) {
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pthread_barrierattr_t attributes;
  pthread_barrierattr_init(&attributes);
  pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&shared->barrier, &attributes, ranks);
  for (uint32_t rank = 0; rank < ranks; rank++) {
    if (fork() != 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    body((Rank){rank, ranks, NULL, open_device(rank)});
    meet_processes();
    exit(0);
  }
  for (int status; wait(&status) > 0;) IS(status, 0);
}

static void join_and_run(Rank self) {
  OK(join_group(0, self.rank, self.ranks, &self.comm));
  rank_body(self);
}

void run_ranks(uint32_t ranks, void (*body)(Rank self)) {
  rank_body = body;
  run_processes(ranks, join_and_run);
}

int main(int count, char **arguments) {
  for (int index = 0; count == 2 && index < scenario_count; index++) {
    if (strcmp(scenarios[index].title, arguments[1]) != 0) continue;
    scenarios[index].body();
    puts("done");
    return 0;
  }
  return 2;
}
