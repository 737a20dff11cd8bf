// The NAME=VALUE words of `tenon run`, typed by a kernel's ABI.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "abi/kernel_abi.h"
#include "cli/data/value.h"
#include "cli/run_images.h"

namespace tenon::cli {

// Something of a kernel's that has a name: an argument, or a variable at program scope.
struct Parameter {
  std::string name;
  abi::ArgumentKind kind = abi::ArgumentKind::Value;
  bool is_variable = false;
  bool is_needed = true;       // The kernel cannot be launched without a value for it.
  uint32_t index = 0;          // Of the argument or variable.
  abi::LayoutRef layout;       // Of the value or pointee; null for void.
  uint64_t declared_count = 0; // A variable's elements, if the source gives their number.
  bool is_given = false;

  std::optional<Value> value; // Of a Value.
  std::optional<Array> array; // Of a Buffer that is not null, or of an Image.
  uint64_t local_bytes = 0;   // Of a Local.
  ImageArgument image;
  runtime::Sampler::Modes sampler{};
};

// Its functions throw Failure.
class RunArguments {
public:
  // `range` is the shape of zeros that are given none.
  RunArguments(const abi::ProgramAbi& program, const abi::KernelAbi& kernel, Shape range);

  void assign(std::string_view word);
  // A buffer or an image to be saved. If it was given no value, it starts as zeros.
  Parameter& result(std::string_view name);
  // Refuses what is missing, and makes the images.
  void complete();

  std::vector<Parameter>& parameters() { return parameters_; }

private:
  Parameter& find(std::string_view name);
  Shape zeros_shape(const Parameter& parameter, std::string_view text) const;
  std::optional<Array> make_array(const Parameter& parameter, std::string_view text) const;

  void assign_image(Parameter& parameter, std::string_view member, std::string_view text) const;

  std::vector<Parameter> parameters_;
  Shape range_;
};

// As the source declares it, with the named allocations that it uses.
std::string signature(const abi::ProgramAbi& program, const abi::KernelAbi& kernel);

// "NAME=TEXT" in its two parts.
std::pair<std::string_view, std::string_view> split_assignment(std::string_view word);

} // namespace tenon::cli
