#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/context.h"
#include "runtime/listed.h"

namespace tenon::runtime {

class Sampler : public Counted<Sampler>, public _cl_sampler {
public:
  using List = Listed<Sampler, cl_sampler>;

  struct Modes {
    bool is_normalized;
    cl_addressing_mode addressing;
    cl_filter_mode filter;
  };

  Sampler(Context& context, const Modes& modes, std::vector<cl_sampler_properties> properties)
      : context_(context.shared_from_this()), modes_(modes), properties_(std::move(properties)) {}

  Context& context() const { return *context_; }
  const Modes& modes() const { return modes_; }
  const std::vector<cl_sampler_properties>& properties() const { return properties_; }

  // OpenCL C's CLK_ flags.
  uint32_t kernel_value() const {
    return (modes_.is_normalized ? 1 : 0) | (modes_.addressing - CL_ADDRESS_NONE) << 1 |
           (modes_.filter == CL_FILTER_LINEAR ? 0x20 : 0x10);
  }

private:
  std::shared_ptr<Context> context_;
  Modes modes_;
  std::vector<cl_sampler_properties> properties_;
  List listed_{this};
};

} // namespace tenon::runtime
