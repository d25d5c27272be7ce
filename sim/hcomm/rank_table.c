/* Every version of the table has one object per rank that holds its `device_id`, so scanning for keys is enough. */
#include "hcomm/rank_table.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 16, ABSENT = -1 };

#define BLANKS " \t\r\n"
#define REQUIRE_TABLE(rule, ...) REQUIRE(rule, HCCL_E_PARA, "EI0004: " __VA_ARGS__)

typedef struct {
  long rank, device;
} Entry;

typedef struct {
  RankTable *table;
  Entry open[MAX_DEPTH];
  int depth;
  bool is_version_2, has_bare_numbers;
} Scan;

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static int read_id(Scan *scan, const char *value, long *id) {
  scan->has_bare_numbers |= *value != '"';
  value += *value == '"';
  REQUIRE_TABLE(isdigit((unsigned char)*value), "a rank or device id is not a number");
  *id = strtol(value, NULL, 10);
  return HCCL_SUCCESS;
}

static int read_field(Scan *scan, const char *key, const char *value) {
  if (starts_with(key, "\"rank_id\"")) return read_id(scan, value, &scan->open[scan->depth].rank);
  if (starts_with(key, "\"device_id\"")) return read_id(scan, value, &scan->open[scan->depth].device);
  if (starts_with(key, "\"version\"")) scan->is_version_2 = starts_with(value, "\"2");
  REQUIRE_TABLE(!starts_with(key, "\"status\"") || starts_with(value, "\"completed\""), "status is not \"completed\"");
  return HCCL_SUCCESS;
}

static int close_object(Scan *scan) {
  REQUIRE_TABLE(scan->depth > 0, "the rank table is not JSON");
  Entry entry = scan->open[scan->depth--];
  if (entry.device == ABSENT) return HCCL_SUCCESS;
  RankTable *table = scan->table;
  /* The oldest form has no rank ids, and counts its devices in order. */
  long rank = entry.rank == ABSENT ? (long)table->ranks : entry.rank;
  REQUIRE_TABLE(rank < MAX_RANKS && entry.device < MAX_DEVICES, "rank %ld or its device is out of range", rank);
  REQUIRE_TABLE(table->devices[rank] == NO_DEVICE, "rank %ld is listed twice", rank);
  table->devices[rank] = entry.device;
  table->ranks++;
  return HCCL_SUCCESS;
}

static const char *closing_quote(const char *text) {
  while (*++text != '\0' && *text != '"') text += text[0] == '\\' && text[1] != '\0';
  return text;
}

static int scan_text(const char *text, Scan *scan) {
  REQUIRE_TABLE(text[strspn(text, BLANKS "\xef\xbb\xbf")] == '{', "the rank table is not JSON");
  for (; *text != '\0'; text++) {
    if (*text == '}') TRY(close_object(scan));
    if (*text == '{') {
      REQUIRE_TABLE(++scan->depth < MAX_DEPTH, "the rank table is nested too deeply");
      scan->open[scan->depth] = (Entry){ABSENT, ABSENT};
    }
    if (*text != '"') continue;
    const char *key = text;
    text = closing_quote(text);
    REQUIRE_TABLE(*text == '"', "the rank table is not JSON");
    const char *next = text + 1 + strspn(text + 1, BLANKS);
    if (*next == ':') TRY(read_field(scan, key, next + 1 + strspn(next + 1, BLANKS)));
  }
  REQUIRE_TABLE(scan->depth == 0, "the rank table is cut short");
  REQUIRE_TABLE(scan->is_version_2 || !scan->has_bare_numbers, "before version 2.0 every value must be a string");
  for (uint32_t rank = 0; rank < scan->table->ranks; rank++) {
    REQUIRE_TABLE(scan->table->devices[rank] != NO_DEVICE, "rank %u is missing", rank);
  }
  return HCCL_SUCCESS;
}

int sim_read_rank_table(const char *path, RankTable *table) {
  FILE *file = fopen(path, "re");
  REQUIRE_TABLE(file != NULL, "cannot read %s: %s", path, strerror(errno));
  char *text = NULL;
  size_t capacity = 0;
  ssize_t length = getdelim(&text, &capacity, '\0', file);
  fclose(file);
  *table = (RankTable){0};
  for (int rank = 0; rank < MAX_RANKS; rank++) table->devices[rank] = NO_DEVICE;
  for (ssize_t index = 0; index < length; index++) table->digest = sim_scramble(table->digest + text[index]);
  int code = scan_text(length > 0 ? text : "", &(Scan){.table = table});
  free(text);
  return code;
}
