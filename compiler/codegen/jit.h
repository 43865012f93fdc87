#pragma once

#include <nnc/abi.h>

#include <memory>
#include <string>
#include <vector>

namespace llvm {
class MemoryBuffer;
namespace orc {
class LLJIT;
} // namespace orc
} // namespace llvm

namespace nnc {

/// An object file, linked into this process.
class JitModel {
public:
  /// For each parameter, the values that it starts from, or null.
  using Values = std::vector<std::shared_ptr<const std::vector<float>>>;

  /// `descriptorSymbol` names the object's nnc_model. Its parameters get `values`, which are in
  /// this process already, and would be copied twice on their way through an object.
  JitModel(std::unique_ptr<llvm::MemoryBuffer> object, const std::string& descriptorSymbol,
           Values values);
  JitModel(JitModel&&) noexcept;
  JitModel& operator=(JitModel&&) noexcept;
  ~JitModel();

  /// Valid, with all it points to, as long as this object or the one it is moved to.
  const nnc_model* descriptor() const { return descriptor_.get(); }
  /// Frees the values that the parameters start from, which packed weights no longer need.
  void forgetValues();

private:
  std::unique_ptr<llvm::orc::LLJIT> jit_;
  Values values_;
  std::vector<nnc_parameter> parameters_;
  std::unique_ptr<nnc_model> descriptor_;
};

} // namespace nnc
