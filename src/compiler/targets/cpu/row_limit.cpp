#include "compiler/targets/cpu/row_limit.h"

#include "compiler/targets/cpu/slice.h"
#include "compiler/targets/cpu/work_item.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

// Holds only for positions up to `limit`: below it, unless the predicate admits equality.
struct Bound {
  Value* limit;
  CmpInst::Predicate predicate;
};

class LimitFinder {
public:
  explicit LimitFinder(const ShapeAnalysis& shapes) : shapes_(shapes), region_(shapes.function()) {}

  Function* find() {
    for (BasicBlock* block : shapes_.blocks())
      if (any_of(*block, [this](Instruction& each) { return has_own_effect(each); }) &&
          !cover(*block))
        return nullptr;

    IRBuilder<> b(region_.getContext());
    Function* function = Function::Create(
        FunctionType::get(b.getInt32Ty(), region_.getFunctionType()->params(), false),
        Function::InternalLinkage, region_.getName() + ".limit", region_.getParent());
    b.SetInsertPoint(BasicBlock::Create(b.getContext(), "", function));
    DenseMap<Value*, Value*> copies;
    for (const auto [old, argument] : zip_equal(region_.args(), function->args()))
      copies[&old] = &argument;
    Value* most = b.getInt32(0);
    for (const auto& [block, bound] : bounds_) {
      Value* limit = b.CreateFreeze(copy_slice(b, bound.limit, copies));
      Type* type = limit->getType();
      if (ICmpInst::isSigned(bound.predicate))
        limit = b.CreateBinaryIntrinsic(Intrinsic::smax, limit, ConstantInt::get(type, 0));
      limit = b.CreateBinaryIntrinsic(Intrinsic::umin, limit,
                                      ConstantInt::get(type, abi::small_id_limit));
      limit = b.CreateAdd(b.CreateTrunc(limit, b.getInt32Ty()),
                          b.getInt32(CmpInst::isTrueWhenEqual(bound.predicate) ? 1 : 0));
      most = b.CreateBinaryIntrinsic(Intrinsic::umax, most, limit);
    }
    b.CreateRet(most);
    return function;
  }

private:
  bool is_in(const Instruction& access, Implicit state) const {
    const Value* pointer = getLoadStorePointerOperand(&access);
    return pointer != nullptr && getUnderlyingObject(pointer) == implicit(region_, state);
  }

  bool has_own_effect(const Instruction& instruction) const {
    return has_side_effect(instruction) && !is_in(instruction, Implicit::SharedOut);
  }

  bool cover(BasicBlock& block) {
    for (const DomTreeNode* node = shapes_.dominators()[&block]; node != nullptr;
         node = node->getIDom()) {
      if (const std::optional<Bound> bound = bound_on_entering(*node->getBlock())) {
        bounds_.insert({node->getBlock(), *bound});
        return true;
      }
    }
    return false;
  }

  std::optional<Bound> bound_on_entering(BasicBlock& block) const {
    using namespace PatternMatch;
    BasicBlock* from = block.getSinglePredecessor();
    auto* branch = from != nullptr ? cast<BranchInst>(from->getTerminator()) : nullptr;
    if (branch == nullptr || branch->isUnconditional())
      return std::nullopt;
    CmpPredicate found;
    Value* limit = nullptr;
    if (!match(branch->getCondition(),
               m_c_ICmp(found, m_ZExtOrSelf(m_Specific(implicit(region_, Implicit::Position))),
                        m_Value(limit))))
      return std::nullopt;
    const CmpInst::Predicate predicate = branch->getSuccessor(0) == &block
                                             ? CmpInst::Predicate(found)
                                             : CmpInst::getInversePredicate(found);
    const auto is_known_at_start = [this](const Instruction& instruction) {
      return is_cheap_arithmetic(instruction) || is_in(instruction, Implicit::SharedIn);
    };
    if ((!ICmpInst::isLT(predicate) && !ICmpInst::isLE(predicate) &&
         predicate != CmpInst::ICMP_EQ) ||
        !shapes_.shape(limit).is_uniform() || !is_short_slice(*limit, is_known_at_start))
      return std::nullopt;
    return Bound{limit, predicate};
  }

  const ShapeAnalysis& shapes_;
  Function& region_;
  MapVector<BasicBlock*, Bound> bounds_;
};

} // namespace

Function* make_row_limit(const ShapeAnalysis& region) {
  return LimitFinder(region).find();
}

} // namespace tenon::compiler::cpu
