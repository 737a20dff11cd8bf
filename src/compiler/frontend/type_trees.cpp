#include "compiler/frontend/type_trees.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/AST/RecordLayout.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <llvm/IR/Constants.h>

#include "abi/layout.h"
#include "compiler/ir.h"
#include "compiler/passes/signatures.h"

namespace tenon::compiler {
namespace {

using clang::QualType;
using llvm::cast;
using llvm::dyn_cast;

class TypeTrees {
public:
  explicit TypeTrees(clang::ASTContext& ast) : ast_(ast) {}

  // Null for void and for an incomplete type. What a tree cannot say (a bit-field, a 128-bit
  // integer) becomes a struct of bytes, so the tree's OpenCL layout is always Clang's.
  abi::TypeRef of(QualType qualified) {
    if (qualified->isIncompleteType() || qualified->isFunctionType())
      return nullptr;
    const QualType type = qualified.getUnqualifiedType();
    if (const auto known = trees_.find(type); known != trees_.end())
      return known->second;
    std::optional<abi::Type> parts = parts_of(type);
    abi::TypeRef tree = parts ? named(std::move(*parts), type) : nullptr;
    if (!tree || !agrees_with_clang(tree, type))
      tree = named(as_bytes(type), type);
    return trees_[type] = tree;
  }

private:
  uint32_t bytes(uint64_t bits) const { return bits / ast_.getCharWidth(); }

  std::optional<abi::Scalar> scalar_of(QualType type) const {
    using enum abi::Scalar;
    if (type->isPointerOrReferenceType())
      return Pointer;
    if (type->isBooleanType())
      return Bool;
    const auto of_size =
        [&](std::initializer_list<abi::Scalar> family) -> std::optional<abi::Scalar> {
      for (const abi::Scalar scalar : family)
        if (abi::size_of(scalar) == bytes(ast_.getTypeSize(type)))
          return scalar;
      return std::nullopt;
    };
    if (type->isSignedIntegerOrEnumerationType())
      return of_size({I8, I16, I32, I64});
    if (type->isUnsignedIntegerOrEnumerationType())
      return of_size({U8, U16, U32, U64});
    return type->isRealFloatingType() ? of_size({F16, F32, F64}) : std::nullopt;
  }

  std::optional<abi::Type> parts_of(QualType type) {
    if (const auto* atomic = type->getAs<clang::AtomicType>())
      return parts_of(atomic->getValueType());
    if (const auto* record = type->getAsRecordDecl())
      return record_parts(*record->getDefinition());
    if (const auto* array = ast_.getAsConstantArrayType(type))
      return abi::Type{.kind = abi::TypeKind::Array,
                       .count = array->getZExtSize(),
                       .element = of(array->getElementType())};
    const auto* vector = type->getAs<clang::VectorType>();
    const std::optional<abi::Scalar> scalar = scalar_of(vector ? vector->getElementType() : type);
    if (!scalar)
      return std::nullopt;
    if (vector == nullptr)
      return abi::Type{.scalar = *scalar};
    if (!llvm::is_contained({2U, 3U, 4U, 8U, 16U}, vector->getNumElements()))
      return std::nullopt;
    return abi::Type{
        .kind = abi::TypeKind::Vector, .scalar = *scalar, .count = vector->getNumElements()};
  }

  std::optional<abi::Type> record_parts(const clang::RecordDecl& record) {
    abi::Type parts{.kind = record.isUnion() ? abi::TypeKind::Union : abi::TypeKind::Struct,
                    .aligned = bytes(record.getMaxAlignment()),
                    .packed = record.hasAttr<clang::PackedAttr>()};
    if (const auto* pack = record.getAttr<clang::MaxFieldAlignmentAttr>())
      parts.pragma_pack = static_cast<uint8_t>(bytes(pack->getAlignment()));
    for (const clang::FieldDecl* declared : record.fields()) {
      const auto* flexible = ast_.getAsIncompleteArrayType(declared->getType());
      abi::Field field{declared->getNameAsString(),
                       flexible ? abi::array_of(of(flexible->getElementType()), 0)
                                : of(declared->getType()),
                       bytes(declared->getMaxAlignment()), declared->hasAttr<clang::PackedAttr>()};
      if (declared->isBitField() || !field.type)
        return std::nullopt;
      parts.fields.push_back(std::move(field));
    }
    return parts;
  }

  abi::Type as_bytes(QualType type) const {
    const auto byte =
        std::make_shared<const abi::Type>(abi::Type{.name = "uchar", .scalar = abi::Scalar::U8});
    return {.kind = abi::TypeKind::Struct,
            .fields = {{"bytes", abi::array_of(byte, ast_.getTypeSizeInChars(type).getQuantity())}},
            .typedef_aligned = bytes(ast_.getTypeAlign(type))};
  }

  // Adds what the type's sugar says: its name, and a typedef's alignment.
  abi::TypeRef named(abi::Type parts, QualType type) const {
    const auto* alias = type->getAs<clang::TypedefType>();
    if (alias != nullptr)
      parts.name = alias->getDecl()->getName();
    else if (const auto* tag = type->getAsTagDecl())
      parts.name = tag->getName();
    else if (parts.kind == abi::TypeKind::Scalar)
      parts.name = abi::name_of(parts.scalar);
    for (; alias != nullptr && parts.typedef_aligned == 0;
         alias = alias->desugar()->getAs<clang::TypedefType>())
      parts.typedef_aligned = bytes(alias->getDecl()->getMaxAlignment());
    return std::make_shared<const abi::Type>(std::move(parts));
  }

  bool agrees_with_clang(const abi::TypeRef& tree, QualType type) const {
    abi::LayoutRef layout;
    try {
      layout = abi::lay_out(tree);
    } catch (const abi::LayoutError&) {
      return false;
    }
    const clang::TypeInfo expected = ast_.getTypeInfo(type);
    if (layout->size * ast_.getCharWidth() != expected.Width ||
        layout->align != bytes(expected.Align))
      return false;
    const auto* record = type->getAsRecordDecl();
    return record == nullptr ||
           llvm::all_of(record->getDefinition()->fields(), [&](const clang::FieldDecl* field) {
             return layout->fields[field->getFieldIndex()].offset * ast_.getCharWidth() ==
                    ast_.getFieldOffset(field);
           });
  }

  clang::ASTContext& ast_;
  llvm::DenseMap<QualType, abi::TypeRef> trees_;
};

abi::Argument describe_argument(const clang::ParmVarDecl& parameter, const llvm::Argument& lowered,
                                TypeTrees& trees) {
  const llvm::MDNode* type_names = lowered.getParent()->getMetadata("kernel_arg_type");
  abi::Argument argument{
      .name = parameter.getNameAsString(),
      .type_name =
          cast<llvm::MDString>(type_names->getOperand(lowered.getArgNo()))->getString().str()};
  QualType type = parameter.getType();
  if (describe_handle(argument, *lowered.getType()))
    return argument;
  if (type->isPointerOrReferenceType()) {
    argument.space = space_of(lowered);
    argument.kind = argument.space == abi::AddressSpace::Local ? abi::ArgumentKind::Local
                                                               : abi::ArgumentKind::Buffer;
    argument.is_restrict = type.isRestrictQualified();
    type = type->getPointeeType();
    argument.is_const = type.isConstQualified() || argument.space == abi::AddressSpace::Constant;
    argument.is_volatile = type.isVolatileQualified();
  }
  argument.type = trees.of(type);
  return argument;
}

std::optional<abi::Extent> extent_attribute(const llvm::Function& kernel, llvm::StringRef name) {
  const llvm::MDNode* node = kernel.getMetadata(name);
  if (node == nullptr)
    return std::nullopt;
  abi::Extent extent{};
  for (auto [size, operand] : llvm::zip(extent, node->operands()))
    size = llvm::mdconst::extract<llvm::ConstantInt>(operand)->getZExtValue();
  return extent;
}

void record_kernel(const clang::FunctionDecl& declared, llvm::Function& kernel, TypeTrees& trees) {
  const auto refuse = [](const clang::Decl& where, const std::string& message) {
    clang::DiagnosticsEngine& log = where.getASTContext().getDiagnostics();
    log.Report(where.getLocation(), log.getCustomDiagID(clang::DiagnosticsEngine::Error, "%0"))
        << message;
  };
  if (declared.getNumParams() != kernel.arg_size())
    return refuse(declared, "this kernel has an argument that cannot be passed");

  abi::KernelAbi signature{.required_group_size = extent_attribute(kernel, "reqd_work_group_size")};
  for (auto [parameter, lowered] : llvm::zip(declared.parameters(), kernel.args())) {
    if (abi::Argument probe;
        parameter->getType()->isOpenCLSpecificType() && !describe_handle(probe, *lowered.getType()))
      return refuse(*parameter,
                    "this device has no pipes, device-side queues or multi-sample images");
    signature.arguments.push_back(describe_argument(*parameter, lowered, trees));
  }
  if (const auto* size = declared.getAttr<clang::OpenCLIntelReqdSubGroupSizeAttr>())
    signature.required_sub_group_size = size->getSubGroupSize();
  KernelHints hints{.group_size = extent_attribute(kernel, "work_group_size_hint")};
  if (const auto* hint = declared.getAttr<clang::VecTypeHintAttr>())
    hints.vector_type = abi::spelling(*trees.of(hint->getTypeHint()));
  if (const auto problem = finish_signature(kernel, std::move(signature), hints))
    refuse(declared, *problem);
}

} // namespace

void record_types(clang::ASTContext& ast, clang::CodeGenerator& generator) {
  llvm::Module& module = *generator.GetModule();
  TypeTrees trees(ast);
  for (llvm::Function& function : module)
    if (is_kernel(function))
      // The kernel that runs constructors has no declaration.
      if (const clang::Decl* declared = generator.GetDeclForMangledName(function.getName()))
        record_kernel(*cast<clang::FunctionDecl>(declared), function, trees);

  for (const clang::Decl* declared : ast.getTranslationUnitDecl()->decls()) {
    const auto* variable = dyn_cast<clang::VarDecl>(declared);
    if (variable == nullptr || variable->getIdentifier() == nullptr || variable->isTemplated())
      continue;
    llvm::GlobalVariable* global = module.getNamedGlobal(variable->getName());
    // The host may bind a named allocation that no kernel uses.
    if (global == nullptr && variable->hasExternalStorage() &&
        variable->getType().getAddressSpace() == clang::LangAS::opencl_global)
      global = cast<llvm::GlobalVariable>(generator.GetAddrOfGlobal(variable, false));
    if (global != nullptr)
      attach_element_type(*global, trees.of(ast.getBaseElementType(variable->getType())));
  }
}

} // namespace tenon::compiler
