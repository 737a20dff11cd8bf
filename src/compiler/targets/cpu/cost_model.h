// How many work-items to run together. These are estimates: any answer gives the same results.
#pragma once

#include "compiler/targets/cpu/vectorizer/lanes.h"
#include "compiler/targets/cpu/work_item.h"

namespace tenon::compiler::cpu {

inline constexpr unsigned max_parts = 4;

// The most that any region of the kernel will use, which private memory is laid out for.
// `requested` is the user's total width, or 0.
Width widest(const VectorUnit& unit, const GroupLayout& group, uint64_t private_bytes,
             unsigned requested);

// Whether the kernel's own vector types fill the registers better than work-items would, counting
// the shuffles that turn one into the other. Its variables must be SSA values already.
bool prefers_own_vectors(llvm::Function& item, const VectorUnit& unit);

// Of one vector of work-items, run in the cheaper of the two ways.
double estimated_cost(const ShapeAnalysis& shapes, const VectorUnit& unit);

// The parts for one region; 0 if it runs faster one work-item at a time.
unsigned choose_parts(const ShapeAnalysis& shapes, const VectorUnit& unit, Width widest);

// How many work-items of a region in its own vectors to interleave, so that one's instructions fill
// the time that another's wait.
unsigned choose_interleaving(const ShapeAnalysis& shapes, const VectorUnit& unit, unsigned most);

// The parts that fit the registers when a function holds this many rows (row_stack.h); 0 if none.
unsigned choose_stacked_parts(const ShapeAnalysis& stacked, const VectorUnit& unit, Width widest,
                              unsigned rows);

// Whether a small launch of this work-item is over in a few milliseconds even with poor machine
// code, while good code would take the back end longer than that.
bool is_long_but_brief(llvm::Function& item, llvm::FunctionAnalysisManager& analyses);

// Whether the region is small enough to compile twice: for whole vectors, and for the rest.
bool affords_two_forms(const ShapeAnalysis& shapes, const abi::Variant& variant);

} // namespace tenon::compiler::cpu
