#include "compiler/targets/ptx/address_spaces.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include "compiler/ir.h"

namespace tenon::compiler::ptx {

using namespace llvm;

namespace {

unsigned moved(unsigned space) {
  switch (static_cast<abi::AddressSpace>(space)) {
  case abi::AddressSpace::Constant:
    return number_of(abi::AddressSpace::Global);
  case abi::AddressSpace::Generic:
    return number_of(abi::AddressSpace::Private);
  default:
    return space;
  }
}

class Mover final : private ValueMapTypeRemapper, private ValueMaterializer {
public:
  explicit Mover(Module& module) : module_(module) {}

  void run() {
    const auto variables = to_vector(make_pointer_range(module_.globals()));
    const auto functions = to_vector(make_pointer_range(module_.functions()));
    for (GlobalVariable* old : variables)
      replacements_[old] = declare(*old);
    for (Function* old : functions)
      replacements_[old] = declare(*old);

    for (GlobalVariable* old : variables)
      if (old->hasInitializer())
        cast<GlobalVariable>(replacements_[old])
            ->setInitializer(mapper_.mapConstant(*old->getInitializer()));
    for (Function* old : functions)
      if (!old->isDeclaration())
        move_body(*old, *cast<Function>(replacements_[old]));

    for (GlobalObject* old : concat<GlobalObject*>(to_vector_of<GlobalObject*>(variables),
                                                   to_vector_of<GlobalObject*>(functions))) {
      if (replacements_.lookup(old) == old)
        continue;
      replacements_.erase(old);
      old->replaceAllUsesWith(PoisonValue::get(old->getType()));
      old->eraseFromParent();
    }
  }

private:
  Type* remapType(Type* type) override {
    if (type->isPointerTy())
      return PointerType::get(type->getContext(), moved(type->getPointerAddressSpace()));
    if (Type* known = types_.lookup(type))
      return known;
    const auto parts = map_to_vector(type->subtypes(), [&](Type* part) { return remapType(part); });
    Type* result = nullptr;
    if (equal(parts, type->subtypes()))
      result = type;
    else if (const auto* record = dyn_cast<StructType>(type))
      result = StructType::get(type->getContext(), parts, record->isPacked());
    else if (const auto* vector = dyn_cast<VectorType>(type))
      result = VectorType::get(parts[0], vector);
    else if (type->isArrayTy())
      result = ArrayType::get(parts[0], type->getArrayNumElements());
    else
      result = FunctionType::get(parts[0], ArrayRef(parts).drop_front(), /*isVarArg=*/false);
    return types_[type] = result;
  }

  Value* materialize(Value* value) override {
    auto* conversion = dyn_cast<ConstantExpr>(value);
    if (conversion == nullptr || conversion->getOpcode() != Instruction::AddrSpaceCast)
      return nullptr;
    Constant* source = conversion->getOperand(0);
    Type* type = remapType(value->getType());
    // Not the member: a mapper cannot be entered twice.
    source = MapValue(source, replacements_, RF_None, this, this);
    return source->isNullValue() ? Constant::getNullValue(type)
                                 : ConstantExpr::getPointerBitCastOrAddrSpaceCast(source, type);
  }

  GlobalVariable* declare(GlobalVariable& old) {
    auto* variable = new GlobalVariable(module_, remapType(old.getValueType()), old.isConstant(),
                                        old.getLinkage(), nullptr, "", nullptr,
                                        GlobalValue::NotThreadLocal, moved(old.getAddressSpace()));
    variable->setAlignment(alignment_of(old));
    variable->takeName(&old);
    return variable;
  }

  Function* declare(Function& old) {
    auto* type = cast<FunctionType>(remapType(old.getFunctionType()));
    if (old.isIntrinsic()) {
      SmallVector<Type*> overloads;
      Intrinsic::getIntrinsicSignature(old.getIntrinsicID(), type, overloads);
      return Intrinsic::getOrInsertDeclaration(&module_, old.getIntrinsicID(), overloads);
    }
    Function* function = Function::Create(type, old.getLinkage(), "", module_);
    function->copyAttributesFrom(&old);
    function->takeName(&old);
    return function;
  }

  void move_body(Function& old, Function& function) {
    for (auto [from, to] : zip_equal(old.args(), function.args()))
      replacements_[&from] = &to;
    function.splice(function.end(), &old);
    mapper_.remapFunction(function);
    for (AddrSpaceCastInst* conversion : all_of_kind<AddrSpaceCastInst>(function)) {
      if (conversion->getType() != conversion->getPointerOperand()->getType())
        continue;
      replace(*conversion, conversion->getPointerOperand());
    }
  }

  Module& module_;
  DenseMap<Type*, Type*> types_;
  ValueToValueMapTy replacements_;
  ValueMapper mapper_{replacements_, RF_IgnoreMissingLocals, this, this};
};

} // namespace

void move_address_spaces(Module& module) {
  Mover(module).run();
}

} // namespace tenon::compiler::ptx
