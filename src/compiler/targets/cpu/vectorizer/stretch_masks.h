#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace tenon::compiler::cpu {

// For processors without mask registers, as the very last pass. The back end packs a vector of
// booleans that crosses blocks into narrow integers, and unpacks it at each use. This carries such
// masks in 32-bit lanes instead, as comparisons produce them and blends take them.
void stretch_masks(llvm::Function& function);

} // namespace tenon::compiler::cpu
