/*
 * Communicators made from a rank table. No address in the table is ever used: rank 0 hands out the ticket on a local
 * socket that is named after the table's text and has no file behind it.
 */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "hcomm/rank_table.h"

enum { RETRY_US = 10 * 1000 };

static struct sockaddr_un meeting_place(const RankTable *table) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "ascend-rt-%u-%016" PRIx64, getuid(), table->digest);
  return address;
}

static int serve_ticket(int listener, const RankTable *table, Ticket ticket, double deadline_ms) {
  struct sockaddr_un address = meeting_place(table);
  REQUIRE(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, MAX_RANKS) == 0,
          HCCL_E_UNAVAIL, "EI0019: the port is taken; another job is starting from the same rank table");
  for (uint32_t served = 1; served < table->ranks;) {
    REQUIRE(sim_now_ms() < deadline_ms, HCCL_E_TIMEOUT, "EI0015: only %u of %u ranks came", served, table->ranks);
    if (poll(&(struct pollfd){listener, POLLIN, 0}, 1, deadline_ms - sim_now_ms() + 1) <= 0) continue;
    int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (peer < 0) continue;
    served += send(peer, &ticket, sizeof ticket, MSG_NOSIGNAL) == sizeof ticket;
    close(peer);
  }
  return HCCL_SUCCESS;
}

static int fetch_ticket(int connection, const RankTable *table, Ticket *ticket, double deadline_ms) {
  struct sockaddr_un address = meeting_place(table);
  while (connect(connection, (struct sockaddr *)&address, sizeof address) != 0) {
    REQUIRE(sim_now_ms() < deadline_ms, HCCL_E_TIMEOUT, "EI0015: no rank 0 came with the very same rank table");
    usleep(RETRY_US);
  }
  REQUIRE(TEMP_FAILURE_RETRY(recv(connection, ticket, sizeof *ticket, MSG_WAITALL)) == sizeof *ticket,
          HCCL_E_TCP_CONNECT, "EI0015: rank 0 went away");
  return HCCL_SUCCESS;
}

static int share_ticket(const RankTable *table, uint32_t rank, const Settings *settings, Ticket *ticket) {
  if (rank == 0) TRY(sim_shared_create(ticket));
  int endpoint = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  REQUIRE(endpoint >= 0, HCCL_E_SYSCALL, "cannot make a local socket");
  double deadline_ms = sim_connect_deadline_ms(settings);
  sim_unlock();
  int code = rank == 0 ? serve_ticket(endpoint, table, *ticket, deadline_ms)
                       : fetch_ticket(endpoint, table, ticket, deadline_ms);
  sim_lock();
  close(endpoint);
  if (code != HCCL_SUCCESS && rank == 0) close(ticket->fd);
  return code;
}

static int check_caller(const RankTable *table, uint32_t rank) {
  Context *context;
  TRY(sim_hccl_context(&context));
  REQUIRE(rank < table->ranks, HCCL_E_PARA, "EI0004: rank %u is not among the table's %u", rank, table->ranks);
  REQUIRE(table->devices[rank] == context->device->physical, HCCL_E_PARA,
          "EI0014: the table puts rank %u on physical device %d, but this thread is on %d", rank, table->devices[rank],
          context->device->physical);
  FOR_EACH_HANDLE(Communicator, other, HANDLE_COMMUNICATOR) {
    REQUIRE(!other->is_from_rank_table || other->device != context->device, HCCL_E_UNAVAIL,
            "this device already has a communicator from a rank table");
  }
  return HCCL_SUCCESS;
}

HcclResult HcclCommInitClusterInfo(const char *clusterInfo, uint32_t rank, HcclComm *comm) {
  ENTER();
  REQUIRE_HCCL_POINTER(clusterInfo);
  REQUIRE_HCCL_POINTER(comm);
  Settings settings;
  RankTable table;
  Ticket ticket;
  TRY(sim_read_settings(NULL, &settings));
  TRY(sim_read_rank_table(clusterInfo, &table));
  TRY(check_caller(&table, rank));
  TRY(share_ticket(&table, rank, &settings, &ticket));
  TRY(sim_join(ticket, table.ranks, rank, &settings, comm));
  WITH_COMMUNICATOR(communicator, *comm);
  communicator->is_from_rank_table = true;
  return HCCL_SUCCESS;
}
