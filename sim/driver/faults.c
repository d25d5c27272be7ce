#include "driver/faults.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

typedef struct {
  FaultKind kind;
  int device, peer, stage;
  char call[NAME_BYTES]; /* "*" for any */
  double amount;         /* the code, milliseconds, bytes, factor or percentage */
  double ends_epoch_ms;  /* 0 for never */
  uint64_t after, seed;
  _Atomic uint64_t occasions[MAX_DEVICES + 1]; /* the first counts those with no device */
} Fault;

enum { SAMPLES_PER_SPIKE = 40, SPIKE_FACTOR = 5, CHATTER_LINES = 200 };

static const char *const kind_names[FAULT_KINDS] = {
    "corrupt",  "nan",    "error",    "hang",        "crash", "delay",       "stall",     "stuck-bit",
    "ecc",      "silent", "misroute", "early-event", "busy",  "held-memory", "slow-link", "slow-host-link",
    "slow-nic", "jitter", "chatter",
};

static Fault *faults;
static size_t fault_count;

#define FOR_EACH_FAULT(fault) for (Fault *fault = faults; fault_count > 0 && fault < faults + fault_count; fault++)

__attribute__((constructor)) static void read_faults(void) {
  const char *text = getenv("ASCEND_RT_SIM_FAULTS");
  Fault fault = {0};
  char kind[NAME_BYTES];
  int length;
  while (text != NULL && sscanf(text, "%63s %d %d %d %63s %lf %lf %" SCNu64 " %" SCNu64 "%n", kind, &fault.device,
                                &fault.peer, &fault.stage, fault.call, &fault.amount, &fault.ends_epoch_ms,
                                &fault.after, &fault.seed, &length) == 9) {
    text += length;
    fault.kind = 0;
    while (fault.kind < FAULT_KINDS && strcmp(kind, kind_names[fault.kind]) != 0) fault.kind++;
    faults = sim_resize(faults, (fault_count + 1) * sizeof fault);
    faults[fault_count++] = fault;
  }
}

static bool covers(int named, int device) { return named == NO_DEVICE || named == device; }

static bool covers_call(const Fault *fault, const char *call) {
  return fault->call[0] == '*' || strcmp(fault->call, call) == 0;
}

static bool has_ended(const Fault *fault) {
  if (fault->ends_epoch_ms == 0) return false;
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6 > fault->ends_epoch_ms;
}

static bool count_occasion(Fault *fault, int device) {
  return fault->occasions[device + 1]++ >= fault->after && !has_ended(fault);
}

static bool strikes(Fault *fault, FaultKind kind, int device) {
  return fault->kind == kind && covers(fault->device, device) && count_occasion(fault, device);
}

bool sim_fault_strikes(FaultKind kind, int device) {
  bool struck = false;
  FOR_EACH_FAULT(fault) struck |= strikes(fault, kind, device);
  return struck;
}

double sim_slowdown(FaultKind kind, int device, int peer) {
  double factor = 1;
  FOR_EACH_FAULT(fault) {
    bool forward = covers(fault->device, device) && covers(fault->peer, peer);
    bool backward = peer != NO_DEVICE && covers(fault->device, peer) && covers(fault->peer, device);
    if (fault->kind == kind && (forward || backward) && count_occasion(fault, device)) factor *= fault->amount;
  }
  return factor;
}

uint64_t sim_memory_held_by_others(int device) {
  double bytes = 0;
  FOR_EACH_FAULT(fault) {
    if (strikes(fault, FAULT_HELD_MEMORY, device)) bytes += fault->amount;
  }
  return LESSER(bytes, sim_machine.memory_bytes - sim_machine.reserved_bytes);
}

Damage sim_damage(DamageStage stage, int device, const char *call) {
  Damage damage = {DAMAGE_NONE, 0};
  FOR_EACH_FAULT(fault) {
    if (fault->stage != (int)stage || !covers_call(fault, call)) continue;
    if (strikes(fault, FAULT_NAN, device)) damage.kind = DAMAGE_NAN;
    if (strikes(fault, FAULT_CORRUPT, device)) {
      /* The place moves on, or a second transfer of the same data would flip the bit back. */
      damage = (Damage){DAMAGE_BIT, sim_scramble(device) % GIB + fault->occasions[device + 1] * 8 * 7919};
    }
  }
  return damage;
}

void sim_apply_damage(Damage damage, char *part, uint64_t offset, uint64_t bytes, uint64_t total) {
  if (damage.kind == DAMAGE_NONE || bytes == 0) return;
  if (damage.kind == DAMAGE_NAN) {
    memset(part, 0xff, bytes); /* NaN in every floating-point type */
    return;
  }
  /* The top exponent bit of an element of any width, which no rounding can absorb. */
  uint64_t byte = LESSER((damage.place % total) | 7, total - 1);
  if (byte >= offset && byte - offset < bytes) part[byte - offset] ^= 0x40;
}

/* Evenly spread over [-1, 1). */
static double spread(uint64_t bits) { return (double)(bits >> 11) / (double)((uint64_t)1 << 52) - 1; }

double sim_jitter(int device, uint64_t sample) {
  FOR_EACH_FAULT(fault) {
    if (!strikes(fault, FAULT_JITTER, device)) continue;
    uint64_t run = sim_scramble(fault->seed);
    uint64_t draw = sim_scramble(sim_scramble(run + sim_machine.node * MAX_DEVICES + device) + sample);
    double spike = sim_scramble(draw) % SAMPLES_PER_SPIKE == 0 ? SPIKE_FACTOR : 0;
    return 1 + fault->amount / 100 * (spread(run) / 2 + spread(draw) + spike);
  }
  return 0;
}

static void sleep_ms(double ms) {
  struct timespec left = {(time_t)(ms / 1e3), (long)((uint64_t)(ms * 1e6) % 1000000000)};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}

static void crash(void) {
  /* A core dump of a deliberate crash would only litter the user's directory. */
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  signal(SIGSEGV, SIG_DFL);
  raise(SIGSEGV);
}

static void chatter(const char *call) {
  static _Atomic uint64_t lines;
  if (lines++ >= CHATTER_LINES) return;
  dprintf(STDOUT_FILENO, "[INFO] ASCENDCL(%d,simulator):1970-01-01-00:00:00.000.000 [faults.c:1]start to execute %s\n",
          getpid(), call);
}

int sim_call_faults(const char *call, int device, double *late_us) {
  sim_begin_call(call);
  int code = 0;
  FOR_EACH_FAULT(fault) {
    if (!covers_call(fault, call)) continue;
    if (strikes(fault, FAULT_CHATTER, device)) chatter(call);
    if (strikes(fault, FAULT_CRASH, device)) crash();
    if (strikes(fault, FAULT_HANG, device)) {
      for (;;) pause();
    }
    if (strikes(fault, FAULT_DELAY, device)) {
      sleep_ms(fault->amount);
      *late_us += fault->amount * 1e3;
    }
    if (strikes(fault, FAULT_ERROR, device)) code = sim_fail((int)fault->amount, "an injected fault failed this call");
  }
  return code;
}
