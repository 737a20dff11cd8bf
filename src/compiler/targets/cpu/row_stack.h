// Runs several neighbouring rows of a group in step. That hides latency where rows are too short
// for several vectors, and loads once what the rows share, as the columns of a matrix product.
#pragma once

#include "compiler/targets/common/shape_analysis.h"

namespace tenon::compiler::cpu {

class RowStack {
public:
  explicit RowStack(llvm::Function& region);

  // Whether rows could part ways only outside loops.
  bool is_possible() const;
  // Whether a loop loads something that differs along a row, but not between rows.
  bool shares_loads(const ShapeAnalysis& along_row) const;

  // Whether an access that is spread along a row is adjacent between rows, as in a transposition.
  bool walks_columns(const ShapeAnalysis& along_row) const;

  // A copy of the region that also runs the rows after its own, whose private memory follows at
  // steps of `private_row_bytes`. It insists (vectorize.h) that they all branch alike.
  llvm::Function& build(unsigned rows, uint64_t private_row_bytes) const;

private:
  bool differs(const llvm::Instruction& instruction) const;

  ShapeAnalysis across_rows_;
};

} // namespace tenon::compiler::cpu
