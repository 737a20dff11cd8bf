// The half_ and native_ functions.
#include "library.h"

#define DEFINE_AS_FULL(name)                                                                       \
  EXPORT float name(float x);                                                                      \
  EXPORT float half_##name(float x) {                                                              \
    return name(x);                                                                                \
  }                                                                                                \
  EXPORT float native_##name(float x) {                                                            \
    return name(x);                                                                                \
  }

DEFINE_AS_FULL(cos)
DEFINE_AS_FULL(exp)
DEFINE_AS_FULL(exp10)
DEFINE_AS_FULL(exp2)
DEFINE_AS_FULL(log)
DEFINE_AS_FULL(log10)
DEFINE_AS_FULL(log2)
DEFINE_AS_FULL(sin)
DEFINE_AS_FULL(tan)

EXPORT float powr(float x, float y);
EXPORT float half_powr(float x, float y) {
  return powr(x, y);
}
EXPORT float native_powr(float x, float y) {
  return powr(x, y);
}
