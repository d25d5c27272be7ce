#include <pthread.h>

#include "client.h"

enum { SYNC = 1, TIME_LINE = 8 };

/* Holds a stream as hccl_test does, and returns the event whose record releases it. */
static aclrtEvent hold(aclrtStream stream, aclrtEvent gate) {
  OK(aclrtStreamWaitEvent(stream, gate));
  OK(aclrtResetEvent(gate, stream));
  return gate;
}

SCENARIO("each kind of event answers a wait before any record, and a reset, as the vendor's does") {
  aclrtStream stream = open_device(0);
  aclrtEvent timed = new_flag_event(TIME_LINE), ex = new_ex_event(SYNC | TIME_LINE), unused;
  IS(aclrtCreateEventWithFlag(&unused, 0), 107000);
  IS(aclrtCreateEventExWithFlag(&unused, 0), 107000);
  IS(aclrtStreamWaitEvent(stream, new_event()), 107000);
  IS(aclrtResetEvent(new_event(), stream), 207000);
  OK(aclrtRecordEvent(timed, stream));
  IS(aclrtStreamWaitEvent(stream, timed), 207000);
  IS(aclrtResetEvent(timed, stream), 207000);
  OK(aclrtStreamWaitEvent(stream, ex));
  IS(aclrtResetEvent(ex, stream), 207000);
  OK(aclrtSynchronizeStreamWithTimeout(stream, 5000));
  OK(aclrtStreamWaitEvent(stream, new_flag_event(SYNC)));
  IS(aclrtSynchronizeStreamWithTimeout(stream, 20), 507046);
  IS(aclrtSynchronizeStreamWithTimeout(stream, 0), 107000);
  IS(aclrtSynchronizeEventWithTimeout(start_timer(stream), 20), 507047);
  OK(aclrtDestroyStreamForce(stream));
}

SCENARIO("status calls differ in polarity, and pending work is first not ready, then complete") {
  aclrtStream stream = open_device(0);
  aclrtEvent plain = new_event(), ex = new_ex_event(SYNC);
  aclrtEventRecordedStatus recorded;
  aclrtEventWaitStatus waited;
  aclrtStreamStatus idle;
  OK(aclrtSynchronizeEvent(plain));
  OK(aclrtQueryEventStatus(plain, &recorded));
  IS(recorded, 0);
  OK(aclrtQueryEventStatus(ex, &recorded));
  IS(recorded, 1);
  IS(aclrtQueryEventWaitStatus(ex, &waited), 207000);
  OK(aclrtRecordEvent(ex, stream));
  for (int expected = 0; expected <= 1; expected++) {
    OK(aclrtQueryEventStatus(ex, &recorded));
    IS(recorded, expected);
  }
  OK(aclrtStreamQuery(stream, &idle));
  IS(idle, 0);
}

static void time_a_fill(aclrtStream stream, aclrtEvent start, aclrtEvent end) {
  OK(aclrtRecordEvent(start, stream));
  OK(aclrtMemsetAsync(device_memory(KIB), KIB, 0, KIB, stream));
  OK(aclrtRecordEvent(end, stream));
}

SCENARIO("elapsed time gives 507000 unrecorded, 107006 pending or untimed, and is negative reversed") {
  aclrtStream stream = open_device(0);
  aclrtEvent start = new_event(), end = new_event(), untimed = new_ex_event(SYNC);
  float ms;
  IS(aclrtEventElapsedTime(&ms, start, end), 507000);
  time_a_fill(stream, start, end);
  OK(aclrtRecordEvent(untimed, stream));
  IS(aclrtEventElapsedTime(&ms, start, end), 107006);
  OK(aclrtSynchronizeStream(stream));
  IS(aclrtEventElapsedTime(&ms, start, untimed), 107006);
  OK(aclrtEventElapsedTime(&ms, end, start));
  HOLDS(ms < 0);
}

SCENARIO_WITH("machine=950", "the 950 answers a pending elapsed time with success and garbage") {
  aclrtStream stream = open_device(0);
  aclrtEvent start = new_event(), end = new_event();
  float ms;
  time_a_fill(stream, start, end);
  OK(aclrtEventElapsedTime(&ms, start, end));
  HOLDS(ms > 1e6);
}

SCENARIO_WITH("machine=310p", "WithFlag events run out at creation, plain ones at record, and Ex ones not at all") {
  aclrtStream stream = open_device(0);
  aclrtEvent last = NULL, unused;
  for (int made = 0; made < 3000; made++) OK(aclrtRecordEvent(new_ex_event(SYNC), stream));
  OK(aclrtSynchronizeStream(stream));
  for (int made = 0; made < 1023; made++) last = new_flag_event(SYNC);
  IS(aclrtCreateEventWithFlag(&unused, SYNC), 207007);
  IS(aclrtRecordEvent(new_event(), stream), 207007);
  OK(aclrtDestroyEvent(last));
  OK(aclrtRecordEvent(new_event(), stream));
}

/* One stream fills a buffer and another downloads it. Returns how many bytes arrived stale. */
static size_t stale_bytes(bool waits) {
  aclrtStream producer = new_stream(), consumer = new_stream();
  aclrtEvent filled = new_ex_event(SYNC);
  char *result = pinned_memory(KIB, 0), *memory = uploaded(result, KIB);
  OK(aclrtMemsetAsync(memory, KIB, 1, KIB, producer));
  OK(aclrtRecordEvent(filled, producer));
  if (waits) OK(aclrtStreamWaitEvent(consumer, filled));
  OK(aclrtMemcpyAsync(result, KIB, memory, KIB, D2H, consumer));
  /* The wait keeps the earlier record, so this later fill must not be seen. */
  OK(aclrtMemsetAsync(memory, KIB, 2, KIB, producer));
  OK(aclrtRecordEvent(filled, producer));
  OK(aclrtDestroyEvent(filled));
  OK(aclrtSynchronizeStream(consumer));
  return count_unlike(result, KIB, 1);
}

SCENARIO("a wait orders two streams, and a missing wait gives stale data") {
  open_device(0);
  IS(stale_bytes(true), 0);
  IS(stale_bytes(false), KIB);
}

SCENARIO_WITH("early-event", "early-event makes a wait useless") {
  open_device(0);
  IS(stale_bytes(true), KIB);
}

SCENARIO("a WithFlag(SYNC) event holds a stream again and again, but needs its resets") {
  aclrtStream stream = open_device(0), opener = new_stream();
  aclrtEvent gate = new_flag_event(SYNC);
  for (int round = 0; round < 3; round++) {
    hold(stream, gate);
    IS(aclrtSynchronizeStreamWithTimeout(stream, 5), 507046);
    OK(aclrtRecordEvent(gate, opener));
    OK(aclrtSynchronizeStream(stream));
  }
  OK(aclrtRecordEvent(gate, opener));
  IS(aclrtRecordEvent(gate, opener), 107000);
}

SCENARIO("a stream takes any amount of work, but only 2048 tasks behind a hold") {
  aclrtStream stream = open_device(0), held = new_stream();
  void *memory = device_memory(64);
  for (int queued = 0; queued < 5000; queued++) OK(aclrtMemsetAsync(memory, 64, 0, 64, stream));
  hold(held, new_flag_event(SYNC));
  for (int queued = 2; queued < 2048; queued++) OK(aclrtMemsetAsync(memory, 64, 0, 64, held));
  IS(aclrtMemsetAsync(memory, 64, 0, 64, held), 507002);
}

static int order[4], steps;

static void note(void *step) { order[steps++] = (intptr_t)step; }

SCENARIO("host functions and callbacks run in stream order, on the right thread") {
  aclrtStream stream = open_device(0), other = new_stream();
  OK(aclrtLaunchHostFunc(stream, note, (void *)1));
  OK(aclrtLaunchHostFunc(stream, note, (void *)2));
  OK(aclrtSynchronizeStream(stream));
  IS(aclrtLaunchCallback(note, NULL, ACL_CALLBACK_BLOCK, other), 107015);
  OK(aclrtSubscribeReport(pthread_self(), other));
  IS(aclrtProcessReport(5), 507012);
  OK(aclrtLaunchCallback(note, (void *)3, ACL_CALLBACK_BLOCK, other));
  IS(aclrtSynchronizeStreamWithTimeout(other, 5), 507046);
  OK(aclrtProcessReport(5000));
  OK(aclrtSynchronizeStream(other));
  IS(100 * order[0] + 10 * order[1] + order[2], 123);
}
