#include "api/call.h"
#include "api/info.h"

namespace tenon::api {
namespace {

Sampler* create_sampler(Context& context, uint64_t normalized, uint64_t addressing, uint64_t filter,
                        std::vector<cl_sampler_properties> properties) {
  require(context.has_images(), CL_INVALID_OPERATION, "no device of the context has images");
  require(normalized <= CL_TRUE, CL_INVALID_VALUE,
          "whether coordinates are normalized must be CL_TRUE or CL_FALSE, not {}", normalized);
  require(addressing >= CL_ADDRESS_NONE && addressing <= CL_ADDRESS_MIRRORED_REPEAT,
          CL_INVALID_VALUE, "{:#x} is not an addressing mode", addressing);
  require(filter == CL_FILTER_NEAREST || filter == CL_FILTER_LINEAR, CL_INVALID_VALUE,
          "{:#x} is not a filter mode", filter);
  const Sampler::Modes modes{normalized != CL_FALSE, static_cast<cl_addressing_mode>(addressing),
                             static_cast<cl_filter_mode>(filter)};
  return create<Sampler>(context, modes, std::move(properties));
}

} // namespace
} // namespace tenon::api

using namespace tenon::api;

cl_sampler clCreateSampler(cl_context context, cl_bool normalized, cl_addressing_mode addressing,
                           cl_filter_mode filter, cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    return create_sampler(call.use(context), normalized, addressing, filter, {});
  });
}

cl_sampler clCreateSamplerWithProperties(cl_context handle, const cl_sampler_properties* list,
                                         cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    Context& context = call.use(handle);
    const Properties<cl_sampler_properties> properties(
        list, {CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE},
        CL_INVALID_VALUE);
    return create_sampler(context, properties.find(CL_SAMPLER_NORMALIZED_COORDS).value_or(CL_TRUE),
                          properties.find(CL_SAMPLER_ADDRESSING_MODE).value_or(CL_ADDRESS_CLAMP),
                          properties.find(CL_SAMPLER_FILTER_MODE).value_or(CL_FILTER_NEAREST),
                          properties.copy());
  });
}

cl_int clRetainSampler(cl_sampler sampler) {
  return retain(__func__, sampler);
}

cl_int clReleaseSampler(cl_sampler sampler) {
  return release(__func__, sampler, CL_INVALID_SAMPLER);
}

cl_int clGetSamplerInfo(cl_sampler handle, cl_sampler_info name, size_t room, void* value,
                        size_t* size) {
  return entry(__func__, [&](Call& call) {
    const Sampler& sampler = call.use(handle);
    const Answer answer(room, value, size);
    switch (name) {
    case CL_SAMPLER_REFERENCE_COUNT:
      return answer.value<cl_uint>(sampler.references());
    case CL_SAMPLER_CONTEXT:
      return answer.value<cl_context>(&sampler.context());
    case CL_SAMPLER_NORMALIZED_COORDS:
      return answer.value<cl_bool>(sampler.modes().is_normalized);
    case CL_SAMPLER_ADDRESSING_MODE:
      return answer.value<cl_addressing_mode>(sampler.modes().addressing);
    case CL_SAMPLER_FILTER_MODE:
      return answer.value<cl_filter_mode>(sampler.modes().filter);
    case CL_SAMPLER_PROPERTIES:
      return answer.list(sampler.properties());
    }
    refuse_query(name);
  });
}
