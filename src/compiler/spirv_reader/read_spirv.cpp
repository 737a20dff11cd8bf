#include "compiler/spirv_reader/read_spirv.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/Verifier.h>
#include <llvm/TargetParser/Triple.h>

#include "compiler/ir.h"
#include "compiler/passes/signatures.h"
#include "compiler/spirv_reader/entry_points.h"
#include "compiler/spirv_reader/functions.h"

namespace tenon::compiler {
namespace spirv_reader {
namespace {

using namespace llvm;

// Clang's for spir64, which is not quite LLVM's.
constexpr StringLiteral data_layout =
    "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1";

constexpr StringLiteral refusal_prefix = "the SPIR-V module cannot be used: ";

// Binary has noted these, or they say nothing that changes code.
constexpr auto passive_operations = std::to_array<Op>({
    Op::OpNop,
    Op::OpCapability,
    Op::OpExtension,
    Op::OpExtInstImport,
    Op::OpString,
    Op::OpSource,
    Op::OpSourceContinued,
    Op::OpSourceExtension,
    Op::OpModuleProcessed,
    Op::OpName,
    Op::OpMemberName,
    Op::OpLine,
    Op::OpNoLine,
    Op::OpDecorate,
    Op::OpDecorateId,
    Op::OpDecorateString,
    Op::OpMemberDecorate,
    Op::OpMemberDecorateString,
    Op::OpDecorationGroup,
    Op::OpGroupDecorate,
    Op::OpGroupMemberDecorate,
});

constexpr auto type_operations = std::to_array<Op>(
    {Op::OpTypeVoid, Op::OpTypeBool, Op::OpTypeInt, Op::OpTypeFloat, Op::OpTypeVector,
     Op::OpTypeArray, Op::OpTypeStruct, Op::OpTypeOpaque, Op::OpTypePointer,
     Op::OpTypeForwardPointer, Op::OpTypeFunction, Op::OpTypeImage, Op::OpTypeSampledImage,
     Op::OpTypeSampler, Op::OpTypeEvent});

// Calls `read` for each operation, and names the operation in a refusal.
template <class Operations, class Read>
void for_each_operation(const Operations& operations, const Read& read) {
  for (const Operation& op : operations) {
    try {
      read(op);
    } catch (const Refusal& refusal) {
      throw Refusal(op.spelling() + ": " + refusal.what());
    }
  }
}

class ModuleReader {
public:
  explicit ModuleReader(Reader& reader) : r_(reader), lines_(reader.module) {}

  void read() {
    const ArrayRef<Operation> all = r_.binary.operations();
    const auto globals =
        all.take_until([](const Operation& op) { return op.opcode == Op::OpFunction; });
    const auto functions = all.drop_front(globals.size());
    read_globals(globals);
    allow_contraction();

    for_each_operation(functions, [&](const Operation& op) {
      if (op.opcode == Op::OpFunction)
        link(op.result, *declare_function(r_, {&op, functions.end()}));
    });
    BodyReader bodies(r_, lines_);
    for_each_operation(functions, [&](const Operation& op) { bodies.read(op); });
    for_each_operation(entry_points_, [&](const Operation& entry_point) {
      add_kernel(r_, lines_, entry_point, modes_.lookup(entry_point[1]));
    });

    // These come last, so that they take no name that something else must have.
    for (const auto& [id, value] : internals_)
      if (const StringRef name = r_.binary.name(id); !name.starts_with("llvm."))
        value->setName(name);
    lines_.finish();
  }

private:
  // Constants fold without a trace, but an operation that does not fold needs a block to go to.
  void read_globals(ArrayRef<Operation> operations) {
    Function* scratch = Function::Create(FunctionType::get(r_.getVoidTy(), false),
                                         GlobalValue::InternalLinkage, "", r_.module);
    r_.SetInsertPoint(BasicBlock::Create(r_.getContext(), "", scratch));
    for_each_operation(operations, [&](const Operation& op) {
      read_global(op);
      require(scratch->getEntryBlock().empty(), "it cannot be worked out before the kernel runs");
    });
    r_.ClearInsertionPoint();
    scratch->eraseFromParent();
  }

  void read_global(const Operation& op) {
    if (op.opcode == Op::OpMemoryModel) {
      require(op.as<spv::AddressingModel>(0) == spv::AddressingModel::Physical64,
              "this device needs 64-bit addresses (Physical64)");
    } else if (op.opcode == Op::OpEntryPoint) {
      entry_points_.push_back(op);
      kernel_names_.insert(op.text(2));
    } else if (op.opcode == Op::OpExecutionMode || op.opcode == Op::OpExecutionModeId) {
      modes_[op[0]].push_back(&op);
      forbids_contraction_ |= op.as<spv::ExecutionMode>(1) == spv::ExecutionMode::ContractionOff;
    } else if (op.opcode == Op::OpVariable) {
      if (!r_.binary.has(op.result, spv::Decoration::BuiltIn))
        add_variable(op);
    } else if (is_contained(type_operations, op.opcode)) {
      r_.types.define(op, [&](Id length) { return r_.number(length); });
    } else if (!is_contained(passive_operations, op.opcode)) {
      r_.translate(op);
    }
  }

  // Kernels share functions, and a library's may be called by any kernel, so one that forbids
  // contraction speaks for all.
  void allow_contraction() {
    if (!entry_points_.empty() && !forbids_contraction_)
      r_.fast_math.setAllowContract();
  }

  void add_variable(const Operation& op) {
    using Space = abi::AddressSpace;
    Id contents = r_.types.pointee(op.type);
    Type* type = r_.types.sized(contents);
    const auto space = static_cast<Space>(r_.types[op.type]->getPointerAddressSpace());
    require(space != Space::Private && space != Space::Generic,
            "a variable outside functions must be in global, constant or local memory");
    const bool is_constant =
        space == Space::Constant ||
        (space == Space::Global && r_.binary.has(op.result, spv::Decoration::Constant));
    auto* variable =
        new GlobalVariable(r_.module, type, is_constant, GlobalValue::InternalLinkage, nullptr, "",
                           nullptr, GlobalValue::NotThreadLocal, number_of(space));
    variable->setAlignment(r_.alignment_of_variable(op.result, type));
    r_.define(op.result, variable);
    if (link(op.result, *variable) != spv::LinkageType::Import)
      variable->setInitializer(initial_value(op, type, space));
    while (r_.types[contents]->isArrayTy())
      contents = r_.types.member(contents, 0);
    if (space != Space::Local)
      attach_element_type(*variable, r_.types.tree(contents));
  }

  Constant* initial_value(const Operation& variable, Type* type, abi::AddressSpace space) {
    if (space == abi::AddressSpace::Local) {
      require(variable.size() == 1 || isa<UndefValue>(r_.constant(variable[1])),
              "local memory cannot have an initial value");
      return UndefValue::get(type);
    }
    if (variable.size() == 1)
      return Constant::getNullValue(type);
    r_.value(variable[1], type);
    return r_.constant(variable[1]);
  }

  std::optional<spv::LinkageType> link(Id id, GlobalObject& object) {
    const auto linkage = r_.binary.decoration(id, spv::Decoration::LinkageAttributes);
    if (!linkage) {
      internals_.emplace_back(id, &object);
      return std::nullopt;
    }
    const auto type = linkage->as<spv::LinkageType>(linkage->size() - 1);
    // A kernel's body may be exported under the kernel's own name.
    const StringRef given = linkage->text(0);
    const std::string name =
        (kernel_names_.contains(given) ? kernel_body_prefix + given : given).str();
    require(!name.empty() && !given.starts_with("llvm.") &&
                r_.module.getNamedValue(name) == nullptr,
            "it cannot be linked under the name '" + given + "'");
    object.setName(name);
    object.setLinkage(type == spv::LinkageType::LinkOnceODR ? GlobalValue::WeakODRLinkage
                                                            : GlobalValue::ExternalLinkage);
    return type;
  }

  Reader& r_;
  Lines lines_;
  std::vector<Operation> entry_points_;
  StringSet<> kernel_names_;
  DenseMap<uint64_t, SmallVector<const Operation*, 2>> modes_;
  std::vector<std::pair<Id, GlobalObject*>> internals_;
  bool forbids_contraction_ = false;
};

// 0 for what is not a scalar specialisation constant.
uint32_t specializable_size(const Binary& binary, const Operation& op) {
  if (op.opcode == Op::OpSpecConstant)
    return binary.definition(op.type)[0] / 8;
  return op.opcode == Op::OpSpecConstantTrue || op.opcode == Op::OpSpecConstantFalse ? 1 : 0;
}

} // namespace
} // namespace spirv_reader

std::unique_ptr<llvm::Module> read_spirv(const formats::SpirvModule& spirv,
                                         const SpirvOptions& options,
                                         const formats::Features& features,
                                         llvm::LLVMContext& context, Diagnostics& diagnostics) {
  auto module = std::make_unique<llvm::Module>("<spirv>", context);
  module->setTargetTriple(llvm::Triple("spir64-unknown-unknown"));
  module->setDataLayout(spirv_reader::data_layout);
  try {
    const spirv_reader::Binary binary(spirv.code);
    spirv_reader::Reader reader(binary, *module, spirv, options, features);
    spirv_reader::ModuleReader(reader).read();

    std::string problems;
    llvm::raw_string_ostream stream(problems);
    const bool is_broken = llvm::verifyModule(*module, &stream);
    spirv_reader::require(!is_broken,
                          "it is invalid: " + llvm::StringRef(problems).split('\n').first);
  } catch (const spirv_reader::Refusal& refusal) {
    diagnostics.error(spirv_reader::refusal_prefix + refusal.what());
    return nullptr;
  }
  return module;
}

formats::InspectReply inspect_spirv(ByteView code) {
  formats::InspectReply reply{.outcome = formats::Outcome::Success};
  try {
    const spirv_reader::Binary binary(code);
    for (const spirv_reader::Operation& op : binary.operations())
      if (const uint32_t size = spirv_reader::specializable_size(binary, op); size != 0)
        if (const auto id = binary.decoration(op.result, spv::Decoration::SpecId))
          reply.constants.push_back({(*id)[0], size});
  } catch (const spirv_reader::Refusal& refusal) {
    return {.log = ("error: " + spirv_reader::refusal_prefix + refusal.what() + "\n").str()};
  }
  return reply;
}

} // namespace tenon::compiler
