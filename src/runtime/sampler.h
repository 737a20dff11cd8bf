#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "abi/sampler.h"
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

  uint32_t kernel_value() const {
    return abi::sampler_bits(static_cast<abi::Addressing>(modes_.addressing - CL_ADDRESS_NONE),
                             modes_.is_normalized, modes_.filter == CL_FILTER_LINEAR);
  }

private:
  std::shared_ptr<Context> context_;
  Modes modes_;
  std::vector<cl_sampler_properties> properties_;
  List listed_{this};
};

} // namespace tenon::runtime
