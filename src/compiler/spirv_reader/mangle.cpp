#include "compiler/spirv_reader/mangle.h"

#include <fmt/format.h>

#include "compiler/image_types.h"
#include "compiler/spirv_reader/binary.h"

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;

struct Spelling {
  const char* code;
  const char* name;
};

Spelling spelling_of(Type& scalar, Sign sign) {
  static constexpr auto reals =
      std::to_array<Spelling>({{"Dh", "half"}, {"f", "float"}, {"d", "double"}});
  static constexpr auto integers = std::to_array<Spelling>({{"c", "char"},
                                                            {"h", "uchar"},
                                                            {"s", "short"},
                                                            {"t", "ushort"},
                                                            {"i", "int"},
                                                            {"j", "uint"},
                                                            {"l", "long"},
                                                            {"m", "ulong"}});
  const unsigned bytes = scalar.getScalarSizeInBits() / 8;
  require(bytes != 0, "an operand is not a number");
  if (scalar.isFloatingPointTy())
    return reals.at(Log2_32(bytes) - 1);
  return integers.at(Log2_32(bytes) * 2 + (sign == Sign::Unsigned ? 1 : 0));
}

std::string with_length(const Twine& name) {
  const std::string text = name.str();
  return std::to_string(text.size()) + text;
}

std::string handle_name(Type& type) {
  if (is_sampler_type(&type))
    return "ocl_sampler";
  if (type.getTargetExtName() == "spirv.Event")
    return "ocl_event";
  const ImageShape* shape = image_shape_of(type);
  require(shape != nullptr, "this type of image is not supported");
  return ("ocl_" + shape->name).str() +
         std::array{"", "_ro", "_wo", "_rw"}[to_underlying(image_access_of(type))];
}

// A type that has occurred before is spelt by its number, and so is each type inside one.
class Mangler {
public:
  std::string parameter(const Typed& argument) {
    Type* type = argument.value->getType();
    SmallVector<std::string, 4> layers; // From the outside in.
    if (type->isPointerTy()) {
      const unsigned space = type->getPointerAddressSpace();
      layers = {"P", (space != 0 ? fmt::format("U3AS{}", space) : "") + argument.qualifiers.str()};
      if (argument.is_atomic)
        layers.emplace_back("U7_Atomic");
      type = argument.pointee;
    }
    if (type == nullptr)
      return spell(layers, "v");
    if (!argument.enumeration.empty() || type->isTargetExtTy()) {
      layers.push_back(
          with_length(type->isTargetExtTy() ? handle_name(*type) : argument.enumeration.str()));
      return spell(layers, "");
    }
    if (const auto* vector = dyn_cast<FixedVectorType>(type))
      layers.push_back(fmt::format("Dv{}_", vector->getNumElements()));
    return spell(layers, spelling_of(*type->getScalarType(), argument.sign).code);
  }

private:
  std::string spell(ArrayRef<std::string> layers, const std::string& scalar) {
    if (layers.empty())
      return scalar;
    const std::string whole = fmt::format("{}/{}", fmt::join(layers, "/"), scalar);
    if (const auto* known = find(seen_, whole); known != seen_.end())
      return known == seen_.begin() ? "S_" : fmt::format("S{:X}_", known - seen_.begin() - 1);
    const std::string inner = spell(layers.drop_front(), scalar);
    seen_.push_back(whole);
    return layers.front() + inner;
  }

  SmallVector<std::string, 8> seen_;
};

} // namespace

std::string mangle(StringRef name, ArrayRef<Typed> arguments) {
  std::string mangled = "_Z" + with_length(name);
  Mangler mangler;
  for (const Typed& argument : arguments)
    mangled += mangler.parameter(argument);
  return arguments.empty() ? mangled + "v" : mangled;
}

std::string opencl_name(Type& number, Sign sign) {
  const std::string name = spelling_of(*number.getScalarType(), sign).name;
  const auto* vector = dyn_cast<FixedVectorType>(&number);
  return vector != nullptr ? name + std::to_string(vector->getNumElements()) : name;
}

} // namespace tenon::compiler::spirv_reader
