#include "codegen/gpu/launch_table.h"

#include "loops/kernel.h"

#include <nnc/abi.h>

namespace nnc {
namespace {

using loops::Address;

/// The program's constants, one after another.
struct ConstantBlock {
  explicit ConstantBlock(const loops::Program& program) {
    for (const auto& constant : program.constants) {
      offsets.push_back(roundUp(std::ssize(bytes), loops::kGpuAlignment));
      bytes.resize(offsets.back());
      llvm::append_range(bytes, constant->bytes());
    }
  }

  std::vector<std::byte> bytes;
  std::vector<int64_t> offsets;
};

llvm::Constant* describe(ConstantWriter& writer, const Address& address, bool isWritten,
                         const ConstantBlock& constants) {
  auto base = static_cast<int64_t>(address.number);
  int64_t offset = address.offset;
  if (address.space == Address::Space::Workspace) {
    base = NNC_GPU_WORKSPACE;
  } else if (address.space == Address::Space::Constant) {
    base = NNC_GPU_CONSTANTS;
    offset += constants.offsets[address.number];
  }
  return writer.record<nnc_gpu_buffer>({writer.size(offset), writer.size(address.bytes),
                                        writer.int32(base), writer.int32(isWritten ? 1 : 0)});
}

std::vector<llvm::Constant*> describeArguments(ConstantWriter& writer, const Routine& routine,
                                               const Signature& signature) {
  const auto row = [&](int64_t tensor, int64_t elementBytes, bool hasSamples) {
    return writer.record<nnc_gpu_argument>(
        {writer.size(tensor), writer.int32(elementBytes), writer.int32(hasSamples ? 1 : 0)});
  };
  const std::vector<TensorInfo> all = signature.tensors();
  std::vector<llvm::Constant*> rows(routine.firstTensor, row(0, 0, false));
  for (const TensorInfo& tensor : routine.tensors)
    rows.push_back(row(std::ranges::find(all, tensor) - all.begin(), bytesOf(tensor.dtype),
                       tensor.batchAxis().has_value()));
  return rows;
}

} // namespace

llvm::Constant* writeLaunchTable(ConstantWriter& writer, const Routine& routine,
                                 const Signature& signature, const GpuCode& code) {
  const loops::Program& program = routine.best();
  const ConstantBlock constants(program);
  std::vector<llvm::Constant*> launches;
  for (const loops::Call& call : program.calls) {
    const loops::Kernel& kernel = *call.kernel;
    std::vector<llvm::Constant*> buffers;
    for (const loops::Kernel::Buffer& buffer : kernel.buffers)
      if (buffer.scratchBytes == 0)
        buffers.push_back(
            describe(writer, call.buffers[buffers.size()], buffer.isWritten, constants));
    launches.push_back(writer.record<nnc_gpu_launch>(
        {writer.text(code.kernelNames.at(&kernel)), writer.size(buffers.size()),
         writer.addressOfRows(buffers), writer.int32(kernel.blockCount.constant()),
         writer.int32(kernel.threads), writer.int32(kernel.scratchBytes())}));
  }
  const std::vector<llvm::Constant*> arguments = describeArguments(writer, routine, signature);
  return writer.addressOf(writer.record<nnc_gpu_program>(
      {writer.size(launches.size()), writer.addressOfRows(launches),
       writer.size(constants.bytes.size()), writer.addressOf(writer.array(constants.bytes)),
       writer.size(program.batch), writer.size(arguments.size()), writer.addressOfRows(arguments),
       writer.size(routine.sizeCount(signature)), writer.int32(routine.checksIndices ? 1 : 0)}));
}

} // namespace nnc
