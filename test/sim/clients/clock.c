/* Modelled times. These compare times with one another, so that tuning the model cannot break them. */
#include "client.h"

enum { BYTES = 4 * MIB };

static double copy_us(aclrtStream stream, void *to, const void *from, size_t bytes, aclrtMemcpyKind kind) {
  aclrtEvent start = start_timer(stream);
  OK(aclrtMemcpyAsync(to, bytes, from, bytes, kind, stream));
  return elapsed_us(start, stream);
}

static double upload_us(int device, size_t bytes) {
  OK(aclrtSetDevice(device));
  return copy_us(new_stream(), device_memory(bytes), pinned_memory(bytes, 0), bytes, H2D);
}

SCENARIO("a copy takes a latency plus its bytes, whatever the host does meanwhile") {
  aclrtStream stream = open_device(0);
  double one = upload_us(0, MIB), two = upload_us(0, 2 * MIB);
  NEAR(upload_us(0, 3 * MIB) - two, two - one, 0.05);
  NEAR(MIB / (two - one) / 1e3, 25, 5);
  aclrtEvent start = start_timer(stream);
  usleep(30000);
  OK(aclrtMemcpyAsync(device_memory(MIB), MIB, pinned_memory(MIB, 0), MIB, H2D, stream));
  NEAR(elapsed_us(start, stream), one, 0.05);
}

/* The time of an upload on one stream while another stream, waited for first, runs a second copy. */
static double upload_beside_us(aclrtMemcpyKind kind) {
  aclrtStream first = new_stream(), second = new_stream();
  void *host = pinned_memory(BYTES, 0), *memory = device_memory(BYTES), *other = device_memory(BYTES);
  aclrtEvent start = start_timer(second);
  OK(aclrtMemcpyAsync(kind == H2D ? other : host, BYTES, kind == H2D ? host : other, BYTES, kind, first));
  OK(aclrtMemcpyAsync(memory, BYTES, host, BYTES, H2D, second));
  aclrtEvent end = start_timer(second);
  OK(aclrtSynchronizeStream(first));
  OK(aclrtSynchronizeStream(second));
  float ms;
  OK(aclrtEventElapsedTime(&ms, start, end));
  return ms * 1e3;
}

SCENARIO("copies in opposite directions overlap, and those in one direction share the link") {
  open_device(0);
  double alone = upload_us(0, BYTES);
  NEAR(upload_beside_us(D2H), alone, 0.05);
  NEAR(upload_beside_us(H2D) / alone, 2, 0.1);
}

SCENARIO_WITH("slow-host-link:device=1,factor=2", "slow-host-link slows its own device by the factor") {
  open_device(0);
  NEAR(upload_us(1, MIB) / upload_us(0, MIB), 2, 0.01);
}

static double peer_us(int from, int to) {
  OK(aclrtSetDevice(to));
  OK(aclrtDeviceEnablePeerAccess(from, 0));
  void *target = device_memory(MIB);
  OK(aclrtSetDevice(from));
  OK(aclrtDeviceEnablePeerAccess(to, 0));
  return copy_us(new_stream(), target, device_memory(MIB), MIB, D2D);
}

SCENARIO_WITH("slow-link:device=2,peer=5,factor=4", "slow-link slows copies both ways on that link and no other") {
  open_device(0);
  double healthy = peer_us(0, 1);
  NEAR(peer_us(2, 5) / healthy, 4, 0.01);
  NEAR(peer_us(5, 2) / healthy, 4, 0.01);
  NEAR(peer_us(2, 4) / healthy, 1, 0.01);
}

SCENARIO_WITH("jitter:percent=3,seed=1,device=1", "jitter varies whole samples by its percentage, with rare spikes") {
  open_device(0);
  double steady = upload_us(0, 256 * KIB), least = 2, most = 0;
  OK(aclrtSetDevice(1));
  aclrtStream stream = new_stream();
  void *host = pinned_memory(256 * KIB, 0), *memory = device_memory(256 * KIB);
  int spikes = 0;
  for (int sample = 0; sample < 800; sample++) {
    double ratio = copy_us(stream, memory, host, 256 * KIB, H2D) / steady;
    spikes += ratio > 1.08;
    least = fmin(least, ratio);
    if (ratio <= 1.08) most = fmax(most, ratio);
  }
  NEAR(spikes, 20, 12);
  NEAR(most - least, 0.06, 0.006);
  NEAR((most + least) / 2, 1, 0.017);
}

static double all_reduce_us(Rank self, HcclComm comm) {
  void *memory = device_memory(MIB);
  OK(HcclAllReduce(memory, memory, 1, HCCL_DATA_TYPE_INT32, HCCL_REDUCE_SUM, comm, self.stream));
  aclrtEvent start = start_timer(self.stream);
  OK(HcclAllReduce(memory, memory, MIB / 4, HCCL_DATA_TYPE_INT32, HCCL_REDUCE_SUM, comm, self.stream));
  return elapsed_us(start, self.stream);
}

/* Pairs {0,1} and {2,3}, then {0,2} and {1,3}. Returns the first pair's time over the second's. */
static double ratio_of_pairings(Rank self) {
  HcclComm neighbours, crossing;
  OK(join_group(self.rank / 2, self.rank % 2, 2, &neighbours));
  OK(join_group(2 + self.rank % 2, self.rank / 2, 2, &crossing));
  double first_us = all_reduce_us(self, neighbours);
  return first_us / all_reduce_us(self, crossing);
}

static void expect_slow_pair(Rank self) { NEAR(ratio_of_pairings(self), self.rank >= 2 ? 4 : 1, 0.01); }

SCENARIO_WITH("slow-link:device=2,peer=3,factor=4", "only a communicator with both ends of a slow link is slow") {
  run_processes(4, expect_slow_pair);
}

static void expect_fast_card(Rank self) { HOLDS(ratio_of_pairings(self) != 1); }

SCENARIO_WITH("machine=a3", "an A3 card's two chips have another link than two cards") {
  run_processes(4, expect_fast_card);
}

static void expect_skew(Rank self) {
  OK(HcclBarrier(self.comm, self.stream));
  OK(aclrtSynchronizeStream(self.stream));
  free_memory();
  aclrtEvent start = start_timer(self.stream);
  OK(HcclBarrier(self.comm, self.stream));
  double time_us = elapsed_us(start, self.stream);
  HOLDS(self.rank == 1 ? time_us < 1000 : time_us > 20000 && time_us < 21000);
}

SCENARIO_WITH("delay:device=1,call=aclrtGetMemInfo,ms=20", "a collective starts when the last rank reaches it") {
  run_ranks(2, expect_skew);
}
