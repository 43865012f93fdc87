#include "codegen/jit.h"

#include "codegen/machine.h"
#include "support/error.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

namespace nnc {
namespace {

void check(llvm::Error error) {
  if (error)
    throw InternalError("cannot load the generated code: " + llvm::toString(std::move(error)));
}

template <typename T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

} // namespace

JitModel::JitModel(std::unique_ptr<llvm::MemoryBuffer> object, const std::string& descriptorSymbol,
                   Values values)
    : values_(std::move(values)) {
  registerBackEnds();
  // No platform support is needed: what a constructor would do, the first call does.
  jit_ = checked(
      llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create());
  jit_->getMainJITDylib().addToLinkOrder(*jit_->getProcessSymbolsJITDylib());
  check(jit_->addObjectFile(std::move(object)));
  descriptor_ = std::make_unique<nnc_model>(
      *checked(jit_->lookup(descriptorSymbol)).toPtr<const nnc_model*>());
  parameters_.assign(descriptor_->parameters, descriptor_->parameters + values_.size());
  for (size_t i = 0; i < values_.size(); ++i)
    parameters_[i].values = values_[i] ? values_[i]->data() : nullptr;
  descriptor_->parameters = parameters_.data();
}

void JitModel::forgetValues() {
  for (nnc_parameter& parameter : parameters_)
    parameter.values = nullptr;
  values_.clear();
}

JitModel::JitModel(JitModel&&) noexcept = default;
JitModel& JitModel::operator=(JitModel&&) noexcept = default;
JitModel::~JitModel() = default;

} // namespace nnc
