/* The arithmetic of reductions. These loops are the simulator's hot spot, and the one file compiled for speed. */
#include <string.h>

#include "hcomm/communicator.h"

static inline float float_of(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline uint32_t bits_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

enum { FLOAT_INFINITY = 0x7f800000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00, BFLOAT_NAN = 0x7fc0 };

static inline float from_half(uint16_t half) {
  uint32_t magnitude = half & 0x7fff;
  uint32_t normal = (magnitude << 13) + ((127 - 15) << 23);
  uint32_t bits = magnitude < 0x400 ? bits_of((float)(int32_t)magnitude * 0x1p-24f) : normal;
  if (magnitude >= HALF_INFINITY) bits |= FLOAT_INFINITY;
  return float_of(bits | (uint32_t)(half & 0x8000) << 16);
}

/* Rounds to nearest, ties to even. */
static inline uint16_t to_half(float value) {
  uint32_t magnitude = bits_of(value) & 0x7fffffff;
  uint32_t half = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  /* Adding one half leaves a subnormal's units in the low bits, rounded by the hardware. */
  if (magnitude < bits_of(0x1p-14f)) half = bits_of(float_of(magnitude) + 0.5f) - bits_of(0.5f);
  if (magnitude >= bits_of(0x1p16f)) half = magnitude > FLOAT_INFINITY ? HALF_NAN : HALF_INFINITY;
  return half | (bits_of(value) >> 16 & 0x8000);
}

static inline float from_bfloat(uint16_t bfloat) { return float_of((uint32_t)bfloat << 16); }

static inline uint16_t to_bfloat(float value) {
  uint32_t bits = bits_of(value);
  return value != value ? BFLOAT_NAN : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

#define SAME(value) (value)
#define NEVER_NAN(value) false
#define IS_NAN(value) ((value) != (value))

#define FOLD(Value, load, store, result)                  \
  for (uint64_t index = 0; index < count; index++) {      \
    Value a = load(total[index]), b = load(input[index]); \
    total[index] = store(result);                         \
  }                                                       \
  break

/* Integers add and multiply as `Wrapping`, an unsigned type, so that overflow wraps. NaN wins max and min. */
#define DEFINE_REDUCER(name, Stored, Value, Wrapping, load, store, is_nan)                                         \
  static void name(HcclReduceOp reduction, Stored *restrict total, const Stored *restrict input, uint64_t bytes) { \
    uint64_t count = bytes / sizeof(Stored);                                                                       \
    switch (reduction) {                                                                                           \
      case HCCL_REDUCE_SUM: FOLD(Value, load, store, (Wrapping)a + (Wrapping)b);                                   \
      case HCCL_REDUCE_PROD: FOLD(Value, load, store, ((Wrapping)a) * ((Wrapping)b));                              \
      case HCCL_REDUCE_MAX: FOLD(Value, load, store, a > b || is_nan(a) ? a : b);                                  \
      default: FOLD(Value, load, store, a < b || is_nan(a) ? a : b);                                               \
    }                                                                                                              \
  }

DEFINE_REDUCER(reduce_int8, int8_t, int8_t, uint32_t, SAME, SAME, NEVER_NAN)
DEFINE_REDUCER(reduce_int16, int16_t, int16_t, uint32_t, SAME, SAME, NEVER_NAN)
DEFINE_REDUCER(reduce_int32, int32_t, int32_t, uint32_t, SAME, SAME, NEVER_NAN)
DEFINE_REDUCER(reduce_int64, int64_t, int64_t, uint64_t, SAME, SAME, NEVER_NAN)
DEFINE_REDUCER(reduce_uint64, uint64_t, uint64_t, uint64_t, SAME, SAME, NEVER_NAN)
DEFINE_REDUCER(reduce_fp16, uint16_t, float, float, from_half, to_half, IS_NAN)
DEFINE_REDUCER(reduce_bf16, uint16_t, float, float, from_bfloat, to_bfloat, IS_NAN)
DEFINE_REDUCER(reduce_fp32, float, float, float, SAME, SAME, IS_NAN)
DEFINE_REDUCER(reduce_fp64, double, double, double, SAME, SAME, IS_NAN)

void sim_reduce(HcclDataType type, HcclReduceOp reduction, void *total, const void *input, uint64_t bytes) {
  switch (type) {
    case HCCL_DATA_TYPE_INT8: reduce_int8(reduction, total, input, bytes); break;
    case HCCL_DATA_TYPE_INT16: reduce_int16(reduction, total, input, bytes); break;
    case HCCL_DATA_TYPE_INT32: reduce_int32(reduction, total, input, bytes); break;
    case HCCL_DATA_TYPE_INT64: reduce_int64(reduction, total, input, bytes); break;
    case HCCL_DATA_TYPE_UINT64: reduce_uint64(reduction, total, input, bytes); break;
    case HCCL_DATA_TYPE_FP16: reduce_fp16(reduction, total, input, bytes); break;
    case HCCL_DATA_TYPE_BFP16: reduce_bf16(reduction, total, input, bytes); break;
    case HCCL_DATA_TYPE_FP64: reduce_fp64(reduction, total, input, bytes); break;
    default: reduce_fp32(reduction, total, input, bytes);
  }
}
