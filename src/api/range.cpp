#include "api/range.h"

#include "runtime/error.h"

namespace tenon::api {

runtime::Range checked_range(cl_uint dimensions, const size_t* offset, const size_t* size,
                             const size_t* group) {
  using runtime::require;
  require(dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION,
          "a range has 1 to 3 dimensions, not {}", dimensions);
  runtime::Range range;
  range.dimensions = dimensions;
  if (group != nullptr)
    range.group = {1, 1, 1};
  uint64_t items = 1;
  for (cl_uint d = 0; d < dimensions; ++d) {
    range.offset[d] = offset != nullptr ? offset[d] : 0;
    range.size[d] = size != nullptr ? size[d] : 0;
    if (group != nullptr)
      (*range.group)[d] = group[d];
    require(range.size[d] <= SIZE_MAX - range.offset[d], CL_INVALID_GLOBAL_OFFSET,
            "the global ids of dimension {} do not fit a size_t", d);
    require(!__builtin_mul_overflow(items, range.size[d], &items), CL_INVALID_GLOBAL_WORK_SIZE,
            "the number of work-items does not fit a size_t");
  }
  return range;
}

} // namespace tenon::api
