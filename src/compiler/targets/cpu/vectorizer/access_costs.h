// What makes an access costly on a CPU: other threads that see it, and lanes that lie far apart.
#pragma once

#include "compiler/targets/common/shape_analysis.h"

namespace tenon::compiler::cpu {

// A group runs on one thread, which alone sees its local and private memory.
bool is_seen_by_other_threads(const llvm::Value& pointer);

// Up to here, loading the gaps between lanes costs less than loading each lane.
inline constexpr int64_t max_spanned_stride = 16;

// Whether it is a load or store whose lanes lie far apart, or anywhere.
bool is_spread(const llvm::Instruction& instruction, const ShapeAnalysis& shapes);

} // namespace tenon::compiler::cpu
