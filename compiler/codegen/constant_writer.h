#pragma once

#include "codegen/function_builder.h"
#include "support/error.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

namespace nnc {

/// Spells the structs of nnc/abi.h as constants, field by field.
class ConstantWriter {
public:
  using Constant = llvm::Constant;

  explicit ConstantWriter(llvm::Module& module) : module_(module), context_(module.getContext()) {}

  template <typename Struct>
  Constant* record(std::initializer_list<Constant*> fields) {
    Constant* result = llvm::ConstantStruct::getAnon(fields);
    const llvm::DataLayout& layout = module_.getDataLayout();
    ensure(layout.getPointerSize() != sizeof(void*) ||
               layout.getTypeAllocSize(result->getType()) == sizeof(Struct),
           "the descriptor has the fields of nnc/abi.h");
    return result;
  }

  /// Null if there are none.
  Constant* addressOfRows(const std::vector<Constant*>& rows) {
    if (rows.empty())
      return null();
    auto* type = llvm::ArrayType::get(rows.front()->getType(), rows.size());
    return addressOf(llvm::ConstantArray::get(type, rows));
  }

  Constant* text(const std::string& characters) {
    return addressOf(llvm::ConstantDataArray::getString(context_, characters));
  }

  /// As bytes, which LLVM writes out in one piece and not element by element.
  template <typename Element>
  Constant* array(const std::vector<Element>& elements) {
    const llvm::StringRef bytes(reinterpret_cast<const char*>(elements.data()),
                                elements.size() * sizeof(Element));
    return llvm::ConstantDataArray::getString(context_, bytes, /*AddNull=*/false);
  }

  Constant* addressOf(Constant* value) {
    llvm::GlobalVariable* global = define(value, llvm::GlobalValue::PrivateLinkage, "descriptor");
    global->setAlignment(llvm::Align::Of<int64_t>());
    return global;
  }

  llvm::GlobalVariable* define(Constant* value, llvm::GlobalValue::LinkageTypes linkage,
                               const std::string& name) {
    return new llvm::GlobalVariable(module_, value->getType(), /*isConstant=*/true, linkage, value,
                                    name);
  }

  Constant* int32(uint64_t value) {
    return llvm::ConstantInt::get(context_, llvm::APInt(32, static_cast<uint32_t>(value)));
  }
  Constant* size(uint64_t value) { return llvm::ConstantInt::get(sizeTypeOf(module_), value); }
  Constant* null() { return llvm::ConstantPointerNull::get(llvm::PointerType::get(context_, 0)); }

  llvm::LLVMContext& context() const { return context_; }

private:
  llvm::Module& module_;
  llvm::LLVMContext& context_;
};

} // namespace nnc
