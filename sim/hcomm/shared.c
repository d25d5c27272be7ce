#include "hcomm/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SHARED_NAME "ascend-rt-communicator-%016" PRIx64
#define PEER_FILE "/proc/%d/fd/%d"

int sim_shared_create(Ticket *ticket) {
  static uint64_t made;
  uint64_t nonce = sim_scramble(sim_scramble(getpid()) + sim_scramble(made++) + (uint64_t)(sim_now_ms() * 1e6));
  char name[NAME_BYTES];
  snprintf(name, sizeof name, SHARED_NAME, nonce);
  int fd = memfd_create(name, MFD_CLOEXEC);
  REQUIRE(fd >= 0 && ftruncate(fd, sizeof(Shared)) == 0, HCCL_E_SYSCALL, "cannot make shared memory: %s",
          strerror(errno));
  *ticket = (Ticket){getpid(), fd, nonce};
  return HCCL_SUCCESS;
}

int sim_open_peer_file(pid_t pid, int fd, int flags) {
  char path[NAME_BYTES];
  snprintf(path, sizeof path, PEER_FILE, pid, fd);
  return open(path, flags | O_CLOEXEC);
}

/* The descriptor's number may have gone to another file since the ticket was made. */
static bool is_still_open(Ticket ticket) {
  char path[NAME_BYTES], name[NAME_BYTES], target[2 * NAME_BYTES] = "";
  snprintf(path, sizeof path, PEER_FILE, ticket.pid, ticket.fd);
  snprintf(name, sizeof name, SHARED_NAME, ticket.nonce);
  return readlink(path, target, sizeof target - 1) > 0 && strstr(target, name) != NULL;
}

int sim_shared_attach(Ticket ticket, Shared **shared) {
  int fd = is_still_open(ticket) ? sim_open_peer_file(ticket.pid, ticket.fd, O_RDWR) : -1;
  REQUIRE(fd >= 0, HCCL_E_TCP_CONNECT,
          "EI0015: cannot reach root process %d. It must stay alive, its root info serves one communicator, and "
          "simulated ranks must share a host, a user and a process namespace",
          ticket.pid);
  *shared = mmap(NULL, sizeof **shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  close(fd);
  REQUIRE(*shared != MAP_FAILED, HCCL_E_SYSCALL, "cannot map shared memory");
  return HCCL_SUCCESS;
}

void sim_meeting_arrive(Meeting *meeting, uint32_t ranks) {
  if (++meeting->arrivals % ranks == 0) sim_ring(&meeting->bell);
}

bool sim_meeting_is_over(Meeting *meeting, uint32_t ranks, uint64_t number) {
  return meeting->arrivals >= number * ranks;
}
