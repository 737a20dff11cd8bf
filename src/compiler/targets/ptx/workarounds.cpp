#include "compiler/targets/ptx/workarounds.h"

#include <llvm/Support/Regex.h>

#include "compiler/ir.h"

namespace tenon::compiler::ptx {

using namespace llvm;

namespace {

// PTX lets a store take the low bits of a wider register. But if a floating-point instruction wrote
// that register, the assembler converts its value instead. So we cut it down first.
std::optional<std::string> narrow_before_store(StringRef line) {
  static const Regex store(R"(^.(st[a-z0-9.:]*\.[bu](8|16|32)[[:space:]]+\[.*\], [^%]*)%(.*)$)");
  SmallVector<StringRef, 4> parts;
  if (!line.starts_with("\tst.") || !store.match(line, &parts))
    return std::nullopt;
  std::string conversions;
  std::string instruction = parts[1].str();
  unsigned number = 0;
  for (const StringRef source : split(parts[3], '%')) {
    const StringRef bits = source.starts_with("rd") ? "64" : source.starts_with("rs") ? "16" : "32";
    if (bits == parts[2])
      return std::nullopt;
    const StringRef name = source.take_while(isAlnum);
    conversions += fmt::format(".reg .b{0} %low{1}; cvt.u{2}.u{0} %low{1}, %{3}; ", bits.str(),
                               ++number, parts[2].str(), name.str());
    instruction += fmt::format("%low{}{}", number, source.substr(name.size()).str());
  }
  return fmt::format("\t{{ {}{}\n\t}}", conversions, instruction);
}

// For sm_90 it makes a 16-bit minimum or maximum a packed instruction, and takes a comparison that
// follows from the wrong half.
std::optional<std::string> widen_extreme(StringRef line) {
  static const Regex extreme(R"(^.(min|max)\.([su])16[[:space:]]+([^,]+), ([^,]+), ([^;]+);)");
  SmallVector<StringRef, 6> parts;
  if (!(line.starts_with("\tmin.") || line.starts_with("\tmax.")) || !extreme.match(line, &parts))
    return std::nullopt;
  return fmt::format(
      "\t{{ .reg .b16 %half<2>; .reg .b32 %word<2>; mov.b16 %half0, {3}; mov.b16 %half1, {4};\n"
      "\tcvt.{1}32.{1}16 %word0, %half0; cvt.{1}32.{1}16 %word1, %half1;\n"
      "\t{0}.{1}32 %word0, %word0, %word1; cvt.u16.u32 {2}, %word0; }}",
      parts[1].str(), parts[2].str(), parts[3].str(), parts[4].str(), parts[5].str());
}

} // namespace

void protect_signed_indices(Function& function) {
  for (GetElementPtrInst* address : all_of_kind<GetElementPtrInst>(function))
    if (any_of(address->indices(), [&](const Value* index) {
          return !isa<Constant>(index) && !isKnownNonNegative(index, function.getDataLayout());
        }))
      address->setNoWrapFlags(GEPNoWrapFlags::none());
}

std::string protect_from_assembler(StringRef ptx) {
  std::string result;
  for (const StringRef line : split(ptx, '\n')) {
    std::optional<std::string> safer = narrow_before_store(line);
    if (!safer)
      safer = widen_extreme(line);
    result += safer ? StringRef(*safer) : line;
    result += '\n';
  }
  return result;
}

} // namespace tenon::compiler::ptx
