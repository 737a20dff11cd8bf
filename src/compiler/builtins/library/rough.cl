// Only this file is compiled without correctly rounded division and roots. So these carry !fpmath,
// which lets a target use faster instructions.
#include "library.h"

EXPORT float rough_sqrt(float x) {
  return sqrt(x);
}
EXPORT float rough_reciprocal(float x) {
  return 1 / x;
}

EXPORT double rough_sqrt(double x) {
  return sqrt(x);
}
EXPORT double rough_reciprocal(double x) {
  return 1 / x;
}
