// Chooses the forms that a region runs in, and makes them.
#pragma once

#include "compiler/targets/cpu/entry.h"
#include "compiler/targets/cpu/regions.h"
#include "compiler/targets/cpu/remarks.h"

namespace tenon::compiler::cpu {

class RegionCompiler {
public:
  // `plan` has all but its regions.
  RegionCompiler(const formats::GenerateRequest& request, const formats::CpuTarget& target,
                 const EntryPlan& plan, bool has_barriers, const VectorUnit& unit,
                 Optimizer& optimizer, Remarks& remarks)
      : request_(request), target_(target), plan_(plan), has_barriers_(has_barriers), unit_(unit),
        optimizer_(optimizer), remarks_(remarks) {}

  RegionCode compile(const Region& region);

  // For abi::CpuFootprint, of the regions so far.
  bool crosses_rows() const { return crosses_rows_; }

private:
  using Shapes = std::unique_ptr<const ShapeAnalysis>;

  bool is_width_forced() const { return target_.width != 0; }
  Shapes analyse(llvm::Function& function) const;
  void merge(Shapes& shapes);
  void interleave(RegionCode& code);
  void add_vector_forms(const ShapeAnalysis& shapes, bool is_lock_step, RegionCode& code);
  bool stack_rows(const ShapeAnalysis& shapes, unsigned parts, RegionCode& code);

  const formats::GenerateRequest& request_;
  const formats::CpuTarget& target_;
  const EntryPlan& plan_;
  bool has_barriers_;
  const VectorUnit& unit_;
  Optimizer& optimizer_;
  Remarks& remarks_;
  bool crosses_rows_ = false;
};

} // namespace tenon::compiler::cpu
