#include "compiler/targets/cpu/remarks.h"

#include <llvm/IR/DebugInfoMetadata.h>

#include "compiler/targets/cpu/vectorizer/access_costs.h"
#include "compiler/targets/cpu/vectorizer/widen.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

struct Finding {
  const char* kind;
  const char* text;
  const char* hint;
};

constexpr Finding gather{"gather", "each work-item loads from an address of its own",
                         "index by get_global_id(0) plus a value that neighbours share"};
constexpr Finding scatter{"scatter", "each work-item stores to an address of its own", gather.hint};
constexpr Finding strided{
    "strided", "neighbouring work-items use addresses far apart",
    "keep each member or column in an array of its own, or swap the range's dimensions"};
constexpr Finding serial_atomic{
    "serial-call", "the atomic operation runs once for each work-item",
    "accumulate in private or local memory first; integer updates of one address are combined"};
constexpr Finding serial_division{"serial-call", "64-bit division runs once for each work-item",
                                  "divide 32-bit values, or by a power of two"};
constexpr Finding serial_volatile{"serial-call", "the volatile access runs once for each work-item",
                                  "remove `volatile` unless another group writes this memory"};
constexpr Finding serial_call{"serial-call", "the call runs once for each work-item",
                              "keep it out of hot loops"};
constexpr Finding rare_call{"serial-call",
                            "for rare arguments, the call runs once for each work-item",
                            "keep arguments in the usual range, or use a native_ function"};
constexpr Finding divergent_loop{
    "divergent-loop", "work-items leave the loop at different times, and wait for the last",
    "give neighbouring work-items similar counts, or a count that they share"};
constexpr Finding scalar_region{"scalar", "this part runs one work-item at a time",
                                "mend the gathers, scatters and calls in it"};
constexpr Finding own_vectors{"own-vectors",
                              "this part runs one work-item at a time, in vectors of its own", ""};

// Null where the instruction has a good vector form.
const Finding* find_in_access(const Instruction& access, const ShapeAnalysis& region) {
  const Shape address = region.shape(accessed_pointer(access));
  const bool is_shared = is_seen_by_other_threads(*accessed_pointer(access));
  if (!isa<LoadInst, StoreInst>(access) || (access.isAtomic() && is_shared))
    return is_combinable_atomic(access, region) ? nullptr : &serial_atomic;
  if (access.isVolatile() && is_shared && !address.is_uniform())
    return &serial_volatile;
  if (address.is_varying())
    return isa<LoadInst>(access) ? &gather : &scatter;
  return is_spread(access, region) ? &strided : nullptr;
}

const Finding* find_in(const Instruction& instruction, const ShapeAnalysis& region) {
  if (accessed_pointer(instruction) != nullptr)
    return find_in_access(instruction, region);
  if (region.shape(&instruction).is_affine())
    return nullptr;
  if (instruction.isIntDivRem() && instruction.getType()->isIntegerTy(64))
    return &serial_division;
  if (!isa<CallInst>(instruction) || isa<IntrinsicInst>(instruction) ||
      cast<CallInst>(instruction).getCalledFunction()->isDeclaration())
    return nullptr;
  return instruction.getType()->isFPOrFPVectorTy() ? &rare_call : &serial_call;
}

bool has_line(const Instruction& instruction) {
  return instruction.getDebugLoc() && instruction.getDebugLoc().getLine() != 0;
}

void add(Remarks& remarks, const Finding& finding, const DILocation* place) {
  formats::Remark remark{.kind = finding.kind, .text = finding.text, .hint = finding.hint};
  if (place != nullptr) {
    remark.file = place->getFilename();
    remark.line = place->getLine();
    remark.column = place->getColumn();
  }
  remarks.insert(std::move(remark));
}

const DILocation* start_of(const Function& function) {
  const auto first = find_if(instructions(function), has_line);
  return first != inst_end(function) ? first->getDebugLoc().get() : nullptr;
}

} // namespace

void explain_region(const ShapeAnalysis& region, unsigned width, Remarks& remarks) {
  if (width == 1)
    add(remarks, scalar_region, start_of(region.function()));
  // What has no line is the compiler's own work, which the author cannot change.
  for (const Instruction& instruction :
       make_filter_range(instructions(region.function()), has_line))
    if (const Finding* finding = find_in(instruction, region))
      add(remarks, *finding, instruction.getDebugLoc());
  for (const Loop* loop : region.loops().getLoopsInPreorder())
    if (region.is_divergent(loop) && !region.leaves_together(*loop))
      add(remarks, divergent_loop, loop->getStartLoc());
}

void explain_own_vectors(const Function& function, Remarks& remarks) {
  add(remarks, own_vectors, start_of(function));
}

} // namespace tenon::compiler::cpu
