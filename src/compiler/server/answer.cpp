#include "compiler/server/answer.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>

#include "compiler/frontend/build.h"
#include "compiler/spirv_reader/read_spirv.h"
#include "compiler/targets/cpu/cpu_target.h"
#include "compiler/targets/ptx/ptx_target.h"
#include "compiler/targets/spirv/spirv_target.h"
#include "compiler/targets/visa/visa_target.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

// Without a handler, LLVM prints an error and ends the process.
void collect_error(const DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != DS_Error)
    return;
  raw_string_ostream log(*static_cast<std::string*>(errors));
  DiagnosticPrinterRawOStream printer(log);
  log << "error: ";
  diagnostic->print(printer);
  log << '\n';
}

formats::BuildReply run(const formats::BuildRequest& request, LLVMContext& context) {
  return build(request, context);
}

formats::GenerateReply run(const formats::GenerateRequest& request, LLVMContext& context) {
  // Checked mode's reports name private variables.
  context.setDiscardValueNames(!request.settings.dump &&
                               request.settings.check == formats::CheckLevel::Off);
  Diagnostics diagnostics(request.settings);
  formats::GenerateReply reply;
  if (const std::unique_ptr<Module> module = open_module(request.module, context, diagnostics)) {
    using cpu::generate, ptx::generate, spirv::generate, visa::generate;
    reply = std::visit(
        [&](const auto& target) { return generate(*module, request, target, diagnostics); },
        request.target);
  }
  reply.outcome = diagnostics.failed() ? formats::Outcome::Failure : formats::Outcome::Success;
  reply.log = std::move(diagnostics.log());
  return reply;
}

formats::InspectReply run(const formats::InspectRequest& request, LLVMContext&) {
  return inspect_spirv(request.spirv);
}

} // namespace

formats::Reply answer(const formats::Request& request, LLVMContext& context) {
  std::string errors;
  context.setDiagnosticHandlerCallBack(collect_error, &errors);
  const auto run_one = [&](const auto& specific) -> formats::Reply {
    auto reply = run(specific, context);
    if (!errors.empty())
      reply = {.outcome = formats::Outcome::Failure, .log = errors + reply.log};
    return reply;
  };
  formats::Reply reply = std::visit(run_one, request);
  context.setDiagnosticHandlerCallBack(nullptr);
  return reply;
}

} // namespace tenon::compiler
