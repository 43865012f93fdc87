#include "frontend/onnx/newer_fields.h"

#include <google/protobuf/message_lite.h>
#include <google/protobuf/unknown_field_set.h>

namespace nnc::onnx {

std::vector<std::string> fieldNumbered(const google::protobuf::MessageLite& message, int number) {
  google::protobuf::UnknownFieldSet fields;
  if (!fields.ParseFromString(message.SerializeAsString()))
    return {};
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i)
    if (const google::protobuf::UnknownField& field = fields.field(i);
        field.number() == number && field.type() == field.TYPE_LENGTH_DELIMITED)
      values.emplace_back(field.length_delimited());
  return values;
}

} // namespace nnc::onnx
