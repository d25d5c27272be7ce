/* Sleeping and waking. The simulator never spins: sixteen ranks must share two cores. */
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "runtime/tasks.h"

void sim_sleep_on(_Atomic uint32_t *word, uint32_t seen, double limit_ms) {
  uint64_t limit_ns = GREATER(limit_ms, 0) * 1e6;
  struct timespec limit = {limit_ns / 1000000000, limit_ns % 1000000000};
  sim_unlock();
  syscall(SYS_futex, word, FUTEX_WAIT, seen, &limit, NULL, 0);
  sim_lock();
}

void sim_ring(_Atomic uint32_t *word) {
  ++*word;
  syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

pthread_t sim_start_thread(void *(*body)(void *), void *argument) {
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t thread;
  if (pthread_create(&thread, NULL, body, argument) != 0) {
    fputs("ascend-rt simulator: the host cannot start another thread\n", stderr);
    abort();
  }
  pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  return thread;
}
